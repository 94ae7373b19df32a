/* prepare.c: from a statement's text, or its id, to its plan. */
#include "base/md5.h"
#include "cluster/cluster.h"
#include "cql/parser.h"
#include "cql/secret.h"
#include "query/access/guard.h"
#include "query/access/role_statements.h"
#include "query/ddl/ddl.h"
#include "query/describe/describe.h"
#include "query/modify/modify.h"
#include "query/prepared_cache.h"
#include "query/select/select.h"
#include "runtime/mailbox.h"
#include "runtime/trace.h"
#include "types/type_codec.h"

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

static void
describe_result(struct prepared *prepared, struct arena *scratch)
{
	struct buffer shape = buffer_in(scratch);
	prepared->result_may_change = prepared->statement->result_follows_table;
	for (size_t i = 0; i < prepared->result_columns.count; i++) {
		const struct column_spec *column = &prepared->result_columns.items[i];
		buffer_put_sized(&shape, column_spec_name(column));
		type_encode(&shape, column->type);
		prepared->result_may_change |= type_contains(column->type, TYPE_UDT);
	}
	md5(buffer_slice(&shape), prepared->result_id);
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

/* The length keeps keyspace "a" with text "bc" apart from "ab" with "c". */
static void
derive_id(struct arena *scratch, const char *keyspace, struct slice text, uint8_t id[MD5_BYTES])
{
	struct buffer identity = buffer_in(scratch);
	buffer_put_sized(&identity, slice_of_string(keyspace ? keyspace : ""));
	buffer_put(&identity, text);
	md5(buffer_slice(&identity), id);
}

static struct error *
prepare_here(struct query_service *service, struct request *request, struct slice text,
	     struct prepared **result)
{
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	TRY(query_plan(service, request, text, &prepared));
	struct plan *plan = plan_of(prepared);
	plan->text = arena_copy(&plan->arena, text);
	plan->borrowed_text = SLICE_NULL;
	derive_id(request->arena, plan->keyspace, text, prepared->id);
	describe_result(prepared, request->arena);
	TRY(prepared_cache_put(service->prepared, request->arena, service->cluster->state->schema,
			       plan));
	*result = prepared;
	prepared = NULL;
	return NULL;
}

struct announcement {
	struct query_service *const *shards;
	const struct plan *plan;
};

/* A shard whose schema differs may fail here. Its clients get Unprepared, and prepare again. */
static void
prepare_on_this_shard(void *arg)
{
	const struct announcement *announcement = arg;
	const struct plan *plan = announcement->plan;
	struct query_service *service = announcement->shards[core_index()];
	struct slice id = slice_of(plan->prepared.id, sizeof(plan->prepared.id));
	if (prepared_cache_get(service->prepared, service->cluster->state->schema, id) != NULL)
		return;

	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	struct request request = {.arena = &arena, .keyspace = plan->keyspace};
	if (prepare_here(service, &request, plan->text, &prepared) != NULL)
		RARE_PATH("prepare_failed_on_another_shard");
}

struct error *
query_prepare(struct query_service *service, struct request *request, struct slice text,
	      struct prepared **prepared)
{
	TRY(prepare_here(service, request, text, prepared));
	if (core_count() > 1)
		core_call_all(prepare_on_this_shard,
			      &(struct announcement){service->shards, plan_of(*prepared)});
	return NULL;
}

static NOINLINE struct error *
unprepared(struct arena *arena, struct slice id)
{
	struct buffer hex = buffer_in(arena);
	buffer_put_hex(&hex, id);
	struct error *error = error_new(
		arena, ERROR_UNPREPARED,
		"Prepared query with ID %.64s not found (it was not prepared on this node, "
		"was evicted, or its table has changed)",
		buffer_string(&hex));
	error->statement_id = arena_copy(arena, id);
	return error;
}

struct error *
query_find(struct query_service *service, struct request *request, struct slice id,
	   struct prepared **prepared)
{
	struct plan *plan =
		prepared_cache_get(service->prepared, service->cluster->state->schema, id);
	if (unlikely(plan == NULL))
		return unprepared(request->arena, id);
	plan->references++;
	*prepared = &plan->prepared;
	return NULL;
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
