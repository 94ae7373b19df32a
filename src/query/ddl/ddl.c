#include "query/ddl/ddl.h"

#include "cluster/cluster.h"
#include "query/access/authorize.h"
#include "query/ddl/view_edits.h"
#include "query/system/system_tables.h"
#include "replica/snapshots/remote.h"

struct schema_verb {
	schema_edit_fn *edit;
	const char *word;
	const char *change;
	const char *target;
};

static const struct schema_verb schema_verbs[] = {
	[AST_CREATE_KEYSPACE] = {edit_create_keyspace, "CREATE", "CREATED", "KEYSPACE"},
	[AST_ALTER_KEYSPACE] = {edit_alter_keyspace, "ALTER", "UPDATED", "KEYSPACE"},
	[AST_DROP_KEYSPACE] = {edit_drop_keyspace, "DROP", "DROPPED", "KEYSPACE"},
	[AST_CREATE_TABLE] = {edit_create_table, "CREATE", "CREATED", "TABLE"},
	[AST_ALTER_TABLE] = {edit_alter_table, "ALTER", "UPDATED", "TABLE"},
	[AST_DROP_TABLE] = {edit_drop_table, "DROP", "DROPPED", "TABLE"},
	[AST_CREATE_TYPE] = {edit_create_type, "CREATE", "CREATED", "TYPE"},
	[AST_ALTER_TYPE] = {edit_alter_type, "ALTER", "UPDATED", "TYPE"},
	[AST_DROP_TYPE] = {edit_drop_type, "DROP", "DROPPED", "TYPE"},
	[AST_CREATE_INDEX] = {edit_create_index, "ALTER", "UPDATED", "TABLE"},
	[AST_DROP_INDEX] = {edit_drop_index, "ALTER", "UPDATED", "TABLE"},
	[AST_CREATE_VIEW] = {edit_create_view, "CREATE", "CREATED", "TABLE"},
	[AST_ALTER_VIEW] = {edit_alter_view, "ALTER", "UPDATED", "TABLE"},
	[AST_DROP_VIEW] = {edit_drop_view, "DROP", "DROPPED", "TABLE"},
};

struct ddl_statement {
	struct statement base;
	const struct ast_statement *syntax;
	const char *keyspace;
	const char *name;  /* NULL for a statement about a keyspace. */
	struct uuid table; /* TRUNCATE */
};

/** One run of a schema statement. */
struct schema_attempt {
	const struct ddl_statement *statement;
	struct query_service *service;
	struct caller caller;
	struct schema_edit edit;
	bool changed;
};

static struct error *
decide(void *context, struct arena *arena, const struct schema *schema, struct buffer *change)
{
	struct schema_attempt *attempt = context;
	const struct ddl_statement *statement = attempt->statement;
	attempt->edit = (struct schema_edit){
		.arena = arena,
		.syntax = statement->syntax,
		.keyspace = statement->keyspace,
		.name = statement->name,
		.schema = schema,
		.service = attempt->service,
		.ring = attempt->service->cluster->state->ring,
		.partitioner = attempt->service->cluster->partitioner,
		.change = change,
	};
	/* What it takes can depend on the schema, which a rival may have changed since. */
	struct petition petition = {statement->syntax, statement->keyspace};
	TRY(authorize(attempt->service->cluster, schema, arena, attempt->caller, &petition));
	size_t before = change->len;
	TRY(schema_verbs[statement->syntax->kind].edit(&attempt->edit));
	attempt->changed = change->len > before;
	if (attempt->changed && statement->syntax->kind == AST_CREATE_KEYSPACE)
		access_grant_to_creator(change, schema, attempt->caller,
					resource_keyspace(statement->keyspace));
	if (attempt->changed && statement->syntax->kind == AST_CREATE_TABLE)
		access_grant_to_creator(change, schema, attempt->caller,
					resource_table(statement->keyspace, statement->name));
	return NULL;
}

static struct error *
execute_schema_change(const struct statement *base, struct query_service *service,
		      struct request *request, struct result *result)
{
	const struct ddl_statement *statement = container_of(base, struct ddl_statement, base);
	struct schema_attempt attempt = {statement, service, request->caller};
	TRY(cluster_change_schema(service->cluster, request->arena, decide, &attempt));
	enum ast_statement_kind kind = statement->syntax->kind;
	if (attempt.changed && (kind == AST_DROP_TABLE || kind == AST_DROP_KEYSPACE))
		snapshots_await_automatic(service->cluster, request->arena);
	vec_for_each(warning, &attempt.edit.warnings)
		vec_push(request->arena, &request->warnings, *warning);
	const char *moving = service->cluster->state->transition.keyspace;
	if (kind == AST_ALTER_KEYSPACE && moving != NULL &&
	    strcmp(moving, statement->keyspace) == 0)
		vec_push(request->arena, &request->warnings,
			 arena_printf(request->arena,
				      "The data of keyspace %s is being copied, and its new "
				      "replication applies once that is done. `manto netstats` "
				      "shows the progress",
				      moving));
	if (attempt.changed)
		*result = (struct result){
			.kind = RESULT_SCHEMA_CHANGE,
			.change = schema_verbs[statement->syntax->kind].change,
			.target = schema_verbs[statement->syntax->kind].target,
			.keyspace = statement->keyspace,
			.name = attempt.edit.name,
		};
	return NULL;
}

static struct error *
check_keyspace_name(struct arena *arena, const char *name)
{
	if (!is_plain_name(name))
		return error_invalid(
			arena,
			"Keyspace name must not be empty and must contain alphanumeric "
			"or underscore characters only (got \"%s\")",
			name);
	if (strlen(name) > KEYSPACE_NAME_MAX)
		return error_invalid(arena,
				     "Keyspace name must not be more than %d characters long (got "
				     "%zu characters for \"%s\")",
				     KEYSPACE_NAME_MAX, strlen(name), name);
	return NULL;
}

/** Of the server's own keyspaces, users may change only the replication of one that has any. */
static struct error *
check_user_modifiable(struct planner *planner, const struct ddl_statement *statement)
{
	enum ast_statement_kind kind = statement->syntax->kind;
	const char *keyspace = statement->keyspace;
	if (!keyspace_is_system(keyspace))
		return NULL;
	bool replicated = schema_keyspace(planner->schema, keyspace) != NULL;
	if (replicated && (kind == AST_CREATE_KEYSPACE || kind == AST_ALTER_KEYSPACE))
		return NULL;
	if (kind == AST_CREATE_KEYSPACE)
		return error_invalid(planner->arena, "System keyspace '%s' is not user-modifiable",
				     keyspace);
	return error_new(planner->arena, ERROR_UNAUTHORIZED,
			 "Cannot %s this %s: %s keyspace is not user-modifiable.",
			 schema_verbs[kind].word, schema_verbs[kind].target, keyspace);
}

static struct error *
plan_schema_change(struct planner *planner, struct ddl_statement *statement)
{
	const struct ast_statement *syntax = statement->syntax;
	statement->base.execute = execute_schema_change;
	if (planner->variable_count > 0)
		return error_invalid(planner->arena, "Bind variables are not supported in DDL");
	if (strcmp(schema_verbs[syntax->kind].target, "KEYSPACE") == 0) {
		statement->keyspace = syntax->name.name;
	} else {
		TRY(planner_keyspace(planner, syntax->name.keyspace, &statement->keyspace));
		statement->keyspace = arena_strdup(planner->arena, statement->keyspace);
		statement->name = syntax->name.name;
	}
	TRY(check_user_modifiable(planner, statement));
	return check_keyspace_name(planner->arena, statement->keyspace);
}

static struct error *
execute_use(const struct statement *base, struct query_service *service, struct request *request,
	    struct result *result)
{
	const char *keyspace = container_of(base, struct ddl_statement, base)->syntax->name.name;
	if (!schema_keyspace(service->cluster->state->schema, keyspace) &&
	    !schema_keyspace(system_tables_schema(service->system_tables), keyspace))
		return error_invalid(request->arena, "Keyspace '%s' does not exist", keyspace);
	*result = (struct result){.kind = RESULT_SET_KEYSPACE, .keyspace = keyspace};
	return NULL;
}

static struct error *
execute_truncate(const struct statement *base, struct query_service *service,
		 struct request *request, __attribute__((unused)) struct result *result)
{
	TRY(cluster_truncate(service->cluster, request->arena,
			     container_of(base, struct ddl_statement, base)->table));
	snapshots_await_automatic(service->cluster, request->arena);
	return NULL;
}

static struct error *
plan_truncate(struct planner *planner, struct ddl_statement *statement)
{
	const struct ast_name *name = &statement->syntax->name;
	const struct table *table;
	TRY(planner_table(planner, name->keyspace, name->name, &table));
	if (table->is_system)
		return error_invalid(planner->arena, "Truncation is not supported by table %s.%s",
				     table->keyspace, table->name);
	if (table->view != NULL)
		return error_invalid(planner->arena, "Cannot TRUNCATE materialized view directly; "
						     "must truncate base table instead");
	statement->base.execute = execute_truncate;
	statement->table = table->id;
	return NULL;
}

struct error *
ddl_plan(struct planner *planner, const struct ast_statement *syntax, struct statement **statement)
{
	struct ddl_statement *plan = arena_new(planner->arena, struct ddl_statement);
	plan->syntax = syntax;
	*statement = &plan->base;
	switch (syntax->kind) {
	case AST_USE:
		plan->base.execute = execute_use;
		return NULL;
	case AST_TRUNCATE:
		return plan_truncate(planner, plan);
	case AST_UNSUPPORTED:
		return error_invalid(planner->arena, "%s are not supported", syntax->unsupported);
	default:
		ASSERT(syntax->kind < ARRAY_SIZE(schema_verbs) && schema_verbs[syntax->kind].edit);
		return plan_schema_change(planner, plan);
	}
}
