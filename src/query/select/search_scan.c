/* A progress's order is sized(BM25's argument), so that all pages agree, and then the term. */
#include "query/select/search_scan.h"

#include "coordinator/search.h"
#include "query/restrictions/clustering.h"
#include "query/restrictions/indexed.h"
#include "query/select/index_order.h"

/* What a search for a few rows takes, which is then one allocation. */
#define FIRST_CHUNK_BYTES (16 * KIB)

static struct error *
bind_keys(struct scan *scan, struct search *search)
{
	const struct restrictions *restrictions = &scan->select->restrictions;
	struct arena *arena = scan->request->arena;
	if (!restrictions->names_partitions) {
		struct key_range *keys = arena_new(arena, struct key_range);
		search->keys = keys;
		search->key_count = 1;
		return restrictions_bind_key_range(restrictions, &scan->row, keys, &scan->ended);
	}
	struct partitions named;
	TRY(restrictions_bind_partitions(restrictions, &scan->row, &named));
	search_name_partitions(arena, search, named.items, named.count);
	scan->ended = named.count == 0;
	return NULL;
}

static bool
is_weighed(const struct search *search)
{
	return search->ordering.kind == ORDER_BY_BM25;
}

struct error *
search_scan_open(struct scan *scan)
{
	const struct select *select = scan->select;
	const struct restrictions *restrictions = &select->restrictions;
	struct arena *arena = scan->request->arena;
	scan->search = arena_new(arena, struct search_scan);
	scan->search->last_order = buffer_in(arena);
	scan->drops_rows = select->grouping.kind != GROUPING_NONE;
	struct search *search = &scan->search->search;
	*search = (struct search){select->table, restrictions->partitioner, scan->command,
				  .may_scan = select->allows_filtering};
	search->read.keys = KEY_RANGE_ALL;
	TRY(restrictions_bind_predicate(restrictions, &scan->row, &search->predicate));
	TRY(select_bind_index_order(select, &scan->row, &search->ordering));
	TRY(bind_keys(scan, search));
	struct position_ranges ranges;
	TRY(restrictions_bind_ranges(restrictions, &scan->row, &ranges));
	search->read.ranges = ranges.items;
	search->read.range_count = ranges.count;
	search->read.row_limit = 1;
	scan->ended |= ranges.count == 0;

	if (is_weighed(search) && scan->progress.order.len > 0) {
		struct reader in = reader_of(scan->progress.order);
		search->ordering.argument = reader_sized(&in);
	} else if (is_weighed(search) && !scan->ended) {
		TRY(coordinator_weigh_search(scan->service->coordinator, arena, search));
	}
	return NULL;
}

static struct slice
place_of_progress(struct arena *arena, const struct search *search, const struct progress *progress)
{
	const struct read_cursor *cursor = &progress->cursor;
	if (slice_is_null(cursor->partition))
		return SLICE_NULL;
	struct reader order = reader_of(progress->order);
	reader_sized(&order);
	struct buffer place = buffer_in(arena);
	return place_set(&place, reader_bytes(&order, reader_left(&order)), cursor->partition,
			 cursor->position.len ? cursor->position : search_partition_end(search));
}

static void
put_order(struct buffer *out, const struct search *search, struct slice term)
{
	buffer_put_sized(out, is_weighed(search) ? search->ordering.argument : SLICE_EMPTY);
	buffer_put(out, term);
}

static struct slice
image_of_hits(struct search_scan *self, struct arena *arena, struct slice hits)
{
	bool is_ordered = self->search.ordering.kind != ORDER_BY_KEY;
	struct buffer image = buffer_in(arena), orders = image, order = image, partition = image;
	buffer_reserve(&image, hits.len + 2);
	struct slice previous = SLICE_NULL;
	struct reader in = reader_of(hits);
	for (struct hit hit; hit_read(&in, &hit);) {
		struct entry entry = entry_parse(hit.place);
		struct slice position = row_key_split(entry.row, &partition);
		struct slice escaped = slice_of(entry.row.ptr, entry.row.len - position.len);
		if (is_ordered || !slice_equal(escaped, previous)) {
			if (image.len > 0)
				image_end_partition(&image);
			image_begin_partition(&image, buffer_slice(&partition), NO_TOMBSTONE);
			if (hit.static_body.len > 0)
				image_add_fragment(&image, (struct fragment){POSITION_OF_STATIC_ROW,
									     hit.static_body});
		}
		previous = escaped;
		if (!row_key_is_wide(position))
			image_add_fragment(&image, (struct fragment){position, hit.body});
		if (is_ordered) {
			order.len = 0;
			put_order(&order, &self->search, entry.term);
			buffer_put_sized(&orders, buffer_slice(&order));
		}
	}
	if (image.len > 0)
		image_end_partition(&image);
	self->orders = reader_of(buffer_slice(&orders));
	return buffer_slice(&image);
}

struct error *
search_scan_read(struct scan *scan)
{
	struct search_scan *self = scan->search;
	struct search *search = &self->search;
	struct arena *arena = scan->chunk_arena;
	arena_grow(arena, FIRST_CHUNK_BYTES);
	search->read.row_limit = scan->command.row_limit;
	search->read.byte_limit = scan->command.byte_limit;
	search->after = place_of_progress(arena, search, &scan->progress);
	struct search_result result;
	TRY(coordinator_search(scan->service->coordinator, arena, search,
			       scan->request->consistency, &result));
	scan->chunk = (struct read_result){image_of_hits(self, arena, result.hits), result.count,
					   !slice_is_null(result.last)};
	if (!scan->chunk.more)
		return NULL;

	struct entry last = entry_parse(result.last);
	struct buffer partition = buffer_in(arena), order = buffer_in(arena);
	struct slice position = row_key_split(last.row, &partition);
	bool is_done =
		row_key_is_wide(position) || slice_equal(position, search_partition_end(search));
	scan->chunk.last =
		(struct read_cursor){buffer_slice(&partition), is_done ? SLICE_NULL : position};
	put_order(&order, search, last.term);
	self->next_order = buffer_slice(&order);
	return NULL;
}
