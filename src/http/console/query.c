/* query.c: the editor's statements. They pass the same checks, masks and audit as a driver's. */
#include <strings.h>

#include "base/reader.h"
#include "cql/script.h"
#include "http/base64.h"
#include "http/console/console.h"
#include "http/data/api.h"
#include "http/data/decode.h"
#include "http/json_writer.h"
#include "query/service.h"
#include "query/tracing.h"
#include "runtime/clock.h"
#include "types/json.h"
#include "types/literal.h"
#include "types/type_name.h"

enum {
	PAGE_ROWS = 100
};

struct console_query {
	struct request request;
	struct slice statement;
	struct slice rest; /* Empty if no statement follows. */
};

/* Null if the member is absent or null. */
static struct error *
read_text(struct arena *arena, const struct json *body, const char *key, struct slice *text)
{
	const struct json *member = json_member(body, key);
	*text = SLICE_NULL;
	if (member == NULL || member->kind == JSON_NULL)
		return NULL;
	if (member->kind != JSON_STRING)
		return error_invalid(arena, "%s must be a string", key);
	*text = member->text;
	return NULL;
}

static struct error *
read_consistency(struct request *request, const char *name)
{
	for (enum consistency level = 0; level < CONSISTENCY_COUNT; level++) {
		if (strcasecmp(name, consistency_name(level)) == 0) {
			request->consistency = level;
			return NULL;
		}
	}
	return error_invalid(request->arena, "'%s' is no consistency level", name);
}

static struct error *
read_script(struct console_query *query, struct slice text)
{
	struct cql_script script = {text, 1};
	struct cql_script_statement statement;
	if (slice_is_null(text) || !cql_script_next(&script, &statement))
		return error_invalid(query->request.arena, "there is no statement to run");
	query->statement = statement.text;
	query->rest = script.rest;
	if (!cql_script_next(&script, &statement))
		query->rest = SLICE_EMPTY;
	return NULL;
}

static struct error *
read_body(struct console_query *query, struct slice text)
{
	struct request *request = &query->request;
	struct arena *arena = request->arena;
	const struct json *body;
	TRY(data_check_text(arena, text));
	TRY(json_parse(arena, text, &body));
	if (body->kind != JSON_OBJECT)
		return error_invalid(arena, "the body must be a JSON object");
	TRY(read_text(arena, body, "keyspace", &text));
	if (text.len > 0)
		request->keyspace = arena_string(arena, text);
	TRY(read_text(arena, body, "consistency", &text));
	if (text.len > 0)
		TRY(read_consistency(request, arena_string(arena, text)));
	TRY(read_text(arena, body, "paging_state", &text));
	if (text.len > 0 && !base64_parse(arena, text, &request->paging_state))
		return error_invalid(arena, "paging_state is not base64");
	const struct json *trace = json_member(body, "trace");
	request->tracing = trace != NULL && slice_equal(trace->text, SLICE_LITERAL("true"));
	TRY(read_text(arena, body, "cql", &text));
	return read_script(query, text);
}

static void
add_rows(struct buffer *out, struct arena *arena, const struct result *result)
{
	json_open(out, "columns", '[');
	for (size_t i = 0; i < result->columns.count; i++) {
		json_open(out, NULL, '{');
		json_add_text(out, "name", column_spec_name(&result->columns.items[i]));
		json_add_string(out, "type", type_name(arena, result->columns.items[i].type));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "rows", '[');
	struct reader in = reader_of(result->rows);
	struct buffer text = buffer_in(arena);
	for (uint32_t row = 0; row < result->row_count; row++) {
		json_open(out, NULL, '[');
		for (size_t i = 0; i < result->columns.count; i++) {
			uint32_t length = reader_be32(&in);
			if (length == UINT32_MAX) {
				json_add_string(out, NULL, NULL);
				continue;
			}
			text.len = 0;
			value_put_text(&text, result->columns.items[i].type,
				       reader_bytes(&in, length));
			json_add_text(out, NULL, buffer_slice(&text));
		}
		json_close(out, ']');
		fiber_maybe_yield();
	}
	json_close(out, ']');
	if (!slice_is_null(result->paging_state)) {
		text.len = 0;
		base64_put(&text, result->paging_state);
		json_add_text(out, "paging_state", buffer_slice(&text));
	}
}

static void
add_answer(struct buffer *out, const struct console_query *query, const struct result *result)
{
	const struct request *request = &query->request;
	json_add_text(out, "statement", query->statement);
	json_add_text(out, "rest", query->rest);
	if (result->kind == RESULT_ROWS)
		add_rows(out, request->arena, result);
	if (result->kind == RESULT_SET_KEYSPACE)
		json_add_string(out, "keyspace", result->keyspace);
	if (result->kind == RESULT_SCHEMA_CHANGE)
		json_add_string(out, "schema_change", result->change);
	if (request->traced)
		json_add_string(out, "trace_id", uuid_format(request->trace_id).text);
	json_open(out, "warnings", '[');
	vec_for_each(warning, &request->warnings)
		json_add_string(out, NULL, *warning);
	json_close(out, ']');
}

/* A statement that fails is still an answer, which may have a trace and warnings. */
static void
run(struct query_service *service, struct console_query *query, struct buffer *out)
{
	struct request *request = &query->request;
	struct trace trace;
	if (request->tracing)
		trace_begin(&trace);
	uint64_t began = clock_refresh();
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	struct result result = {0};
	struct error *error = query_plan(service, request, query->statement, &prepared)
				      ?: query_execute(service, request, prepared, &result);
	json_open(out, NULL, '{');
	json_add_count(out, "nanoseconds", clock_refresh() - began);
	if (error != NULL) {
		TRACE("Failed: %s", error->message);
		json_add_string(out, "failure", error->message);
		result = (struct result){0};
	}
	if (request->tracing)
		tracing_finish(service, request, &trace,
			       &(struct traced_command){"Execute CQL3 query", query->statement,
							prepared, true});
	add_answer(out, query, &result);
	json_close(out, '}');
}

struct error *
console_serve_query(struct admin_call *call)
{
	/* A draining node waits for it as for a command of the Data API. */
	struct data_api *door = &call->target->data_apis[core_index()];
	if (door->service == NULL)
		return error_new(call->arena, ERROR_UNAVAILABLE, "the node is not serving clients");
	struct console_query query = {data_api_request(door, call->exchange, call->caller)};
	query.request.consistency = CONSISTENCY_LOCAL_ONE;
	query.request.serial_consistency = CONSISTENCY_SERIAL;
	query.request.page_size = PAGE_ROWS;
	TRY(read_body(&query, call->exchange->body));
	wait_group_add(&door->calls);
	run(door->service, &query, call->out);
	wait_group_done(&door->calls);
	return NULL;
}
