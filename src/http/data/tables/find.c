/*
 * find.c: find and findOne.
 *
 *   page state = varint(rows given) u8(stage) u8(has cursor) cursor
 */
#include "http/base64.h"
#include "http/data/tables/columns.h"
#include "http/data/tables/memory_sort.h"
#include "http/data/tables/projection.h"
#include "http/data/tables/tables.h"
#include "http/data/tables/values.h"
#include "types/value.h"

enum stage {
	STAGE_ROWS,
	STAGE_NULLS, /* The rows that an index has no value for. */
	STAGE_END,
};

struct find {
	struct data_call *call;
	table_projection projection;
	struct row_filter_plan filter;
	bool has_filter; /* From the command; a later stage adds to it. */
	struct table_sort sort;
	bool gives_similarity;
	int64_t skip;
	int64_t limit;

	int64_t given;
	enum stage stage;
	struct slice cursor;
	struct planned_select select; /* Of the stage, once it is planned. */
};

static struct ast_expr *
column_expr(struct arena *arena, const struct column *column)
{
	struct ast_expr *expr = arena_new(arena, struct ast_expr);
	*expr = (struct ast_expr){AST_EXPR_COLUMN, .name.name = column->name};
	return expr;
}

static struct ast_expr *
similarity_expr(const struct find *find, struct data_statement *statement)
{
	struct arena *arena = find->call->arena;
	const struct column *column = find->sort.keys.items->column;
	struct ast_expr *call = arena_new(arena, struct ast_expr);
	*call = (struct ast_expr){
		AST_EXPR_CALL, .height = 1,
		.name.name = arena_printf(arena, "similarity_%s",
					  column_vector_metric(find->call->table, column))};
	vec_push(arena, &call->operands, column_expr(arena, column));
	vec_push(arena, &call->operands, data_bind(statement, find->sort.argument));
	return call;
}

/* The projection, then the similarity or what is sorted by here. */
static void
add_selectors(const struct find *find, struct data_statement *statement)
{
	struct arena *arena = find->call->arena;
	struct ast_select *select = &statement->syntax.select;
	vec_for_each(projected, &find->projection)
		vec_push(arena, &select->selectors, {column_expr(arena, projected->column)});
	if (find->gives_similarity)
		vec_push(arena, &select->selectors, {similarity_expr(find, statement)});
	for (size_t i = 0; find->sort.method == SORT_IN_MEMORY && i < find->sort.keys.count; i++)
		vec_push(arena, &select->selectors,
			 {column_expr(arena, find->sort.keys.items[i].column)});
	if (select->selectors.count == 0)
		vec_push(arena, &select->selectors,
			 {column_expr(arena, find->call->table->columns)});
}

/* The statement has the filter's values. */
static struct error *
plan_stage(struct find *find)
{
	struct data_statement *statement = find->select.statement;
	struct arena *arena = find->call->arena;
	struct ast_select *select = &statement->syntax.select;
	add_selectors(find, statement);
	if (find->stage == STAGE_NULLS)
		table_filter_require_null(arena, &find->filter, find->sort.keys.items->column);
	else
		table_sort_apply(&find->sort, statement);
	if (find->sort.method == SORT_BY_VECTOR)
		select->limit = data_bind(
			statement,
			value_of_int(arena, (int32_t)MIN(find->skip + find->limit, INT32_MAX)));
	select->where = table_filter_where(arena, &find->filter);
	select->allow_filtering = true;
	return data_plan(statement, &find->select.plan);
}

static struct error *
read_filter(struct find *find)
{
	struct data_call *call = find->call;
	find->select =
		(struct planned_select){data_statement_new(call, AST_SELECT, call->table->name)};
	return table_filter_read(find->select.statement, &find->filter);
}

static struct error *
read_batch(struct find *find, struct arena *arena, size_t count, struct row_batch *batch)
{
	const struct table_sort *sort = &find->sort;
	if (find->select.plan == NULL)
		TRY(plan_stage(find));
	TRY(sort->method == SORT_IN_MEMORY
		    ? memory_sort_read(&find->select, arena, sort->keys.items, sort->keys.count,
				       find->cursor, count, batch)
		    : batch_read(&find->select, arena, find->cursor, count, batch));
	find->cursor = arena_copy(find->call->arena, batch->next);
	if (!slice_is_null(batch->next))
		return NULL;
	bool has_nulls = find->stage == STAGE_ROWS && sort->method == SORT_BY_INDEX &&
			 sort->keys.items->column->kind != COLUMN_PARTITION_KEY;
	find->stage = has_nulls ? STAGE_NULLS : STAGE_END;
	return has_nulls ? read_filter(find) : NULL;
}

static void
put_row(const struct find *find, struct arena *scratch, const char *key, const struct slice *row)
{
	struct buffer *out = &find->call->data;
	json_open(out, key, '{');
	table_projection_put_row(scratch, out, &find->projection, row);
	if (find->gives_similarity)
		row_member_put(out, "$similarity", type_native(TYPE_FLOAT),
			       row[find->projection.count]);
	json_close(out, '}');
}

/* Add up to @count rows to the reply, each under @key, after passing @skip. */
static struct error *
put_rows(struct find *find, const char *key, int64_t skip, int64_t count)
{
	struct data_call *call = find->call;
	int64_t end = MIN(find->limit, find->given + count);
	for (size_t round = 0;
	     find->stage != STAGE_END && find->given < end && call->data.len < BATCH_BYTES;
	     round++) {
		if (round > 0)
			TRY(data_call_check_client(call, call->arena));
		SCOPED(arena_free) struct arena scratch = {0};
		struct row_batch batch;
		size_t wanted = (size_t)MIN(skip + end - find->given, BATCH_ROWS_MAX);
		TRY(error_copy(call->arena, read_batch(find, &scratch, wanted, &batch)));
		size_t passed = MIN((size_t)skip, batch.rows.count);
		for (size_t i = passed; i < batch.rows.count; i++, find->given++)
			put_row(find, &scratch, key, batch.rows.items[i]);
		skip -= (int64_t)passed;
	}
	return NULL;
}

static void
put_warnings(const struct find *find)
{
	struct data_call *call = find->call;
	enum sort_method method = find->sort.method;
	bool is_unfiltered = !find->has_filter && (method == SORT_NONE || method == SORT_IN_MEMORY);
	const struct column *unindexed = find->filter.unindexed;
	if (!is_unfiltered && unindexed == NULL && method != SORT_IN_MEMORY)
		return;
	json_open(&call->status, "warnings", '[');
	if (is_unfiltered)
		data_reply_warning(call, DATA_ZERO_FILTER_OPERATIONS,
				   "Without a filter, a find may read the whole table");
	if (unindexed != NULL)
		data_reply_warning(call, DATA_MISSING_INDEX,
				   arena_printf(call->arena,
						"%s has no index, so rows are read to test it",
						column_quoted(call->arena, unindexed)));
	if (method == SORT_IN_MEMORY)
		data_reply_warning(
			call, DATA_IN_MEMORY_SORTING_DUE_TO_NON_PARTITION_SORTING,
			"Each page of this sort reads all the rows that match. Sort by one "
			"indexed column, or by the clustering columns of one partition");
	vec_for_each(warning, &call->request.warnings)
		data_reply_warning(call, DATA_DATABASE_WARNING, *warning);
	call->request.warnings.count = 0;
	json_close(&call->status, ']');
}

static struct error *
begin(struct find *find)
{
	struct data_call *call = find->call;
	struct table_sort *sort = &find->sort;
	bool gives_vector = false;
	TRY(table_projection_read(call, &find->projection));
	TRY(read_filter(find));
	find->has_filter = find->filter.by_key.count + find->filter.others.count > 0;
	TRY(table_sort_read(call, &find->filter, sort));
	TRY(data_get_boolean(call->arena, call->options, "includeSimilarity",
			     &find->gives_similarity));
	TRY(data_get_boolean(call->arena, call->options, "includeSortVector", &gives_vector));
	find->gives_similarity &= sort->method == SORT_BY_VECTOR;
	for (uint32_t i = 0; sort->method == SORT_IN_MEMORY && i < primary_key_width(call->table);
	     i++)
		vec_push(call->arena, &sort->keys, {&call->table->columns[i]});

	table_projection_put_schema(call, &find->projection);
	if (gives_vector && sort->method == SORT_BY_VECTOR)
		row_member_put(&call->status, "sortVector", sort->keys.items->column->type,
			       sort->argument);
	return NULL;
}

struct error *
tables_find_one(struct data_call *call)
{
	struct find find = {call, .limit = 1};
	TRY(begin(&find));
	TRY(put_rows(&find, "document", 0, 1));
	if (find.given == 0)
		json_add_string(&call->data, "document", NULL);
	put_warnings(&find);
	return NULL;
}

static struct error *
resume(struct find *find, struct slice text)
{
	struct slice bytes;
	if (!base64_parse(find->call->arena, text, &bytes))
		return page_state_invalid(find->call->arena);
	struct reader in = reader_of(bytes);
	uint64_t given = reader_varint(&in);
	uint8_t stage = reader_u8(&in);
	if (reader_u8(&in))
		find->cursor = reader_bytes(&in, reader_left(&in));
	find->given = (int64_t)given;
	find->stage = stage;
	bool is_valid = reader_finished(&in) && given < INT64_MAX / 2 &&
			stage <= (find->sort.method == SORT_BY_INDEX ? STAGE_NULLS : STAGE_ROWS);
	return is_valid ? NULL : page_state_invalid(find->call->arena);
}

static void
put_page_state(const struct find *find)
{
	struct data_call *call = find->call;
	struct buffer state = buffer_in(call->arena), text = state;
	buffer_put_varint(&state, (uint64_t)find->given);
	buffer_put_u8(&state, find->stage);
	buffer_put_u8(&state, !slice_is_null(find->cursor));
	buffer_put(&state, find->cursor);
	base64_put(&text, buffer_slice(&state));
	bool has_more = find->stage != STAGE_END && find->given < find->limit;
	json_add_string(&call->data, "nextPageState", has_more ? buffer_string(&text) : NULL);
}

struct error *
tables_find(struct data_call *call)
{
	struct arena *arena = call->arena;
	struct find find = {call};
	const struct json *state = NULL;
	TRY(data_get_integer(arena, call->options, "limit", 0, INT32_MAX, &find.limit));
	TRY(data_get_integer(arena, call->options, "skip", 0, INT32_MAX, &find.skip));
	TRY(data_get(arena, call->options, "pageState", JSON_STRING, &state));
	TRY(begin(&find));
	bool resumes = state != NULL && state->text.len > 0;
	bool is_nearest = find.sort.method == SORT_BY_VECTOR;
	if (find.limit == 0)
		find.limit = is_nearest ? DATA_RANKED_LIMIT_MAX : INT64_MAX;
	if (resumes)
		TRY(resume(&find, state->text));

	/* Each page of these two begins its work anew. */
	bool has_long_pages = is_nearest || find.sort.method == SORT_IN_MEMORY;
	json_open(&call->data, "documents", '[');
	TRY(put_rows(&find, NULL, resumes ? 0 : find.skip,
		     has_long_pages ? BATCH_ROWS_MAX : DATA_PAGE_SIZE));
	json_close(&call->data, ']');
	put_page_state(&find);
	put_warnings(&find);
	return NULL;
}
