#include "query/select/scan.h"

#include "query/restrictions/clustering.h"
#include "query/select/read_ahead.h"
#include "query/select/scan_chunk.h"
#include "query/select/search_scan.h"
#include "types/collection_search.h"

enum {
	ROW_ARENA_BYTES = 4 << 10, /* What earlier rows may leave there before it is reset. */
	FIRST_ROWS_AHEAD = 128,
};

void
scan_close(struct scan *scan)
{
	scan_give_up_place(scan);
	if (scan->ahead != NULL)
		read_ahead_free(scan->ahead);
	if (scan->memory == NULL)
		return;
	arena_free(&scan->memory->chunk);
	arena_free(&scan->memory->row);
}

static void
drop_first_partition(struct scan *scan)
{
	scan->partitions.items++;
	scan->ended = --scan->partitions.count == 0;
}

static struct error *
open_named_partitions(struct scan *scan)
{
	struct request *request = scan->request;
	TRY(restrictions_bind_partitions(&scan->select->restrictions, &scan->row,
					 &scan->partitions));
	scan->ended = scan->partitions.count == 0;
	bool is_serial = consistency_is_serial(request->consistency);
	/* As in Cassandra, pages and aggregates take each partition in a serial read of its own. */
	if (scan->partitions.count > 1 && is_serial && request->page_size <= 0 &&
	    scan->select->grouping.kind == GROUPING_NONE)
		return error_invalid(request->arena, "SERIAL/LOCAL_SERIAL consistency may only be "
						     "requested for one partition at a time");

	const struct read_cursor *cursor = &scan->progress.cursor;
	if (scan->partitions.count > 1 && !is_serial) {
		scan->ahead = arena_new(request->arena, struct read_ahead);
		scan->ahead->follows_page = !slice_is_null(cursor->partition);
	}
	if (slice_is_null(cursor->partition))
		return NULL;
	while (!scan->ended && !slice_equal(scan->partitions.items[0], cursor->partition))
		drop_first_partition(scan);
	if (scan->ended)
		return paging_state_error(request->arena);
	if (cursor_ends_partition(cursor))
		drop_first_partition(scan);
	return NULL;
}

static struct error *
open_key_range(struct scan *scan)
{
	struct key_range *keys = &scan->command.keys;
	TRY(restrictions_bind_key_range(&scan->select->restrictions, &scan->row, keys,
					&scan->ended));
	struct slice reached = scan->progress.cursor.partition;
	if (slice_compare(reached, keys->start) < 0)
		scan->progress = (struct progress){0};
	else if (!slice_is_null(keys->end) && slice_compare(reached, keys->end) >= 0)
		scan->ended = true;
	return NULL;
}

/* Whether Cassandra reads the static row when the clustering restrictions match nothing. */
static bool
would_read_statics(const struct select *select)
{
	const struct column_demand *demand = &select->demand;
	if (!restrictions_name_rows(&select->restrictions))
		return !select->restrictions.names_partitions && demand->statics.count > 0;
	return demand->statics.count > 0 ||
	       (select->table->static_count > 0 && demand->regulars.count == 0);
}

/* As in Cassandra, a bad value on one side may pass if the other side matches nothing. */
static struct error *
open_keys_and_ranges(struct scan *scan)
{
	const struct restrictions *restrictions = &scan->select->restrictions;
	bool is_named = restrictions->names_partitions;
	struct error *error = is_named ? open_named_partitions(scan) : open_key_range(scan);
	scan->reads_nothing = error == NULL && is_named && scan->ended;
	struct position_ranges ranges = {0};
	if (!scan->reads_nothing)
		TRY(restrictions_bind_ranges(restrictions, &scan->row, &ranges));
	scan->command.ranges = ranges.items;
	scan->command.range_count = ranges.count;
	if (ranges.count > 0)
		return error;
	scan->ended = true;
	scan->reads_nothing |= !would_read_statics(scan->select);
	bool may_pass = !is_named || (error != NULL && strcmp(error->message, KEY_IS_EMPTY) == 0);
	return scan->reads_nothing && may_pass ? NULL : error;
}

struct error *
scan_open(struct scan *scan, const struct select *select, struct query_service *service,
	  struct request *request, const struct progress *progress, uint32_t per_partition_limit)
{
	const struct restrictions *restrictions = &select->restrictions;
	scan->decoded = decoded_row_new(request->arena, &select->demand);
	scan->row =
		(struct expr_context){request->arena,	   request->values, scan->decoded.values,
				      scan->decoded.cells, request->now,    .may_yield = true};
	if (unlikely(select->selectors.key_selections > SEARCHES_BEFORE_INDEX))
		scan->row.searches = arena_array(request->arena, struct collection_search,
						 select->table->column_count);
	scan->progress = *progress;
	scan->select = select;
	scan->service = service;
	scan->request = request;
	scan->command = select->command;
	scan->command.now = request->now;
	scan->partitions.count = 0;
	scan->filter.partition_tests.count = scan->filter.row_tests.count = 0;
	scan->drops_rows =
		restrictions->filters.count > 0 || select->grouping.kind != GROUPING_NONE;
	scan->rows_ahead = FIRST_ROWS_AHEAD;
	scan->has_chunk = scan->has_had_row = scan->has_place = false;
	scan->chunk_arena = NULL;
	scan->memory = NULL;
	scan->ahead = NULL;
	scan->search = NULL;
	if (unlikely(select->searches))
		return search_scan_open(scan);

	if (restrictions->filters.count > 0)
		TRY(filter_bind(restrictions, &scan->row, &scan->filter));
	if (scan->filter.row_tests.count == 0 && select->grouping.kind == GROUPING_NONE)
		scan->command.partition_row_limit =
			MIN(scan->command.partition_row_limit, per_partition_limit);
	return open_keys_and_ranges(scan);
}

static struct slice
keep(struct buffer *buffer, struct slice bytes)
{
	if (slice_is_null(bytes))
		return bytes;
	buffer_set(buffer, bytes);
	return buffer_slice(buffer);
}

/* Move the cursor to where the read stopped, unless that is within a partition that was skipped. */
static void
follow_read(struct scan *scan)
{
	struct progress *progress = &scan->progress;
	struct read_cursor last = scan->chunk.last;
	if (unlikely(scan->select->ordering.kind != ORDER_BY_KEY))
		*progress = (struct progress){
			.order = keep(&scan->search->last_order, scan->search->next_order)};
	if (!slice_equal(last.partition, progress->cursor.partition))
		progress->partition_results = 0;
	else if (cursor_ends_partition(&progress->cursor))
		last.position = SLICE_NULL;

	/* The read may have handed back the bytes that it was given, so they are copied twice. */
	struct scan_memory *memory = scan_memory(scan);
	last.partition = arena_copy(scan->chunk_arena, last.partition);
	last.position = arena_copy(scan->chunk_arena, last.position);
	progress->cursor = (struct read_cursor){keep(&memory->partition, last.partition),
						keep(&memory->position, last.position), last.rows};
}

static NOINLINE void
finish_chunk(struct scan *scan)
{
	scan->has_chunk = false;
	if (scan->chunk.more)
		follow_read(scan);
	if (scan->partitions.count == 0) {
		scan->ended = !scan->chunk.more;
	} else if (!scan->chunk.more || cursor_ends_partition(&scan->progress.cursor)) {
		scan->progress = (struct progress){{scan->partitions.items[0]}};
		drop_first_partition(scan);
	}
}

/* Give the partition's first row in @first, which is zeroed if the static row stands alone. */
static struct error *
enter_partition(struct scan *scan, struct fragment *first, bool *admitted)
{
	struct slice partition = scan->image.partition, static_body = SLICE_EMPTY;
	bool has_row = image_next_fragment(&scan->image, first);
	if (has_row && position_kind(first->position) == POSITION_STATIC) {
		static_body = first->body;
		has_row = image_next_fragment(&scan->image, first);
	}
	if (!has_row)
		*first = (struct fragment){0};
	if (key_compare(partition, scan->progress.cursor.partition) != 0)
		scan->progress = (struct progress){{partition}};

	const struct select *select = scan->select;
	if (unlikely(select->ordering.kind != ORDER_BY_KEY))
		scan->progress.order = reader_sized(&scan->search->orders);
	if (select->demand.partition_key || select->demand.statics.count > 0)
		TRY(decode_partition(scan->chunk_arena, &select->demand,
				     select->restrictions.partitioner, partition, static_body,
				     &scan->decoded));
	const struct filter *filter = &scan->filter;
	*admitted = filter->partition_tests.count == 0 ||
		    filter_tests_pass(filter->partition_tests.items, filter->partition_tests.count,
				      scan->chunk_arena, scan->decoded.values);
	if (!*admitted)
		scan_skip_partition(scan);
	return NULL;
}

static struct error *
enter_row(struct scan *scan, struct fragment fragment, bool *admitted)
{
	scan->progress.cursor.position = fragment.position;
	scan->progress.cursor.rows++;
	if (scan->has_had_row) {
		scan->row.arena = &scan_memory(scan)->row;
		if (scan->row.arena->bytes_held > ROW_ARENA_BYTES)
			arena_reset(scan->row.arena);
	}
	scan->has_had_row = true;
	if (unlikely(scan->row.searches != NULL))
		memset(scan->row.searches, 0,
		       scan->select->table->column_count * sizeof(*scan->row.searches));
	TRY(decode_row(scan->row.arena, &scan->select->demand, fragment, &scan->decoded));
	const struct filter *filter = &scan->filter;
	*admitted = filter->row_tests.count == 0 ||
		    filter_tests_pass(filter->row_tests.items, filter->row_tests.count,
				      scan->row.arena, scan->decoded.values);
	return NULL;
}

struct error *
scan_next(struct scan *scan, uint32_t wanted, enum scan_step *step)
{
	*step = SCAN_END;
	if (!scan->has_chunk) {
		if (scan->ended)
			return NULL;
		TRY(scan_read_chunk(scan, wanted));
	}
	for (bool admitted = false; !admitted;) {
		struct fragment fragment;
		if (scan->select->grouping.kind == GROUPING_BY_KEY)
			scan->before = scan->progress;
		if (cursor_ends_partition(&scan->progress.cursor) ||
		    !image_next_fragment(&scan->image, &fragment)) {
			if (!image_next_partition(&scan->image)) {
				finish_chunk(scan);
				*step = scan->ended ? SCAN_END : SCAN_PAUSE;
				return NULL;
			}
			TRY(enter_partition(scan, &fragment, &admitted));
			if (!admitted)
				continue;
		}
		TRY(enter_row(scan, fragment, &admitted));
	}
	*step = SCAN_ROW;
	return NULL;
}

uint64_t
scan_bytes_ahead(const struct scan *scan, uint32_t wanted)
{
	const struct read_result *chunk = &scan->chunk;
	if (scan->drops_rows)
		return 0;
	if (!chunk->more || chunk->rows == 0)
		return chunk->image.len;
	return (chunk->image.len / chunk->rows + 1) * wanted;
}

bool
scan_is_at_last_row(const struct scan *scan)
{
	size_t end_mark = scan->image.in_partition;
	return !scan->chunk.more && scan->partitions.count <= 1 &&
	       reader_left(&scan->image.in) == end_mark;
}
