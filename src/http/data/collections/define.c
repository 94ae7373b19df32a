/* define.c: creating, listing and deleting collections. */
#include "cluster/cluster.h"
#include "http/data/collections/collection.h"
#include "http/data/collections/commands.h"
#include "http/data/statement.h"
#include "query/access/access.h"
#include "query/access/audit.h"
#include "query/service.h"
#include "runtime/random.h"
#include "schema/change.h"

struct creation {
	struct data_call *call;
	const char *name;
	struct collection_settings settings;
};

static struct error *
refuse_table(struct arena *arena, const struct table *table)
{
	return data_error(arena, DATA_EXISTING_TABLE_NOT_DATA_API_COLLECTION,
			  "%s.%s is a table, not a collection", table->keyspace, table->name);
}

static struct error *
accept_existing(struct arena *arena, const struct creation *creation, const struct table *table)
{
	if (!table_is_collection(table))
		return refuse_table(arena, table);
	struct collection_settings existing;
	TRY(collection_settings_of(arena, table, &existing));
	if (collection_settings_equal(&existing, &creation->settings))
		return NULL;
	struct buffer shown = buffer_in(arena);
	doc_put_json(&shown, existing.shown);
	return data_error(arena, DATA_EXISTING_COLLECTION_DIFFERENT_SETTINGS,
			  "The collection \"%s\" exists with other options: %s", table->name,
			  buffer_string(&shown));
}

/* The table and its indexes are one entry of the metadata log, so racing creators see all or none.
 */
static struct error *
decide_creation(void *context, struct arena *arena, const struct schema *schema,
		struct buffer *change)
{
	const struct creation *creation = context;
	const struct data_call *call = creation->call;
	const struct keyspace *keyspace = schema_keyspace(schema, call->keyspace);
	if (keyspace == NULL)
		return data_error(arena, DATA_UNKNOWN_KEYSPACE,
				  "The keyspace \"%s\" has been dropped", call->keyspace);
	if (keyspace_is_system(call->keyspace))
		return error_unauthorized(arena, "The keyspace \"%s\" is the server's own",
					  call->keyspace);
	const struct table *table = keyspace_table(keyspace, creation->name);
	if (table != NULL)
		return accept_existing(arena, creation, table);
	struct table_draft draft =
		table_draft_new(arena, random_uuid(), call->keyspace, creation->name);
	TRY(collection_draft(&draft, keyspace, call->service->cluster->partitioner,
			     &creation->settings));
	schema_put_table(change, &draft);
	access_grant_to_creator(change, schema, call->request.caller,
				resource_table(call->keyspace, creation->name));
	return NULL;
}

struct error *
collection_create(struct data_call *call)
{
	struct creation creation = {call};
	struct cluster *cluster = call->service->cluster;
	TRY(data_require_name(call->arena, call->arguments, "name", &creation.name));
	struct error *error =
		access_check(cluster, call->arena, call->request.caller, PERMISSION_CREATE,
			     resource_tables_in(call->keyspace))
			?: collection_settings_read(call->arena, call->options, &creation.settings)
			?: cluster_change_schema(cluster, call->arena, decide_creation, &creation);
	audit_change(call->service->access, call->arena,
		     &(struct audit_event){"CREATE_TABLE", call->request.caller,
					   call->request.client_address, call->keyspace,
					   creation.name, "createCollection", error});
	data_reply_ok(call);
	return error;
}

struct error *
collection_list(struct data_call *call)
{
	bool explains = false;
	TRY(data_get_boolean(call->arena, call->options, "explain", &explains));
	const struct keyspace *keyspace = schema_keyspace(call->schema, call->keyspace);
	struct buffer *out = &call->status;
	json_open(out, "collections", '[');
	for (size_t i = 0; i < keyspace->table_count; i++) {
		const struct table *table = keyspace->tables[i];
		if (!table_is_collection(table))
			continue;
		if (!explains) {
			json_add_string(out, NULL, table->name);
			continue;
		}
		struct collection_settings settings;
		TRY(collection_settings_of(call->arena, table, &settings));
		json_open(out, NULL, '{');
		json_add_string(out, "name", table->name);
		json_begin_value(out, "options");
		doc_put_json(out, settings.shown);
		json_close(out, '}');
	}
	json_close(out, ']');
	return NULL;
}

struct error *
collection_delete(struct data_call *call)
{
	const char *name;
	TRY(data_require_name(call->arena, call->arguments, "name", &name));
	const struct table *table = schema_table(call->schema, call->keyspace, name);
	if (table != NULL && !table_is_collection(table))
		return refuse_table(call->arena, table);
	struct data_statement *statement = data_statement_new(call, AST_DROP_TABLE, name);
	statement->syntax.if_exists = true;
	data_reply_ok(call);
	return data_run(statement, NULL);
}
