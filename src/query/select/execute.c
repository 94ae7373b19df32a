/* execute.c: one page of a SELECT: its limits, its groups and its rows in wire form. */
#include "query/expr/aggregation.h"
#include "query/select/scan.h"
#include "query/select/sorter.h"
#include "runtime/clock.h"
#include "types/ordered.h"
#include "types/value_json.h"

/* A page that takes this long to fill is sent as it is, so that a long scan does not time out. */
#define PAGE_TIME_NS (5 * SECOND)
/* A client that has only closed its sending side still gets its quick answers. */
#define ORPHAN_TIME_NS SECOND

struct page {
	const struct select *select;
	struct request *request;
	struct result *result;
	struct sorter *sorter; /* If set, rows go there first. */
	struct buffer rows;

	uint32_t limit;
	uint32_t per_partition_limit;
	uint32_t earlier_rows; /* On earlier pages, if there is a limit. */
	uint32_t room;	       /* For rows on this one. */
	bool is_paged;
	uint64_t started_ns;
};

static struct error *
bind_limit(const struct expr *term, const struct request *request, uint32_t *limit)
{
	struct slice value;
	TRY(expr_evaluate(term, &(struct expr_context){request->arena, request->values}, &value));
	if (value_is_unset(value))
		return NULL;
	if (slice_is_null(value))
		return error_invalid(request->arena, "Invalid null value of limit");
	if (value_as_integer(value) <= 0)
		return error_invalid(request->arena, "LIMIT must be strictly positive");
	*limit = (uint32_t)value_as_integer(value);
	return NULL;
}

struct error *
result_too_large(struct arena *arena)
{
	return error_invalid(
		arena,
		"The result is larger than %d MiB, the most that is sent at once. Set a "
		"page size or a LIMIT, or select less",
		UNPAGED_RESULT_BYTES_MAX >> 20);
}

/* Stops once @out is too large. */
static inline void
put_columns(const struct select *select, const struct slice *columns, struct buffer *out)
{
	const struct expr *const *output = select->outputs.items;
	for (size_t left = select->outputs.count; left > 0; left--, output++) {
		result_put_value(out, columns[(*output)->index]);
		if (unlikely(out->len > UNPAGED_RESULT_BYTES_MAX))
			return;
	}
}

static NOINLINE struct error *
put_selectors(const struct select *select, const struct expr_context *row, struct buffer *out)
{
	size_t start = out->len;
	if (select->json_keys != NULL)
		buffer_extend(out, sizeof(uint32_t));
	for (size_t i = 0; i < select->outputs.count; i++) {
		const struct expr *output = select->outputs.items[i];
		struct slice value;
		TRY(expr_evaluate(output, row, &value));
		if (value_is_unset(value))
			value = SLICE_EMPTY;
		if (select->json_keys == NULL) {
			result_put_value(out, value);
		} else {
			buffer_put(out, select->json_keys[i]);
			if (!value_put_json_within(out, output->type, value,
						   start + UNPAGED_RESULT_BYTES_MAX))
				return result_too_large(row->arena);
		}
		if (out->len - start > UNPAGED_RESULT_BYTES_MAX)
			return result_too_large(row->arena);
	}
	if (select->json_keys != NULL) {
		buffer_put_u8(out, '}');
		store_be32(out->data + start, (uint32_t)(out->len - start - sizeof(uint32_t)));
	}
	return NULL;
}

static NOINLINE struct error *
move_to_sorter(struct page *page, const struct expr_context *row)
{
	TRY(sorter_add(page->sorter, page->select, row, buffer_slice(&page->rows)));
	page->rows.len = 0;
	return page->sorter->bytes > UNPAGED_RESULT_BYTES_MAX ? result_too_large(row->arena) : NULL;
}

static inline struct error *
add_row(struct page *page, const struct expr_context *row)
{
	const struct select *select = page->select;
	if (select->copies_columns)
		put_columns(select, row->columns, &page->rows);
	else
		TRY(put_selectors(select, row, &page->rows));
	if (unlikely(page->rows.len > UNPAGED_RESULT_BYTES_MAX))
		return result_too_large(row->arena);
	if (unlikely(page->sorter != NULL))
		return move_to_sorter(page, row);
	page->result->row_count++;
	page->room--;
	return NULL;
}

static bool
is_full(const struct page *page)
{
	return page->room == 0 || (page->is_paged && page->rows.len > PAGE_BYTES);
}

static bool
is_late(const struct page *page)
{
	return page->is_paged && clock_monotonic_ns() - page->started_ns > PAGE_TIME_NS;
}

/* An aggregate or an unpaged filter has no other end than the table's. */
static struct error *
check_client(const struct page *page)
{
	const bool *has_left = page->request->client_has_left;
	if (has_left == NULL || !*has_left ||
	    clock_monotonic_ns() - page->started_ns < ORPHAN_TIME_NS)
		return NULL;
	return error_new(page->request->arena, ERROR_OVERLOADED,
			 "The query was given up because its connection is closing");
}

/* End the page. The next one goes on after @progress, unless the limit is reached. */
static void
suspend(struct page *page, const struct progress *progress)
{
	uint32_t rows = page->earlier_rows + page->result->row_count;
	if (rows < page->limit)
		page->result->paging_state =
			paging_state_encode(page->request->arena, page->select, progress,
					    page->limit == READ_NO_LIMIT ? 0 : rows);
}

/* A buffer that got there by doubling would copy each row twice more. */
static void
reserve_rows(struct page *page, const struct scan *scan)
{
	uint64_t bytes = page->sorter == NULL ? scan_bytes_ahead(scan, page->room) : 0;
	buffer_reserve(&page->rows, MIN(bytes, PAGE_BYTES));
}

static struct error *
fill_with_rows(struct page *page, struct scan *scan)
{
	for (;;) {
		enum scan_step step;
		TRY(scan_next(scan, page->room, &step));
		if (step == SCAN_END)
			return NULL;
		if (step == SCAN_ROW) {
			if (page->rows.capacity == 0)
				reserve_rows(page, scan);
			TRY(add_row(page, &scan->row));
			if (scan_is_at_last_row(scan))
				return NULL;
			if (++scan->progress.partition_results >= page->per_partition_limit)
				scan_skip_partition(scan);
		} else {
			TRY(check_client(page));
		}
		if (step == SCAN_ROW ? is_full(page) : is_late(page)) {
			suspend(page, &scan->progress);
			return NULL;
		}
	}
}

struct groups {
	struct aggregation *aggregation;
	bool is_open;
	struct buffer key; /* Of the latest group. */
	struct buffer next_key;
};

static struct error *
find_whether_group_starts(struct groups *groups, const struct scan *scan, bool fills_page,
			  bool *starts)
{
	const struct grouping *grouping = &scan->select->grouping;
	*starts = !groups->is_open;
	if (grouping->kind == GROUPING_ALL_ROWS)
		return NULL;

	const struct table *table = scan->select->table;
	const struct column *column = &table->columns[table->partition_key_count];
	struct slice position = scan->progress.cursor.position;
	struct reader in = reader_of(position);
	for (size_t i = 0; i < grouping->clustering_count; i++)
		ordered_skip(column[i].type, &in, column[i].descending);

	struct buffer key = groups->next_key;
	key.len = 0;
	buffer_put_sized(&key, scan->progress.cursor.partition);
	buffer_put(&key, slice_of(position.ptr, position.len - reader_left(&in)));
	/* The function may fail, so it is spared a row that is plainly for the next page. */
	bool is_past_page = fills_page && groups->is_open &&
			    !slice_starts_with(buffer_slice(&groups->key), buffer_slice(&key));
	if (grouping->function != NULL && !is_past_page) {
		struct slice value;
		TRY(expr_evaluate(grouping->function, &scan->row, &value));
		buffer_put(&key, value);
	}
	*starts |= !slice_equal(buffer_slice(&key), buffer_slice(&groups->key));
	groups->next_key = groups->key;
	groups->key = key;
	return NULL;
}

static struct error *
close_group(struct page *page, struct groups *groups, const struct expr_context *row)
{
	struct expr_context finished = aggregation_finish(groups->aggregation, row);
	groups->is_open = false;
	return add_row(page, &finished);
}

/* A page ends only between groups, so the paging state carries no half-made aggregate. */
static NOINLINE struct error *
fill_with_groups(struct page *page, struct scan *scan)
{
	struct arena *arena = page->request->arena;
	const struct select *select = page->select;
	bool is_one_group = select->grouping.kind == GROUPING_ALL_ROWS;
	struct groups groups = {aggregation_new(arena, &select->selectors), is_one_group,
				buffer_in(arena), buffer_in(arena)};
	bool only_counts = is_one_group && select->restrictions.filters.count == 0 &&
			   !select->searches && selectors_only_count_rows(&select->selectors);
	for (;;) {
		enum scan_step step;
		TRY(scan_next(scan, is_one_group ? READ_NO_LIMIT : page->room, &step));
		if (step == SCAN_END)
			return groups.is_open ? close_group(page, &groups, &scan->row) : NULL;
		if (step == SCAN_PAUSE) {
			TRY(check_client(page));
			if (groups.is_open || !is_late(page))
				continue;
			suspend(page, &scan->progress);
			return NULL;
		}

		bool starts;
		TRY(find_whether_group_starts(&groups, scan, page->room == 1, &starts));
		if (starts && groups.is_open) {
			TRY(close_group(page, &groups, &scan->row));
			if (is_full(page) || is_late(page)) {
				suspend(page, &scan->before);
				return NULL;
			}
		}
		if (starts && scan->progress.partition_results++ >= page->per_partition_limit) {
			scan_skip_partition(scan);
			continue;
		}
		groups.is_open = true;
		TRY(aggregation_add(groups.aggregation, &scan->row));
		if (only_counts)
			aggregation_add_count(groups.aggregation, scan_skip_chunk(scan));
	}
}

static void
warn_of_wide_aggregate(const struct restrictions *restrictions, struct request *request)
{
	bool has_key = restrictions->token != NULL;
	for (size_t i = 0; i < restrictions->table->partition_key_count; i++)
		has_key |= restrictions->by_column[i] != NULL;
	if (!has_key)
		vec_push(request->arena, &request->warnings,
			 "Aggregation query used without partition key");
	else if (restrictions->names_partitions && restrictions->partition_has_in)
		vec_push(request->arena, &request->warnings,
			 "Aggregation query used on multiple partition keys (IN restriction)");
}

static NOINLINE struct error *
cannot_page_sorted(struct arena *arena)
{
	return error_invalid(arena,
			     "Cannot page queries with both ORDER BY and a IN restriction on the "
			     "partition key; you must either remove the ORDER BY or the IN and "
			     "sort client side, or disable paging for this query");
}

static struct error *
fill(struct page *page, struct query_service *service, const struct progress *progress)
{
	const struct select *select = page->select;
	struct scan scan;
	struct error *error = scan_open(&scan, select, service, page->request, progress,
					page->per_partition_limit);
	scan.kept_bytes = page->sorter != NULL ? &page->sorter->bytes : &page->rows.len;
	if (error == NULL && page->sorter != NULL && page->is_paged &&
	    (!scan.reads_nothing || select->grouping.kind != GROUPING_NONE)) {
		error = cannot_page_sorted(page->request->arena);
	} else if (error == NULL && select->grouping.kind == GROUPING_NONE) {
		error = fill_with_rows(page, &scan);
	} else if (error == NULL) {
		warn_of_wide_aggregate(&select->restrictions, page->request);
		error = fill_with_groups(page, &scan);
	}
	if (unlikely(error != NULL))
		error = error_copy(page->request->arena, error);
	scan_close(&scan);
	return error;
}

/* Each partition is already in order, so none has more than the limit to give. */
static NOINLINE struct error *
fill_sorted(struct page *page, struct query_service *service)
{
	SCOPED(sorter_free) struct sorter sorter = {.limit = page->limit};
	page->sorter = &sorter;
	page->room = READ_NO_LIMIT;
	page->per_partition_limit = MIN(page->per_partition_limit, page->limit);
	struct error *error = fill(page, service, &(struct progress){0});
	page->sorter = NULL;
	if (error == NULL)
		page->result->row_count = sorter_finish(&sorter, &page->rows);
	return error;
}

static struct error *
fill_in_order(struct page *page, struct query_service *service)
{
	struct request *request = page->request;
	struct progress progress = {0};
	if (page->is_paged && request->paging_state.len > 0) {
		TRY(paging_state_decode(request->arena, page->select, request->paging_state,
					&progress, &page->earlier_rows));
		if (page->earlier_rows >= page->limit)
			return NULL;
	}
	page->room = page->limit - page->earlier_rows;
	if (page->is_paged)
		page->room = MIN(page->room, (uint32_t)request->page_size);
	return fill(page, service, &progress);
}

struct error *
select_execute(const struct statement *statement, struct query_service *service,
	       struct request *request, struct result *result)
{
	const struct select *select = container_of(statement, struct select, statement);
	struct page page = {
		.select = select,
		.request = request,
		.result = result,
		.rows = buffer_in(request->arena),
		.limit = READ_NO_LIMIT,
		.per_partition_limit = select->distinct ? 1 : READ_NO_LIMIT,
		.is_paged = request->page_size > 0,
		.started_ns = clock_monotonic_ns(),
	};
	if (select->limit != NULL)
		TRY(bind_limit(select->limit, request, &page.limit));
	if (select->per_partition_limit != NULL)
		TRY(bind_limit(select->per_partition_limit, request, &page.per_partition_limit));
	if (select->previews.count > 0)
		TRY(previews_run(&select->previews,
				 &(struct expr_context){request->arena, request->values}));

	result->kind = RESULT_ROWS;
	result->columns = statement->result_columns;
	TRY(select->sort_columns.count > 0 ? fill_sorted(&page, service)
					   : fill_in_order(&page, service));
	result->rows = buffer_slice(&page.rows);
	return NULL;
}
