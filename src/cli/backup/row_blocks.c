#include "cli/backup/row_blocks.h"

#include "replica/streaming/piece.h"
#include "runtime/sync.h"

#define BLOCK_BYTES (256 * KIB)

struct row_blocks {
	struct row_stream *stream;
	const struct table *source;
	struct piece rest;
	struct arena cursor_arena;
	bool has_ended;
	struct mutex cutting;
	uint32_t *column_ids; /* The target's, by the source's; NULL if they are the same. */
};

static void
map_columns(struct row_blocks *blocks, struct arena *arena, const struct table *target)
{
	const struct table *source = blocks->source;
	uint32_t *ids = arena_array(arena, uint32_t, source->next_column_id);
	for (uint32_t i = source->partition_key_count + source->clustering_count;
	     i < source->column_count; i++) {
		const struct column *column = &source->columns[i];
		ids[column->id] = table_column(target, column->name)->id;
		if (ids[column->id] != column->id)
			blocks->column_ids = ids;
	}
	/* Cells that outlast a dropped column must not show under another that has its id. */
	if (source->dropped_count > 0)
		blocks->column_ids = ids;
}

static int
compare_cells(const void *a, const void *b)
{
	return cell_compare(a, b);
}

static struct slice
renumber_row(const struct row_blocks *blocks, struct arena *arena, struct slice body)
{
	struct row_reader row;
	row_reader_open(&row, body);
	VEC(struct cell) cells = {0};
	for (struct cell cell; row_reader_next(&row, &cell);) {
		if (table_column_by_id(blocks->source, cell.column) == NULL)
			continue;
		cell.column = blocks->column_ids[cell.column];
		vec_push(arena, &cells, cell);
	}
	if (cells.count > 1)
		qsort(cells.items, cells.count, sizeof(struct cell), compare_cells);
	struct buffer out = buffer_in(arena);
	row_encode(&out, &row.header, cells.items, cells.count);
	return buffer_slice(&out);
}

static struct slice
renumber(const struct row_blocks *blocks, struct arena *arena, struct slice bytes)
{
	struct buffer out = buffer_in(arena);
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);) {
		image_begin_partition(&out, image.partition, image.partition_tombstone);
		for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
			if (!position_is_bound(fragment.position))
				fragment.body = renumber_row(blocks, arena, fragment.body);
			if (fragment.body.len > 0)
				image_add_fragment(&out, fragment);
		}
		image_end_partition(&out);
	}
	return buffer_slice(&out);
}

struct row_blocks *
row_blocks_open(struct arena *arena, struct row_stream *stream, const struct table *source,
		const struct table *target)
{
	struct row_blocks *blocks = arena_new(arena, struct row_blocks);
	*blocks = (struct row_blocks){
		stream, source, {.stripe = stripe_of_shard(0, 1), .from = {SLICE_EMPTY}}};
	map_columns(blocks, arena, target);
	return blocks;
}

struct error *
row_blocks_next(struct row_blocks *blocks, struct arena *arena, struct slice *image)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&blocks->cutting);
	*image = SLICE_NULL;
	if (blocks->has_ended)
		return NULL;
	struct piece_block block;
	struct error *error = piece_cut(arena, blocks->source, blocks->stream, &blocks->rest,
					BLOCK_BYTES, &block);
	blocks->has_ended = error != NULL || block.is_last;
	TRY(error);
	*image = blocks->column_ids ? renumber(blocks, arena, block.image) : block.image;
	struct arena *kept = &blocks->cursor_arena;
	arena_reset(kept);
	blocks->rest.from = (struct piece_cursor){arena_copy(kept, block.next.partition),
						  arena_copy(kept, block.next.position),
						  arena_copy(kept, block.next.cell)};
	return NULL;
}

void
row_blocks_close(struct row_blocks *blocks)
{
	arena_free(&blocks->cursor_arena);
}
