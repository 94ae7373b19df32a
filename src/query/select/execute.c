/* execute.c: a SELECT's limits, where its page begins, and the way in which that is filled. */
#include "query/select/page.h"
#include "runtime/clock.h"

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
		error = page_fill_with_rows(page, &scan);
	} else if (error == NULL) {
		warn_of_wide_aggregate(&select->restrictions, page->request);
		error = page_fill_with_groups(page, &scan);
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
