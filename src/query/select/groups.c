/* groups.c: filling a page with aggregates, of all rows or by GROUP BY. */
#include "query/expr/aggregation.h"
#include "query/select/page.h"
#include "types/ordered.h"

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
	return page_add_row(page, &finished);
}

struct error *
page_fill_with_groups(struct page *page, struct scan *scan)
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
			TRY(page_check_client(page));
			if (groups.is_open || !page_is_late(page))
				continue;
			page_suspend(page, &scan->progress);
			return NULL;
		}

		bool starts;
		TRY(find_whether_group_starts(&groups, scan, page->room == 1, &starts));
		if (starts && groups.is_open) {
			TRY(close_group(page, &groups, &scan->row));
			if (page_is_full(page) || page_is_late(page)) {
				page_suspend(page, &scan->before);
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
