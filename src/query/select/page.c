#include "query/select/page.h"

#include "runtime/clock.h"
#include "types/value_json.h"

/* A page that takes this long to fill is sent as it is, so that a long scan does not time out. */
#define PAGE_TIME_NS (5 * SECOND)
/* A client that has only closed its sending side still gets its quick answers. */
#define ORPHAN_TIME_NS SECOND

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

struct error *
page_add_row(struct page *page, const struct expr_context *row)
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

bool
page_is_full(const struct page *page)
{
	return page->room == 0 || (page->is_paged && page->rows.len > PAGE_BYTES);
}

bool
page_is_late(const struct page *page)
{
	return page->is_paged && clock_monotonic_ns() - page->started_ns > PAGE_TIME_NS;
}

struct error *
page_check_client(const struct page *page)
{
	const bool *has_left = page->request->client_has_left;
	if (has_left == NULL || !*has_left ||
	    clock_monotonic_ns() - page->started_ns < ORPHAN_TIME_NS)
		return NULL;
	return error_new(page->request->arena, ERROR_OVERLOADED,
			 "The query was given up because its connection is closing");
}

void
page_suspend(struct page *page, const struct progress *progress)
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

struct error *
page_fill_with_rows(struct page *page, struct scan *scan)
{
	for (;;) {
		enum scan_step step;
		TRY(scan_next(scan, page->room, &step));
		if (step == SCAN_END)
			return NULL;
		if (step == SCAN_ROW) {
			if (page->rows.capacity == 0)
				reserve_rows(page, scan);
			TRY(page_add_row(page, &scan->row));
			if (scan_is_at_last_row(scan))
				return NULL;
			if (++scan->progress.partition_results >= page->per_partition_limit)
				scan_skip_partition(scan);
		} else {
			TRY(page_check_client(page));
		}
		if (step == SCAN_ROW ? page_is_full(page) : page_is_late(page)) {
			page_suspend(page, &scan->progress);
			return NULL;
		}
	}
}
