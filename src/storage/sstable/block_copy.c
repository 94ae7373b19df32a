#include "storage/sstable/block_copy.h"

static bool
has_room(const struct bulk_copy *copy, uint32_t rows, size_t bytes)
{
	return rows <= copy->rows_left && copy->image->len + bytes <= copy->image_bytes_max;
}

static void
append(struct bulk_copy *copy, uint32_t rows, struct slice bytes)
{
	buffer_put(copy->image, bytes);
	copy->rows_left -= rows;
}

/* The fragments from @low to @high, both included, of one piece. */
static struct slice
bytes_of_rows(const struct block *block, uint32_t low, uint32_t high)
{
	const uint8_t *start = block->bytes + block->fragment_offsets[low];
	struct slice body = block_fragment(block, high).body;
	return slice_of(start, (size_t)(body.ptr + body.len - start));
}

static inline bool
may_copy_rows(const struct block *block, uint32_t first, uint32_t last, bool reversed,
	      struct slice end, const struct bulk_copy *copy)
{
	uint32_t low = MIN(first, last), high = MAX(first, last);
	int order = key_compare(block_position(block, last), end);
	return (reversed ? order > 0 : order < 0) &&
	       has_room(copy, high - low + 1, bytes_of_rows(block, low, high).len);
}

uint32_t
block_copy_rows(const struct block *block, uint32_t piece, uint32_t fragment, bool reversed,
		struct slice end, struct bulk_copy *copy)
{
	uint32_t ahead = reversed ? fragment - block->pieces[piece].first_fragment
				  : block->pieces[piece + 1].first_fragment - 1U - fragment;
	ahead = MIN(ahead, copy->rows_left);
	if (copy->now >= block->plain_until || ahead == 0)
		return fragment;

	/* Mostly all of them may go. */
	uint32_t step = reversed ? -1U : 1, stop = fragment + ahead * step;
	if (!may_copy_rows(block, fragment, stop - step, reversed, end, copy))
		for (stop = fragment; may_copy_rows(block, fragment, stop, reversed, end, copy);)
			stop += step;

	if (!reversed && stop > fragment)
		append(copy, stop - fragment, bytes_of_rows(block, fragment, stop - 1));
	for (uint32_t at = fragment; reversed && at > stop; at--)
		append(copy, 1, bytes_of_rows(block, at, at));
	return stop;
}

/* These are of the pieces from @first up to @stop. */

static uint32_t
rows_of_pieces(const struct block *block, uint32_t first, uint32_t stop)
{
	return block->pieces[stop].first_fragment - block->pieces[first].first_fragment;
}

static struct slice
bytes_of_pieces(const struct block *block, uint32_t first, uint32_t stop)
{
	return slice_of(block->bytes + block->pieces[first].offset,
			block->pieces[stop].offset - block->pieces[first].offset);
}

static inline bool
may_copy_pieces(const struct block *block, uint32_t first, uint32_t stop, struct slice end,
		const struct bulk_copy *copy)
{
	return (slice_is_null(end) || key_compare(block_partition(block, stop - 1), end) < 0) &&
	       has_room(copy, rows_of_pieces(block, first, stop),
			bytes_of_pieces(block, first, stop).len);
}

uint32_t
block_copy_partitions(const struct block *block, uint32_t piece, struct slice end,
		      struct bulk_copy *copy)
{
	uint32_t stop = block->piece_count - 1U;
	if (copy->now >= block->plain_until || piece == stop)
		return piece;
	if (!may_copy_pieces(block, piece, stop, end, copy))
		for (stop = piece; may_copy_pieces(block, piece, stop + 1, end, copy);)
			stop++;
	append(copy, rows_of_pieces(block, piece, stop), bytes_of_pieces(block, piece, stop));
	return stop;
}
