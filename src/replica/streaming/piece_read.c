/* piece_read.c: cutting a block from a snapshot of a table. */
#include "replica/repair/answers.h"
#include "replica/shard.h"
#include "replica/streaming/piece.h"
#include "row/reconcile.h"
#include "storage/arrivals.h"

enum {
	/* What passing a partition costs, so that a block of nothing ends too. */
	PARTITION_WORK = 8,
	ROW_BLOCKS_MAX = 2,
	IMAGE_ROOM_MAX = 1088 << 10,
};

struct cutter {
	struct arena *arena;
	const struct piece *piece;
	const struct table *table;
	size_t limit;
	struct row_stream *stream;
	struct piece_block *block;
	struct buffer image;
	size_t work;
	struct row_scratch scratch;
	struct buffer spare;

	/* Within a partition. */
	struct piece_cursor from; /* Zeroed, unless it lies in this one. */
	struct piece_cursor to;
	struct tombstone in_force;
	struct buffer last_bound;
};

static void
cut_at(struct cutter *cutter, struct slice position, struct slice cell)
{
	struct arena *arena = cutter->arena;
	cutter->block->is_last = false;
	cutter->block->next = cutter->to =
		(struct piece_cursor){arena_copy(arena, cutter->stream->partition),
				      arena_copy(arena, position), arena_copy(arena, cell)};
}

static void
put_bound(struct cutter *cutter, struct slice position, struct tombstone above)
{
	buffer_set(&cutter->last_bound, position);
	if (tombstone_equal(cutter->in_force, above))
		return;
	cutter->spare.len = 0;
	bound_write(&cutter->spare, (struct bound){cutter->in_force, above});
	image_add_fragment(&cutter->image,
			   (struct fragment){position, buffer_slice(&cutter->spare)});
	cutter->in_force = above;
}

static struct slice
cell_key(struct buffer *out, const struct cell *cell)
{
	out->len = 0;
	buffer_put_be32(out, cell->column);
	buffer_put(out, cell->path);
	return buffer_slice(out);
}

/* The cells from @from up to @to, either of which may be empty, as far as they fit. */
static struct slice
clip_row(struct cutter *cutter, struct fragment fragment, struct slice from, struct slice to)
{
	RARE_PATH("streaming: a row was cut");
	struct row_reader row;
	row_reader_open(&row, fragment.body);
	VEC(struct cell) cells = {0};
	size_t bytes = 0;
	for (struct cell cell; row_reader_next(&row, &cell);) {
		struct slice key = cell_key(&cutter->spare, &cell);
		if (slice_compare(key, from) < 0)
			continue;
		if (to.len > 0 && slice_compare(key, to) >= 0)
			break;
		if (bytes >= ROW_BLOCKS_MAX * cutter->limit) {
			cut_at(cutter, fragment.position, key);
			break;
		}
		vec_push(cutter->arena, &cells, cell);
		bytes += sizeof(cell.timestamp) + key.len + cell.value.len;
	}
	cutter->spare.len = 0;
	row_encode(&cutter->spare, &row.header, cells.items, cells.count);
	return buffer_slice(&cutter->spare);
}

static struct slice
cell_in(const struct piece_cursor *cursor, struct slice row)
{
	return cursor->cell.len > 0 && slice_equal(cursor->position, row) ? cursor->cell
									  : SLICE_EMPTY;
}

static void
put_row(struct cutter *cutter, struct fragment fragment)
{
	/* The tombstone could be purged at the far end before what it shadows got there. */
	struct row_filter filter = {
		cutter->table, 0,
		tombstone_max(cutter->stream->partition_tombstone, cutter->in_force),
		PURGE_NOTHING};
	bool live;
	if (tombstone_is_set(filter.cover) || cutter->table->void_through != NULL)
		fragment.body = row_apply_filter(&cutter->scratch, fragment.body, &filter, &live);
	struct slice from = cell_in(&cutter->from, fragment.position);
	struct slice to = cell_in(&cutter->to, fragment.position);
	/* The cells of a Paxos row mean something only together. */
	if (from.len > 0 || to.len > 0 ||
	    (fragment.body.len > ROW_BLOCKS_MAX * cutter->limit && !cutter->piece->is_paxos))
		fragment.body = clip_row(cutter, fragment, from, to);
	if (fragment.body.len > 0)
		image_add_fragment(&cutter->image, fragment);
}

/* Go to the first fragment, and open the range tombstone that is in force there. */
static struct error *
enter_partition(struct cutter *cutter)
{
	struct row_stream *stream = cutter->stream;
	struct slice start = cutter->from.position;
	cutter->in_force = NO_TOMBSTONE;
	cutter->last_bound.len = 0;
	if (start.len == 0 || position_kind(start) == POSITION_STATIC)
		return stream_rewind(stream);
	if (!position_is_bound(start))
		start = position_with_kind(cutter->arena, start, POSITION_BEFORE);
	TRY(stream->ops->seek(stream, start));
	if (slice_equal(stream->fragment.position, start))
		TRY(stream->ops->next(stream));
	put_bound(cutter, start, stream->range_tombstone);
	return NULL;
}

static bool
is_past_end(const struct cutter *cutter, struct slice position)
{
	if (slice_is_null(position) || cutter->to.position.len == 0)
		return slice_is_null(position);
	int order = slice_compare(position, cutter->to.position);
	return order > 0 || (order == 0 && cutter->to.cell.len == 0);
}

/* Before the fragment at @position, unless a bound is in the way. */
static bool
try_to_cut(struct cutter *cutter, struct slice position)
{
	if (!position_is_bound(position))
		position = position_with_kind(cutter->arena, position, POSITION_BEFORE);
	if (slice_equal(position, buffer_slice(&cutter->last_bound)))
		return false;
	RARE_PATH("streaming: a partition was cut");
	cut_at(cutter, position, SLICE_EMPTY);
	return true;
}

static struct error *
put_fragments(struct cutter *cutter)
{
	struct row_stream *stream = cutter->stream;
	TRY(enter_partition(cutter));
	/* A partition that fits in a block stays whole, so that no reader sees part of a write. */
	size_t full_at = cutter->work + cutter->limit;
	while (!is_past_end(cutter, stream->fragment.position)) {
		struct fragment fragment = stream->fragment;
		if (cutter->work >= full_at && try_to_cut(cutter, fragment.position))
			break;
		cutter->work += fragment.position.len + fragment.body.len;
		if (position_is_bound(fragment.position))
			put_bound(cutter, fragment.position, bound_read(fragment.body).above);
		else
			put_row(cutter, fragment);
		TRY(stream->ops->next(stream));
		fiber_maybe_yield();
	}
	struct slice end = cutter->to.position;
	if (tombstone_is_set(cutter->in_force))
		put_bound(cutter,
			  position_is_bound(end)
				  ? end
				  : position_with_kind(cutter->arena, end, POSITION_AFTER),
			  NO_TOMBSTONE);
	return NULL;
}

static struct piece_cursor
cursor_in(const struct piece_cursor *cursor, struct slice partition)
{
	return cursor->position.len > 0 && slice_equal(cursor->partition, partition)
		       ? *cursor
		       : (struct piece_cursor){0};
}

static struct error *
put_partition(struct cutter *cutter)
{
	const struct row_stream *stream = cutter->stream;
	cutter->from = cursor_in(&cutter->piece->from, stream->partition);
	cutter->to = cursor_in(&cutter->piece->to, stream->partition);
	size_t start = cutter->image.len;
	image_begin_partition(&cutter->image, stream->partition, stream->partition_tombstone);
	size_t header_end = cutter->image.len;
	cutter->work += header_end - start;
	TRY(put_fragments(cutter));
	if (cutter->image.len == header_end && !tombstone_is_set(stream->partition_tombstone))
		cutter->image.len = start;
	else
		image_end_partition(&cutter->image);
	return NULL;
}

static bool
is_past_piece(const struct piece *piece, struct slice partition)
{
	if (slice_is_null(partition) || slice_is_null(piece->to.partition))
		return slice_is_null(partition);
	int order = slice_compare(partition, piece->to.partition);
	return order > 0 || (order == 0 && piece->to.position.len == 0);
}

static struct error *
fill_block(struct cutter *cutter)
{
	const struct piece *piece = cutter->piece;
	struct row_stream *stream = cutter->stream;
	/* A stream that gave the block before is there already. */
	if (slice_is_null(stream->partition) ||
	    !slice_equal(stream->partition, piece->from.partition))
		TRY(stream->ops->seek_partition(stream, piece->from.partition));
	while (!is_past_piece(piece, stream->partition)) {
		if (cutter->work >= cutter->limit) {
			cut_at(cutter, SLICE_EMPTY, SLICE_EMPTY);
			break;
		}
		cutter->work += PARTITION_WORK;
		if (stripe_has(piece->stripe, stream->partition)) {
			TRY(put_partition(cutter));
			if (!cutter->block->is_last)
				break;
			TRY(stream->ops->next_partition(stream));
		} else {
			struct slice next =
				stripe_next_key(piece->stripe, cutter->arena, stream->partition);
			if (slice_is_null(next))
				break;
			TRY(stream->ops->seek_partition(stream, next));
		}
		fiber_maybe_yield();
	}
	return NULL;
}

struct error *
piece_cut(struct arena *arena, const struct table *table, struct row_stream *stream,
	  const struct piece *piece, size_t bytes, struct piece_block *block)
{
	*block = (struct piece_block){.is_last = true};
	struct cutter cutter = {arena,
				piece,
				table,
				bytes,
				stream,
				block,
				buffer_in(arena),
				.scratch = row_scratch_in(arena),
				.spare = buffer_in(arena),
				.last_bound = buffer_in(arena)};
	/* Most blocks end with a small partition, and are then never moved as they grow. */
	buffer_reserve(&cutter.image, MIN(bytes + bytes / 16, IMAGE_ROOM_MAX));
	struct error *error = fill_block(&cutter);
	block->image = buffer_slice(&cutter.image);
	block->size = block->image.len;
	return error;
}

struct error *
piece_read(struct replica *replica, struct arena *arena, const struct piece *piece, size_t bytes,
	   uint64_t deadline, struct piece_block *block)
{
	SCOPED(table_release) const struct table *table = NULL;
	TRY(piece_open(replica, arena, piece, deadline, &table));
	TRY(replica_check_not_rebuilding(replica, arena, table));
	SCOPED(stream_close)
	struct row_stream *stream = store_stream_once(replica->store, arena, table, SINCE_EVER);
	if (stream == NULL)
		return replica_table_gone(arena);
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	struct error *error = piece_cut(arena, table, stream, piece, bytes, block);
	fiber_set_class(class);
	TRY(error);
	message_digest(block->image, block->digest);
	return store_sync_visible(replica->store, arena);
}
