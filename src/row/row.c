#include "row/row_format.h"

enum {
	HEADER_MAX_BYTES = ROW_FIXED_BYTES + 8 * VARINT_MAX_BYTES,
	CELL_MAX_OVERHEAD = 1 + 6 * VARINT_MAX_BYTES,
};

void
tombstone_write(struct buffer *out, struct tombstone tombstone)
{
	if (!tombstone_is_set(tombstone)) {
		buffer_put_u8(out, 0);
		return;
	}
	buffer_put_varint(out, (uint64_t)MAX(tombstone.deleted_at, 0) + 1);
	buffer_put_le64(out, (uint64_t)tombstone.timestamp);
}

struct slice
counter_share_encode(struct arena *arena, struct counter_share share)
{
	uint8_t *bytes = arena_alloc(arena, COUNTER_SHARE_MAX_BYTES);
	return slice_of(bytes, (size_t)(counter_share_store(bytes, share) - bytes));
}

uint8_t *
counter_share_store(uint8_t *at, struct counter_share share)
{
	at = store_varint(at, share.clock);
	at = store_varint(at, zigzag_encode(share.total));
	at = store_varint(at, share.baseline_clock);
	return store_varint(at, zigzag_encode(share.baseline_total));
}

struct counter_share
counter_share_decode(struct slice value)
{
	struct reader in = reader_of(value);
	struct counter_share share;
	share.clock = reader_varint(&in);
	share.total = zigzag_decode(reader_varint(&in));
	share.baseline_clock = reader_varint(&in);
	share.baseline_total = zigzag_decode(reader_varint(&in));
	return share;
}

static bool
kind_has_value(enum cell_kind kind)
{
	return kind == CELL_VALUE || kind == CELL_COUNTER;
}

/* The usual cell, with no path and no expiry. */
static bool
cell_is_only_a_value(uint8_t flags)
{
	return (flags & ~CELL_HAS_TIMESTAMP) == CELL_VALUE;
}

static bool
expires_with(const struct cell *cell, const struct liveness *liveness)
{
	return cell->ttl == liveness->ttl && (cell->ttl == 0 || cell->time == liveness->expires_at);
}

static void
note_timestamp(struct row_summary *summary, int64_t timestamp)
{
	if (timestamp == NO_TIMESTAMP)
		return;
	summary->min_timestamp = MIN(summary->min_timestamp, timestamp);
	summary->max_timestamp = MAX(summary->max_timestamp, timestamp);
}

static uint8_t
header_flags(const struct row_header *header)
{
	bool has_liveness = header->liveness.timestamp != NO_TIMESTAMP;
	uint8_t flags = (tombstone_is_set(header->deletion) ? ROW_HAS_DELETION : 0) |
			(tombstone_is_set(header->view_deletion) ? ROW_HAS_VIEW_DELETION : 0);
	return flags | (flags ? 0 : ROW_PLAIN) | (has_liveness ? ROW_HAS_LIVENESS : 0) |
	       (has_liveness && header->liveness.ttl ? ROW_LIVENESS_EXPIRES : 0) |
	       (header->liveness.is_version ? ROW_IS_VERSION : 0) |
	       (header->original_key.len ? ROW_HAS_ORIGINAL_KEY : 0);
}

static uint8_t *
store_timestamp(uint8_t *at, uint8_t flags, int64_t base, int64_t timestamp)
{
	return flags & ROW_UNIFORM ? at : store_varint(at, (uint64_t)timestamp - (uint64_t)base);
}

static uint8_t *
store_deletion(uint8_t *at, uint8_t flags, int64_t base, struct tombstone deletion)
{
	return store_varint(store_timestamp(at, flags, base, deletion.timestamp),
			    deletion.deleted_at);
}

static uint8_t *
store_header(uint8_t *at, uint8_t flags, int64_t base, const struct row_header *header)
{
	at[0] = flags;
	store_le64(at + 1, (uint64_t)base);
	at += ROW_FIXED_BYTES;
	if (flags & ROW_HAS_LIVENESS)
		at = store_timestamp(at, flags, base, header->liveness.timestamp);
	if (flags & ROW_LIVENESS_EXPIRES)
		at = store_varint(store_varint(at, header->liveness.ttl),
				  header->liveness.expires_at);
	if (flags & ROW_HAS_DELETION)
		at = store_deletion(at, flags, base, header->deletion);
	if (flags & ROW_HAS_VIEW_DELETION)
		at = store_deletion(at, flags, base, header->view_deletion);
	if (flags & ROW_HAS_ORIGINAL_KEY)
		at = slice_store(store_varint(at, header->original_key.len), header->original_key);
	return at;
}

static uint8_t *
store_cell(uint8_t *at, int64_t base, const struct liveness *liveness, const struct cell *cell)
{
	uint8_t flags = cell->kind | (cell->path.len ? CELL_HAS_PATH : 0) |
			(cell->timestamp != base ? CELL_HAS_TIMESTAMP : 0);
	if (cell->ttl)
		flags |= expires_with(cell, liveness) ? CELL_ROW_EXPIRY : CELL_OWN_EXPIRY;
	at = store_varint(at, cell->column);
	*at++ = flags;
	if (flags & CELL_HAS_TIMESTAMP)
		at = store_timestamp(at, 0, base, cell->timestamp);
	if (likely(cell_is_only_a_value(flags)))
		return slice_store(store_varint(at, cell->value.len), cell->value);
	if (flags & CELL_OWN_EXPIRY)
		at = store_varint(store_varint(at, cell->ttl), cell->time);
	else if (!cell->ttl && !kind_has_value(cell->kind))
		at = store_varint(at, cell->time);
	if (flags & CELL_HAS_PATH)
		at = slice_store(store_varint(at, cell->path.len), cell->path);
	if (kind_has_value(cell->kind))
		at = slice_store(store_varint(at, cell->value.len), cell->value);
	return at;
}

void
row_encode(struct buffer *out, const struct row_header *header, const struct cell *cells,
	   size_t count)
{
	uint8_t flags = header_flags(header);
	if (count == 0 && !(flags & (ROW_HAS_LIVENESS | ROW_HAS_DELETION | ROW_HAS_VIEW_DELETION)))
		return;
	struct liveness liveness =
		flags & ROW_HAS_LIVENESS ? header->liveness : ROW_HEADER_EMPTY.liveness;
	struct row_summary span = ROW_SUMMARY_EMPTY;
	note_timestamp(&span, liveness.timestamp);
	note_timestamp(&span, header->deletion.timestamp);
	note_timestamp(&span, header->view_deletion.timestamp);
	size_t size = HEADER_MAX_BYTES + header->original_key.len + count * CELL_MAX_OVERHEAD;
	for (const struct cell *cell = cells; count > 0 && cell < cells + count; cell++) {
		note_timestamp(&span, cell->timestamp);
		size += cell->path.len + cell->value.len;
		if (cell->kind != CELL_VALUE || !expires_with(cell, &liveness))
			flags &= ~ROW_PLAIN;
	}
	if (span.min_timestamp == span.max_timestamp)
		flags |= ROW_UNIFORM;

	uint8_t *at = store_header(buffer_reserve(out, size), flags, span.min_timestamp, header);
	for (size_t i = 0; i < count; i++)
		at = store_cell(at, span.min_timestamp, &liveness, &cells[i]);
	out->len = (size_t)(at - out->data);
}

static int64_t
read_timestamp(struct row_reader *row, bool written)
{
	return (int64_t)((uint64_t)row->base_timestamp + (written ? reader_varint(&row->in) : 0));
}

static struct tombstone
read_deletion(struct row_reader *row, uint8_t flags)
{
	int64_t timestamp = read_timestamp(row, !(flags & ROW_UNIFORM));
	return (struct tombstone){timestamp, (int64_t)reader_varint(&row->in)};
}

void
row_reader_open(struct row_reader *row, struct slice body)
{
	row->header = ROW_HEADER_EMPTY;
	row->in = reader_of(body);
	row->base_timestamp = 0;
	struct slice fixed = reader_bytes(&row->in, body.len ? ROW_FIXED_BYTES : 0);
	if (fixed.len == 0)
		return;
	uint8_t flags = fixed.ptr[0];
	row->base_timestamp = row_min_timestamp(fixed);
	if (flags & ROW_HAS_LIVENESS) {
		row->header.liveness.timestamp = read_timestamp(row, !(flags & ROW_UNIFORM));
		row->header.liveness.is_version = flags & ROW_IS_VERSION;
	}
	if (flags & ROW_LIVENESS_EXPIRES) {
		row->header.liveness.ttl = (uint32_t)reader_varint(&row->in);
		row->header.liveness.expires_at = (int64_t)reader_varint(&row->in);
	}
	if (flags & ROW_HAS_DELETION)
		row->header.deletion = read_deletion(row, flags);
	if (flags & ROW_HAS_VIEW_DELETION)
		row->header.view_deletion = read_deletion(row, flags);
	if (flags & ROW_HAS_ORIGINAL_KEY)
		row->header.original_key = reader_sized(&row->in);
}

static inline void
read_cell(struct reader *in, const struct row_reader *row, struct cell *cell)
{
	cell->column = (uint32_t)reader_varint(in);
	uint8_t flags = reader_u8(in);
	cell->kind = flags & CELL_KIND_MASK;
	cell->timestamp = (int64_t)((uint64_t)row->base_timestamp +
				    (flags & CELL_HAS_TIMESTAMP ? reader_varint(in) : 0));
	if (likely(cell_is_only_a_value(flags))) {
		cell->ttl = 0;
		cell->time = 0;
		cell->path = SLICE_EMPTY;
		cell->value = reader_sized(in);
		return;
	}
	if (flags & CELL_ROW_EXPIRY) {
		cell->ttl = row->header.liveness.ttl;
		cell->time = row->header.liveness.expires_at;
	} else {
		cell->ttl = flags & CELL_OWN_EXPIRY ? (uint32_t)reader_varint(in) : 0;
		bool has_time = (flags & CELL_OWN_EXPIRY) || !kind_has_value(cell->kind);
		cell->time = has_time ? (int64_t)reader_varint(in) : 0;
	}
	cell->path = flags & CELL_HAS_PATH ? reader_sized(in) : SLICE_EMPTY;
	cell->value = kind_has_value(cell->kind) ? reader_sized(in) : SLICE_EMPTY;
}

bool
row_reader_next(struct row_reader *row, struct cell *cell)
{
	/* A copy stays in registers, where the original could be changed by any store to @cell. */
	struct reader in = row->in;
	if (reader_left(&in) == 0)
		return false;
	read_cell(&in, row, cell);
	row->in.at = in.at;
	row->in.failed = in.failed;
	return !in.failed;
}

/* With the reader inlined, no time, TTL or path is kept. */
__attribute__((flatten)) struct slice
row_pick_values(struct slice body, const struct value_picks *picks, size_t wanted,
		struct slice *values)
{
	struct row_reader row;
	row_reader_open(&row, body);
	for (struct cell cell; wanted > 0 && row_reader_next(&row, &cell);) {
		if (cell.column < picks->id_count && picks->by_id[cell.column] != NOT_PICKED) {
			values[picks->by_id[cell.column]] = cell.value;
			wanted--;
		}
	}
	return row.header.original_key;
}

bool
row_is_plain(struct slice body)
{
	return body.len >= ROW_FIXED_BYTES && (body.ptr[0] & ROW_PLAIN);
}

bool
row_is_valid(struct slice body)
{
	struct row_reader row;
	struct cell previous, cell;
	row_reader_open(&row, body);
	for (bool first = true; row_reader_next(&row, &cell); first = false, previous = cell)
		if (!first && cell_compare(&previous, &cell) >= 0)
			return false;
	return body.len > 0 && !row.in.failed;
}

void
row_summary_add_tombstone(struct row_summary *summary, struct tombstone tombstone)
{
	if (!tombstone_is_set(tombstone))
		return;
	note_timestamp(summary, tombstone.timestamp);
	summary->min_deletion = MIN(summary->min_deletion, tombstone.deleted_at);
}

static void
summarize_live(struct row_summary *summary, int64_t timestamp, uint32_t ttl, int64_t expires_at)
{
	note_timestamp(summary, timestamp);
	summary->live_until = ttl ? MAX(summary->live_until, expires_at) : INT64_MAX;
	if (ttl)
		summary->min_deletion = MIN(summary->min_deletion, expires_at);
}

static NOINLINE __attribute__((flatten)) struct row_summary
summarize_row(struct row_summary so_far, struct slice body)
{
	struct row_summary *summary = &so_far;
	struct row_reader row;
	row_reader_open(&row, body);
	const struct liveness *liveness = &row.header.liveness;
	if (liveness->timestamp != NO_TIMESTAMP)
		summarize_live(summary, liveness->timestamp, liveness->ttl, liveness->expires_at);
	row_summary_add_tombstone(summary, row.header.deletion);
	row_summary_add_tombstone(summary, row.header.view_deletion);
	for (struct cell cell; row_reader_next(&row, &cell);) {
		if (kind_has_value(cell.kind))
			summarize_live(summary, cell.timestamp, cell.ttl, cell.time);
		else
			row_summary_add_tombstone(summary,
						  (struct tombstone){cell.timestamp, cell.time});
	}
	return so_far;
}

void
row_summary_add(struct row_summary *summary, struct slice body)
{
	if (row_is_lasting(body, ROW_PLAIN | ROW_UNIFORM))
		summarize_live(summary, row_min_timestamp(body), 0, 0);
	else
		*summary = summarize_row(*summary, body);
}
