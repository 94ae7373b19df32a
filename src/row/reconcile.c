#include "row/reconcile.h"

#include "row/row_format.h"

void
row_scratch_free(struct row_scratch *scratch)
{
	if (scratch->body.arena == NULL)
		vec_free(&scratch->cells);
	buffer_free(&scratch->body);
	buffer_free(&scratch->spare);
	buffer_free(&scratch->counters);
}

/* Read the next cell of @row onto the end of the scratch cells, without counting it. */
static struct cell *
read_cell(struct row_scratch *scratch, struct row_reader *row)
{
	if (reader_left(&row->in) == 0)
		return NULL;
	if (scratch->cells.count == scratch->cells.capacity)
		scratch->cells.items = vec_grow(scratch->body.arena, scratch->cells.items,
						&scratch->cells.capacity, sizeof(struct cell));
	struct cell *cell = &scratch->cells.items[scratch->cells.count];
	return row_reader_next(row, cell) ? cell : NULL;
}

/* The cells may point into the last result, so the two buffers take turns. */
static struct slice
encode_result(struct row_scratch *scratch, const struct row_header *header)
{
	struct buffer out = scratch->spare;
	out.len = 0;
	row_encode(&out, header, scratch->cells.items, scratch->cells.count);
	scratch->spare = scratch->body;
	scratch->body = out;
	return buffer_slice(&out);
}

/*
 * Ties go to whatever ends sooner for the reader: a deletion, then what expires. An expired value
 * keeps its place in this order as a tombstone, so merges agree before and after it shrinks.
 */
static bool
cell_wins(const struct cell *a, const struct cell *b)
{
	if (a->timestamp != b->timestamp)
		return a->timestamp > b->timestamp;
	int rank_a = a->ttl ? 1 : a->kind == CELL_VALUE ? 0 : 2;
	int rank_b = b->ttl ? 1 : b->kind == CELL_VALUE ? 0 : 2;
	if (rank_a != rank_b)
		return rank_a > rank_b;
	if (a->time != b->time)
		return a->time > b->time;
	if (a->ttl != b->ttl)
		return a->ttl < b->ttl;
	if (a->kind != b->kind)
		return a->kind > b->kind;
	return slice_compare(a->value, b->value) > 0;
}

static bool
liveness_wins(struct liveness a, struct liveness b)
{
	if (a.timestamp != b.timestamp)
		return a.timestamp > b.timestamp;
	return a.expires_at != b.expires_at ? a.expires_at > b.expires_at : a.ttl < b.ttl;
}

static void
merge_counter(struct buffer *room, struct cell *into, const struct cell *other)
{
	struct counter_share a = counter_share_decode(into->value);
	struct counter_share b = counter_share_decode(other->value);
	if (b.clock > a.clock) {
		a.clock = b.clock;
		a.total = b.total;
	}
	if (b.baseline_clock > a.baseline_clock) {
		a.baseline_clock = b.baseline_clock;
		a.baseline_total = b.baseline_total;
	}
	uint8_t *at = room->data + room->len;
	into->value = slice_of(at, (size_t)(counter_share_store(at, a) - at));
	into->timestamp = MAX(into->timestamp, other->timestamp);
	room->len += into->value.len;
}

static size_t
keep_winners(struct row_scratch *scratch, struct cell *cells, size_t count)
{
	size_t kept = MIN(count, 1);
	scratch->counters.len = 0;
	for (size_t i = 1; i < count; i++) {
		struct cell *last = &cells[kept - 1];
		if (cell_compare(last, &cells[i]) != 0) {
			cells[kept++] = cells[i];
		} else if (last->kind == CELL_COUNTER && cells[i].kind == CELL_COUNTER) {
			/* Room for all at once, as cells point into it. */
			if (scratch->counters.len == 0)
				buffer_reserve(&scratch->counters, count * COUNTER_SHARE_MAX_BYTES);
			merge_counter(&scratch->counters, last, &cells[i]);
		} else if (cell_wins(&cells[i], last)) {
			*last = cells[i];
		}
	}
	return kept;
}

size_t
row_settle(struct row_scratch *scratch, struct row_header *header, struct cell *cells, size_t count)
{
	int64_t row_deleted = header->deletion.timestamp;
	if (header->view_deletion.timestamp <= row_deleted ||
	    header->view_deletion.timestamp < header->liveness.timestamp)
		header->view_deletion = NO_TOMBSTONE;
	if (header->liveness.timestamp <= row_deleted)
		header->liveness = ROW_HEADER_EMPTY.liveness;

	count = keep_winners(scratch, cells, count);
	size_t kept = 0;
	int64_t deleted = row_deleted;
	for (size_t i = 0; i < count; i++) {
		if (kept > 0 && cells[i].column != cells[kept - 1].column)
			deleted = row_deleted;
		if (cells[i].timestamp <= deleted)
			continue;
		if (cells[i].kind == CELL_COLUMN_TOMBSTONE)
			deleted = cells[i].timestamp;
		if (kept++ != i)
			cells[kept - 1] = cells[i];
	}
	return kept;
}

void
row_header_merge(struct row_header *into, const struct row_header *other)
{
	if (liveness_wins(other->liveness, into->liveness))
		into->liveness = other->liveness;
	into->deletion = tombstone_max(into->deletion, other->deletion);
	into->view_deletion = tombstone_max(into->view_deletion, other->view_deletion);
	if (slice_compare(other->original_key, into->original_key) > 0)
		into->original_key = other->original_key;
}

/* Whether @newer rewrites all of @older: the usual overwrite, which needs no new row. */
static bool
replaces(struct slice newer, struct slice older)
{
	if (newer.len < ROW_FIXED_BYTES || older.len < ROW_FIXED_BYTES)
		return false;
	const uint8_t simple = ROW_PLAIN | ROW_UNIFORM;
	uint8_t newer_flags = newer.ptr[0], older_flags = older.ptr[0];
	if ((newer_flags & older_flags & simple) != simple ||
	    ((newer_flags | older_flags) & ROW_HAS_ORIGINAL_KEY) ||
	    (older_flags & ~newer_flags & ROW_HAS_LIVENESS) ||
	    row_min_timestamp(newer) <= row_min_timestamp(older))
		return false;
	struct row_reader new_row, old_row;
	row_reader_open(&new_row, newer);
	row_reader_open(&old_row, older);
	for (struct cell new_cell, old_cell; row_reader_next(&old_row, &old_cell);)
		if (!row_reader_next(&new_row, &new_cell) ||
		    cell_compare(&new_cell, &old_cell) != 0)
			return false;
	return true;
}

/* Whether the view row with header @a leaves nothing of that with header @b. */
static bool
supersedes(const struct row_header *a, const struct row_header *b)
{
	if (a->liveness.is_version && b->liveness.is_version)
		return liveness_wins(a->liveness, b->liveness);
	const struct row_header *version = a->liveness.is_version ? a : b;
	struct tombstone end = (version == a ? b : a)->view_deletion;
	if (!tombstone_is_set(end))
		return false;
	struct liveness liveness = version->liveness;
	bool outlasts = liveness.timestamp != end.timestamp ? liveness.timestamp > end.timestamp
							    : liveness.expires_at > end.deleted_at;
	return outlasts == (version == a);
}

struct slice
row_merge(struct row_scratch *scratch, struct slice a, struct slice b)
{
	if (a.len == 0 || replaces(b, a))
		return b;
	if (b.len == 0 || replaces(a, b))
		return a;
	struct row_reader left, right;
	row_reader_open(&left, a);
	row_reader_open(&right, b);
	if (unlikely(left.header.liveness.is_version || right.header.liveness.is_version)) {
		if (supersedes(&left.header, &right.header))
			return a;
		if (supersedes(&right.header, &left.header))
			return b;
	}
	struct cell from_left, from_right;
	bool has_left = row_reader_next(&left, &from_left);
	bool has_right = row_reader_next(&right, &from_right);
	scratch->cells.count = 0;
	while (has_left || has_right) {
		if (!has_right || (has_left && cell_compare(&from_left, &from_right) <= 0)) {
			vec_push(scratch->body.arena, &scratch->cells, from_left);
			has_left = row_reader_next(&left, &from_left);
		} else {
			vec_push(scratch->body.arena, &scratch->cells, from_right);
			has_right = row_reader_next(&right, &from_right);
		}
	}
	struct row_header header = left.header;
	row_header_merge(&header, &right.header);
	scratch->cells.count =
		row_settle(scratch, &header, scratch->cells.items, scratch->cells.count);
	return encode_result(scratch, &header);
}

static bool
keeps_dead(const struct row_filter *filter, int64_t timestamp, int64_t deleted_at)
{
	return !filter->live_only && timestamp > filter->cover.timestamp &&
	       !purge_allows(filter->purge, timestamp, deleted_at);
}

/* Returns whether the liveness keeps the row alive. */
static bool
filter_header(struct row_header *header, const struct row_filter *filter)
{
	struct liveness liveness = header->liveness;
	bool live = liveness.timestamp > filter->cover.timestamp &&
		    (liveness.ttl == 0 || liveness.expires_at > filter->now);
	if (!live && !keeps_dead(filter, liveness.timestamp, liveness.expires_at))
		header->liveness = ROW_HEADER_EMPTY.liveness;
	if (!keeps_dead(filter, header->deletion.timestamp, header->deletion.deleted_at))
		header->deletion = NO_TOMBSTONE;
	if (!keeps_dead(filter, header->view_deletion.timestamp, header->view_deletion.deleted_at))
		header->view_deletion = NO_TOMBSTONE;
	return live;
}

/* Returns whether @cell stays, and sets @live if a client would see it. */
static bool
filter_cell(struct cell *cell, const struct row_filter *filter, bool *live)
{
	if (cell->timestamp <= filter->cover.timestamp ||
	    table_cell_is_void(filter->table, cell->column, cell->timestamp) ||
	    (filter->live_only && table_column_is_dropped(filter->table, cell->column)))
		return false;
	if (cell->kind == CELL_COUNTER) {
		/* A baseline stays for good, as the writer's later totals still count from it. */
		struct counter_share share = counter_share_decode(cell->value);
		bool counts = share.clock > share.baseline_clock;
		*live |= counts;
		return counts || !filter->live_only;
	}
	if (cell->kind == CELL_VALUE) {
		if (cell->ttl == 0 || cell->time > filter->now) {
			*live = true;
			return true;
		}
		cell->kind = CELL_TOMBSTONE;
		cell->value = SLICE_EMPTY;
	}
	return keeps_dead(filter, cell->timestamp, cell->time);
}

static bool
passes_unchanged(struct slice body, const struct row_filter *filter)
{
	if (!row_is_plain(body) || row_min_timestamp(body) <= filter->cover.timestamp ||
	    filter->table->void_through != NULL)
		return false;
	if (!(body.ptr[0] & ROW_LIVENESS_EXPIRES))
		return true;
	struct row_reader row;
	row_reader_open(&row, body);
	return row.header.liveness.expires_at > filter->now;
}

struct slice
row_apply_filter(struct row_scratch *scratch, struct slice body, const struct row_filter *filter,
		 bool *live)
{
	*live = passes_unchanged(body, filter);
	if (*live)
		return body;

	struct row_reader row;
	row_reader_open(&row, body);
	struct row_header header = row.header;
	*live = filter_header(&header, filter);
	scratch->cells.count = 0;
	if (row.header.liveness.is_version && !*live) {
		header.deletion = NO_TOMBSTONE;
		return encode_result(scratch, &header);
	}
	for (struct cell *cell; (cell = read_cell(scratch, &row)) != NULL;)
		scratch->cells.count += filter_cell(cell, filter, live);

	if (row.header.view_deletion.timestamp > filter->cover.timestamp) {
		*live = false;
		/* What it hid must not outlast it. */
		if (!tombstone_is_set(header.view_deletion))
			return SLICE_EMPTY;
	}
	return encode_result(scratch, &header);
}
