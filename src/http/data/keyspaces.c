#include "http/data/keyspaces.h"

#include "cluster/cluster.h"
#include "http/data/statement.h"
#include "query/service.h"

enum {
	DEFAULT_REPLICAS = 3
};

/* Three copies in each data centre, or as many as it has nodes. */
static void
add_default_replication(struct data_call *call, struct ast_option *option)
{
	struct arena *arena = call->arena;
	const struct ring *ring = call->service->cluster->state->ring;
	struct option_map factors = {0};
	for (size_t i = 0; i < ring->member_count; i++) {
		const struct member *member = &ring->members[i];
		long count = strtol(option_map_get(factors, member->datacenter) ?: "0", NULL, 10);
		if (member->state != MEMBER_REMOVED && member->state != MEMBER_LEAVING &&
		    count < DEFAULT_REPLICAS)
			option_map_set(arena, &factors, member->datacenter,
				       arena_printf(arena, "%ld", count + 1));
	}
	vec_push(arena, &option->entries, {"class", NETWORK_TOPOLOGY_STRATEGY});
	for (size_t i = 0; i < factors.count; i++)
		vec_push(arena, &option->entries, {factors.items[i].key, factors.items[i].value});
}

static struct error *
add_replication(struct arena *arena, const struct json *replication, struct ast_option *option)
{
	json_for_each(member, replication) {
		struct ast_option_entry entry = {arena_string(arena, member->key),
						 arena_string(arena, member->text)};
		if ((member->kind != JSON_STRING && member->kind != JSON_NUMBER) ||
		    strlen(entry.key) < member->key.len || strlen(entry.value) < member->text.len)
			return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
					  "%s in \"replication\" must be a name or a number",
					  data_quote(arena, member->key));
		/* The TypeScript client's default is spelled so. */
		if (strcmp(entry.key, "replicationFactor") == 0)
			entry.key = "replication_factor";
		vec_push(arena, &option->entries, entry);
	}
	return NULL;
}

struct error *
data_create_keyspace(struct data_call *call)
{
	const char *name;
	const struct json *replication = NULL;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	TRY(data_get(call->arena, call->options, "replication", JSON_OBJECT, &replication));
	struct ast_option option = {"replication"};
	if (replication != NULL && replication->count > 0)
		TRY(add_replication(call->arena, replication, &option));
	else
		add_default_replication(call, &option);
	struct data_statement *statement = data_statement_new(call, AST_CREATE_KEYSPACE, name);
	statement->syntax.if_not_exists = true;
	vec_push(call->arena, &statement->syntax.definition.options, option);
	data_reply_ok(call);
	return data_run(statement, NULL);
}

struct error *
data_drop_keyspace(struct data_call *call)
{
	const char *name;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	struct data_statement *statement = data_statement_new(call, AST_DROP_KEYSPACE, name);
	statement->syntax.if_exists = true;
	data_reply_ok(call);
	return data_run(statement, NULL);
}

static struct error *
list_keyspaces(struct data_call *call, const char *key)
{
	json_open(&call->status, key, '[');
	for (size_t i = 0; i < call->schema->keyspace_count; i++)
		if (!keyspace_is_system(call->schema->keyspaces[i]->name))
			json_add_string(&call->status, NULL, call->schema->keyspaces[i]->name);
	json_close(&call->status, ']');
	return NULL;
}

struct error *
data_find_keyspaces(struct data_call *call)
{
	return list_keyspaces(call, "keyspaces");
}

struct error *
data_find_namespaces(struct data_call *call)
{
	return list_keyspaces(call, "namespaces");
}

static struct error *
list_providers(struct data_call *call, const char *key)
{
	json_open(&call->status, key, '{');
	json_close(&call->status, '}');
	return NULL;
}

struct error *
data_find_embedding_providers(struct data_call *call)
{
	return list_providers(call, "embeddingProviders");
}

struct error *
data_find_reranking_providers(struct data_call *call)
{
	return list_providers(call, "rerankingProviders");
}
