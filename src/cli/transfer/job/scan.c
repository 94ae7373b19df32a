#include "cli/transfer/job/scan.h"

#include "types/value.h"

#define PAGE_BYTES MIB

enum {
	SPLITS_WANTED = 64,
	FIRST_PAGE_ROWS = 16,
	PAGE_ROWS_MAX = 5000,
};

/** The tokens after one and up to another, which have the same replicas. */
struct split {
	struct slice after; /* Null in the first. */
	struct slice last;  /* Null in the last. */
	struct buffer paging_state;
	bool is_done;
};

/** A lane's place. */
struct cursor {
	struct scan *scan;
	struct split *split; /* NULL when there is no more to do. */
	const struct reply *page;
	struct slice output;
	bool has_failed;
};

/* Only Murmur3's tokens are cut finer than the ring's. */
static void
add_splits(struct scan *scan, struct arena *arena, struct slice after, struct slice last)
{
	if (scan->shape->placement->ring->partitioner == PARTITIONER_MURMUR3) {
		const uint64_t step = UINT64_MAX / SPLITS_WANTED;
		uint64_t end = slice_is_null(last) ? UINT64_MAX : key_prefix(last);
		for (uint64_t at = key_prefix(after); end - at > step + step / 2;) {
			at += step;
			struct slice cut = value_of_bigint(arena, (int64_t)at);
			vec_push(arena, &scan->splits, (struct split){after, cut});
			after = cut;
		}
	}
	vec_push(arena, &scan->splits, (struct split){after, last});
}

static void
split_ring(struct scan *scan, struct arena *arena)
{
	const struct ring *ring = scan->shape->placement->ring;
	struct slice after = SLICE_NULL;
	for (size_t i = 0; i < ring->token_count; i++) {
		/* As an upper bound, Cassandra takes the least token for the greatest. */
		if (ring->tokens[i].prefix == 0)
			continue;
		add_splits(scan, arena, after, ring->tokens[i].token);
		after = ring->tokens[i].token;
	}
	add_splits(scan, arena, after, SLICE_NULL);
}

void
scan_put_state(const struct scan *scan, struct buffer *out)
{
	buffer_put_varint(out, scan->meter.rows);
	buffer_put_varint(out, scan->splits.count);
	vec_for_each(split, &scan->splits) {
		buffer_put_sized(out, split->last);
		buffer_put_sized(out, buffer_slice(&split->paging_state));
		buffer_put_u8(out, split->is_done);
	}
}

static void
read_state(struct scan *scan, struct arena *arena, struct reader *state)
{
	scan->meter.rows = reader_varint(state);
	struct slice after = SLICE_NULL;
	for (size_t left = reader_count(state); left > 0; left--) {
		struct slice last = reader_sized(state);
		struct split split = {after, left > 1 ? last : SLICE_NULL};
		buffer_set(&split.paging_state, reader_sized(state));
		split.is_done = reader_u8(state);
		scan->splits_done += split.is_done;
		vec_push(arena, &scan->splits, split);
		after = last;
	}
}

static struct error *
commit_page(struct cursor *cursor, struct arena *arena)
{
	struct scan *scan = cursor->scan;
	if (scan->commit != NULL)
		TRY(scan->commit(scan, arena, cursor->output));
	buffer_set(&cursor->split->paging_state, cursor->page->paging_state);
	cursor->split->is_done = slice_is_null(cursor->page->paging_state);
	scan->splits_done += cursor->split->is_done;
	scan->meter.rows += cursor->page->row_count;
	scan->meter.fraction = (double)scan->splits_done / (double)scan->splits.count;
	return scan->settled != NULL ? scan->settled(scan, arena, false) : NULL;
}

/* On core 0: record the lane's page, if it has one, and tell it where to go on. */
static struct error *
advance(void *arg, struct arena *arena)
{
	struct cursor *cursor = arg;
	struct scan *scan = cursor->scan;
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&scan->committing);
	struct error *error = NULL;
	if (cursor->split != NULL && !cursor->has_failed && !scan->has_failed)
		error = commit_page(cursor, arena);
	scan->has_failed |= cursor->has_failed || error != NULL;
	if (scan->has_failed || (cursor->split != NULL && cursor->split->is_done))
		cursor->split = NULL;
	while (cursor->split == NULL && !scan->has_failed &&
	       scan->next_split < scan->splits.count) {
		struct split *split = &scan->splits.items[scan->next_split++];
		cursor->split = split->is_done ? NULL : split;
	}
	return error;
}

static struct slice
least_token_value(enum partitioner partitioner, struct arena *arena)
{
	if (partitioner == PARTITIONER_MURMUR3)
		return value_of_bigint(arena, INT64_MIN);
	return partitioner == PARTITIONER_RANDOM ? SLICE_LITERAL("\xff") : SLICE_EMPTY;
}

static struct error *
read_page(struct cursor *cursor, struct lane *lane, struct arena *arena, int32_t page_rows)
{
	struct scan *scan = cursor->scan;
	const struct split *split = cursor->split;
	const struct placement *placement = scan->shape->placement;
	enum partitioner partitioner = placement->ring->partitioner;
	bool is_bounded = !slice_is_null(split->last);
	struct slice bounds[] = {
		slice_is_null(split->after) ? least_token_value(partitioner, arena)
					    : token_to_value(partitioner, arena, split->after),
		is_bounded ? token_to_value(partitioner, arena, split->last) : SLICE_NULL,
	};
	struct call *call = arena_new(arena, struct call);
	call->request = (struct client_request){
		.statement = is_bounded ? &scan->bounded : &scan->unbounded,
		.values = bounds,
		.value_count = 1 + is_bounded,
		.skip_metadata = true,
		.page_size = page_rows,
		.paging_state = split->paging_state.len > 0 ? buffer_slice(&split->paging_state)
							    : SLICE_NULL,
	};
	call->replicas = placement_replicas(placement, is_bounded ? split->last : SLICE_EMPTY);
	TRY(session_run(&lane->sessions[scan->side], arena, call, 1));
	cursor->page = &call->reply;
	struct rows page = {.count = call->reply.row_count};
	struct buffer output = buffer_in(arena);
	if (scan->consume != NULL && page.count > 0) {
		TRY(reply_values(arena, &call->reply, scan->bounded.column_count, &page.values));
		TRY(scan->consume(scan, lane, arena, page, &output));
	}
	cursor->output = buffer_slice(&output);
	return NULL;
}

/* Cassandra counts a page in rows, however large they are. */
static int32_t
next_page_rows(const struct reply *page, int32_t asked)
{
	if (page->row_count == 0)
		return asked;
	size_t fitting = PAGE_BYTES / (page->rows.len / page->row_count) + 1;
	return (int32_t)MIN(fitting, MIN((size_t)asked * 8, (size_t)PAGE_ROWS_MAX));
}

static struct error *
scan_in_lane(struct lane *lane, struct arena *arena, void *scan)
{
	struct cursor cursor = {scan};
	TRY(on_core_0(arena, advance, &cursor));
	for (int32_t page_rows = FIRST_PAGE_ROWS; cursor.split != NULL;) {
		arena_reset(arena);
		struct error *error = read_page(&cursor, lane, arena, page_rows);
		cursor.has_failed = error != NULL;
		TRY(on_core_0(arena, advance, &cursor));
		TRY(error);
		page_rows = next_page_rows(cursor.page, page_rows);
	}
	return NULL;
}

struct error *
scan_run(struct scan *scan, struct crew *crew, struct arena *arena, const char *label,
	 struct reader *state)
{
	const struct shape *shape = scan->shape;
	struct session *session = &crew->lanes->sessions[scan->side];
	const char *key = shape_names(shape, arena, shape->partition_count);
	const char *select = arena_printf(arena, "SELECT %s FROM %s WHERE token(%s) > ?",
					  scan->selectors, shape->name, key);
	TRY(session_prepare(session, arena, select, &scan->unbounded));
	TRY(session_prepare(session, arena,
			    arena_printf(arena, "%s AND token(%s) <= ?", select, key),
			    &scan->bounded));
	if (state != NULL)
		read_state(scan, arena, state);
	else
		split_ring(scan, arena);

	scan->meter.label = label;
	scan->meter.fraction = (double)scan->splits_done / (double)scan->splits.count;
	meter_start(&scan->meter);
	struct error *error = crew_run(crew, arena, scan_in_lane, scan);
	scan->seconds = meter_stop(&scan->meter);
	if (error != NULL && scan->settled != NULL)
		error = scan->settled(scan, arena, true) ?: error;
	vec_for_each(split, &scan->splits)
		buffer_free(&split->paging_state);
	return error;
}
