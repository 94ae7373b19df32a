/* insert.c: insertOne and insertMany. One plan serves all rows, with what they lack left unset. */
#include "coordinator/state.h"
#include "http/data/statement.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/descriptors.h"
#include "http/data/tables/tables.h"
#include "http/data/tables/values.h"
#include "query/service.h"
#include "replica/parallel.h"
#include "schema/compact.h"
#include "types/value.h"

struct new_row {
	struct slice *values; /* By marker, so the primary key is first. */
	bool has_key;
	bool is_written;
	struct error *error;
};

struct insertion {
	struct data_call *call;
	const struct prepared *plan;
	uint32_t *markers; /* By column index. */
	struct new_row *rows;
	size_t count;
};

static struct error *
plan_insertion(struct insertion *insertion)
{
	struct data_call *call = insertion->call;
	const struct table *table = call->table;
	struct data_statement *statement = data_statement_new(call, AST_INSERT, table->name);
	struct ast_modify *insert = &statement->syntax.modify;
	insertion->markers = arena_array(call->arena, uint32_t, table->column_count);
	for (uint32_t i = 0; i < table->column_count; i++) {
		if (table_hides_column(table, &table->columns[i]))
			continue;
		insertion->markers[i] = (uint32_t)insert->values.count;
		vec_push(call->arena, &insert->columns, table->columns[i].name);
		vec_push(call->arena, &insert->values, data_bind(statement, VALUE_UNSET));
	}
	return data_plan(statement, &insertion->plan);
}

/* It goes on after an error, so that the row can be reported by its key. */
static void
read_row(const struct insertion *insertion, const struct json *json, struct new_row *row)
{
	const struct data_call *call = insertion->call;
	struct arena *arena = call->arena;
	if (json->kind != JSON_OBJECT) {
		row->error =
			data_error(arena, DATA_SHRED_BAD_DOCUMENT_TYPE,
				   "A row must be an object, not %s", json_kind_name(json->kind));
		return;
	}
	row->values = arena_array(arena, struct slice, insertion->plan->variables.count);
	for (size_t i = 0; i < insertion->plan->variables.count; i++)
		row->values[i] = VALUE_UNSET;
	json_for_each(member, json) {
		const struct column *column;
		struct slice value;
		struct error *error = column_named(call, member->key, &column);
		error = error
				?: row_value_read(arena, column->name, column->type, member,
						  DATA_INVALID_COLUMN_VALUES, &value);
		if (error == NULL)
			row->values[insertion->markers[column->index]] = value;
		row->error = row->error ?: error;
	}
	for (uint32_t i = 0; i < primary_key_width(call->table); i++) {
		if (slice_is_null(row->values[i]) || value_is_unset(row->values[i])) {
			row->error =
				row->error
					?: data_error(
						   arena, DATA_MISSING_PRIMARY_KEY_COLUMNS,
						   "A row needs %s, which is in its primary key",
						   column_quoted(arena, &call->table->columns[i]));
			return;
		}
	}
	row->has_key = true;
}

static struct error *
write_row(void *context, struct arena *arena, size_t index)
{
	const struct insertion *insertion = context;
	struct data_call *call = insertion->call;
	struct new_row *row = &insertion->rows[index];
	if (row->error != NULL)
		return NULL;
	struct request request = call->request;
	request.arena = arena;
	request.values = row->values;
	request.value_count = insertion->plan->variables.count;
	memset(&request.warnings, 0, sizeof(request.warnings));
	row->error = query_execute(call->service, &request, insertion->plan, &(struct result){0});
	row->is_written = row->error == NULL;
	vec_for_each(warning, &request.warnings)
		vec_push(call->arena, &call->request.warnings, *warning);
	return NULL;
}

static void
put_key(struct buffer *out, const char *name, const struct table *table, const struct new_row *row)
{
	json_open(out, name, '[');
	for (uint32_t i = 0; i < primary_key_width(table); i++) {
		json_begin_value(out, NULL);
		row_value_put(out, table->columns[i].type, row->values[i]);
	}
	json_close(out, ']');
}

static void
put_outcome(struct data_call *call, const struct new_row *row, bool has_responses)
{
	struct buffer *out = &call->status;
	size_t error = row->error != NULL ? data_reply_error(call, row->error, SLICE_NULL) : 0;
	if (!has_responses) {
		if (row->is_written)
			put_key(out, NULL, call->table, row);
		return;
	}
	json_open(out, NULL, '{');
	if (row->has_key)
		put_key(out, "_id", call->table, row);
	else
		json_add_string(out, "_id", NULL);
	json_add_string(out, "status", row->is_written ? "OK" : row->error ? "ERROR" : "SKIPPED");
	if (row->error != NULL)
		json_add_count(out, "errorsIdx", error);
	json_close(out, '}');
}

static void
put_status(const struct insertion *insertion, bool has_responses)
{
	struct data_call *call = insertion->call;
	json_open(&call->status, "primaryKeySchema", '{');
	for (uint32_t i = 0; i < primary_key_width(call->table); i++)
		descriptor_put(call->arena, &call->status, call->table, &call->table->columns[i]);
	json_close(&call->status, '}');
	json_open(&call->status, has_responses ? "documentResponses" : "insertedIds", '[');
	for (size_t i = 0; i < insertion->count; i++)
		put_outcome(call, &insertion->rows[i], has_responses);
	json_close(&call->status, ']');
}

struct error *
tables_insert_one(struct data_call *call)
{
	const struct json *document;
	struct new_row row = {0};
	struct insertion insertion = {call, .rows = &row, .count = 1};
	TRY(data_require(call->arena, call->arguments, "document", JSON_OBJECT, &document));
	TRY(plan_insertion(&insertion));
	read_row(&insertion, document, &row);
	TRY(write_row(&insertion, call->arena, 0));
	put_status(&insertion, false);
	return row.error;
}

static struct error *
write_in_order(struct insertion *insertion)
{
	bool has_failed = false;
	for (size_t i = 0; i < insertion->count; i++) {
		if (has_failed)
			insertion->rows[i].error = NULL;
		else
			TRY(write_row(insertion, insertion->call->arena, i));
		has_failed |= insertion->rows[i].error != NULL;
	}
	return NULL;
}

struct error *
tables_insert_many(struct data_call *call)
{
	struct arena *arena = call->arena;
	const struct json *documents;
	bool is_ordered = false, has_responses = false;
	TRY(data_require(arena, call->arguments, "documents", JSON_ARRAY, &documents));
	TRY(data_get_boolean(arena, call->options, "ordered", &is_ordered));
	TRY(data_get_boolean(arena, call->options, "returnDocumentResponses", &has_responses));
	if (documents->count > DATA_INSERT_MANY_MAX)
		return data_error(arena, DATA_COMMAND_FIELD_VALUE_INVALID,
				  "insertMany takes at most %d rows, not %zu", DATA_INSERT_MANY_MAX,
				  documents->count);
	struct insertion insertion = {call,
				      .rows = arena_array(arena, struct new_row, documents->count)};
	TRY(plan_insertion(&insertion));
	json_for_each(document, documents)
		read_row(&insertion, document, &insertion.rows[insertion.count++]);
	TRY(is_ordered ? write_in_order(&insertion)
		       : parallel_run(call->service->coordinator->replica, arena, insertion.count,
				      write_row, &insertion));
	put_status(&insertion, has_responses);
	return NULL;
}
