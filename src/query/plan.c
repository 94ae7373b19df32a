/* plan.c: from a statement's text to its plan. */
#include "query/plan.h"

#include "cluster/cluster.h"
#include "cql/parser.h"
#include "cql/secret.h"
#include "query/access/guard.h"
#include "query/access/role_statements.h"
#include "query/ddl/ddl.h"
#include "query/describe/describe.h"
#include "query/modify/modify.h"
#include "query/select/select.h"
#include "runtime/trace.h"

enum {
	METADATA_TYPE_PARTS_MAX = 1 << 20
};

static struct error *
plan_statement(struct planner *planner, const struct ast_statement *ast,
	       struct statement **statement)
{
	switch (ast->kind) {
	case AST_SELECT:
		return select_plan(planner, ast, statement);
	case AST_INSERT:
	case AST_UPDATE:
	case AST_DELETE:
		return modify_plan(planner, ast, statement);
	case AST_BATCH:
		return batch_plan(planner, ast, statement);
	case AST_CREATE_ROLE ... AST_LIST_PERMISSIONS:
		return role_statement_plan(planner, ast, statement);
	case AST_DESCRIBE:
		planner->uses_default_keyspace = true;
		return describe_plan(planner, ast, statement);
	default:
		planner->uses_default_keyspace = true;
		return ddl_plan(planner, ast, statement);
	}
}

static size_t
count_type_parts(struct column_specs specs)
{
	size_t parts = 0;
	for (size_t i = 0; i < specs.count; i++)
		parts += 1 + (size_t)specs.items[i].type->nodes;
	return parts;
}

/* A reply spells out each column's and marker's type, however often it is repeated. */
static struct error *
check_metadata_size(const struct planner *planner, const struct statement *statement)
{
	struct column_specs variables = {planner->variables, planner->variable_count};
	if (count_type_parts(variables) + count_type_parts(statement->result_columns) <=
	    METADATA_TYPE_PARTS_MAX)
		return NULL;
	return error_invalid(planner->arena,
			     "The types of the result's columns and of the markers have more than "
			     "%d parts in all. Select less, or split the statement",
			     METADATA_TYPE_PARTS_MAX);
}

static NOINLINE void
trace_parsing(struct arena *arena, struct slice text)
{
	text = cql_without_secret(arena, text);
	TRACE("Parsing %.*s", (int)MIN(text.len, (size_t)TRACE_ACTIVITY_BYTES_MAX), text.ptr);
}

static struct error *
plan_syntax(struct planner *planner, const struct ast_statement *ast, struct statement **statement)
{
	TRACE("Preparing statement");
	planner->variable_count = ast->markers.count;
	planner->variables = arena_array(planner->arena, struct column_spec, ast->markers.count);
	TRY(plan_statement(planner, ast, statement));
	for (size_t i = 0; i < planner->variable_count; i++)
		if (planner->variables[i].type == NULL)
			return error_invalid(planner->arena,
					     "Bind variables cannot be used in this statement");
	return check_metadata_size(planner, *statement);
}

/* Drivers can route only if every column of the key has a marker. */
static size_t
routing_key_count(const struct planner *planner)
{
	vec_for_each(index, &planner->partition_key_indexes)
		if (*index == NO_MARKER)
			return 0;
	return planner->partition_key_indexes.count;
}

/* Takes over the planner's arena. */
static struct plan *
plan_new(struct planner *planner, const struct ast_statement *syntax, struct slice text,
	 const struct statement *statement)
{
	struct plan *plan = arena_new(planner->arena, struct plan);
	plan->prepared = (struct prepared){
		.variables = {planner->variables, planner->variable_count},
		.partition_key_indexes = planner->partition_key_indexes.items,
		.partition_key_count = routing_key_count(planner),
		.result_columns = statement->result_columns,
		.statement = statement,
	};
	plan->references = 1;
	plan->syntax = syntax;
	plan->borrowed_text = text;
	plan->audit_text = guard_audit_text(planner->arena, syntax, text);
	plan->keyspace = planner->uses_default_keyspace ? planner->keyspace : NULL;
	plan->tables = planner->uses.items;
	plan->table_count = planner->uses.count;
	vec_for_each(table, &planner->uses)
		table_ref(*table);
	plan->arena = *planner->arena;
	return plan;
}

/* From @ast, or from @text if that is NULL. */
static struct error *
make_plan(struct query_service *service, struct request *request, struct slice text,
	  struct ast_statement *ast, struct prepared **prepared)
{
	struct arena arena = {0};
	struct planner planner = {
		.arena = &arena,
		.service = service,
		.schema = service->cluster->state->schema,
		.keyspace = request->keyspace ? arena_strdup(&arena, request->keyspace) : NULL,
	};
	struct statement *statement;
	if (unlikely(request->tracing) && ast == NULL)
		trace_parsing(request->arena, text);
	struct error *error = ast ? NULL : cql_parse(&arena, text, &ast);
	error = error ?: plan_syntax(&planner, ast, &statement);
	if (error != NULL) {
		error = error_copy(request->arena, error);
		arena_free(&arena);
		return error;
	}
	vec_for_each(warning, &planner.warnings)
		vec_push(request->arena, &request->warnings,
			 arena_strdup(request->arena, *warning));
	*prepared = &plan_new(&planner, ast, text, statement)->prepared;
	return NULL;
}

struct error *
query_plan(struct query_service *service, struct request *request, struct slice text,
	   struct prepared **prepared)
{
	return make_plan(service, request, text, NULL, prepared);
}

struct error *
query_plan_syntax(struct query_service *service, struct request *request,
		  struct ast_statement *syntax, struct prepared **prepared)
{
	return make_plan(service, request, SLICE_NULL, syntax, prepared);
}

void
plan_unref(struct plan *plan)
{
	if (--plan->references > 0)
		return;
	for (size_t i = 0; i < plan->table_count; i++)
		table_unref(plan->tables[i]);
	struct arena arena = plan->arena;
	arena_free(&arena);
}

size_t
prepared_bytes(const struct prepared *prepared)
{
	return plan_of(prepared)->arena.bytes_held;
}

void
prepared_release(struct prepared **prepared)
{
	if (*prepared != NULL)
		plan_unref(plan_of(*prepared));
}
