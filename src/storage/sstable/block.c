#include "storage/sstable/block.h"

#include "base/prefetch.h"
#include "row/image.h"

static size_t
offsets_offset(const struct index_entry *entry)
{
	return sizeof(struct block) + ((size_t)entry->partition_count + 1) * sizeof(struct piece);
}

static size_t
bytes_offset(const struct index_entry *entry)
{
	return offsets_offset(entry) + entry->item_count * sizeof(uint32_t);
}

static size_t
live_map_offset(const struct index_entry *entry)
{
	return align_up(bytes_offset(entry) + entry->bytes, sizeof(uint64_t));
}

static bool
has_live_map(const struct index_entry *entry)
{
	return entry->summary.min_deletion != INT64_MAX;
}

size_t
block_size(const struct index_entry *entry)
{
	size_t map_bytes = sizeof(struct live_map) + align_up(entry->item_count, 64) / 8;
	return live_map_offset(entry) + (has_live_map(entry) ? map_bytes : 0);
}

uint8_t *
block_prepare(struct block *block, const struct index_entry *entry)
{
	uint8_t *bytes = (uint8_t *)block + bytes_offset(entry);
	block->fragment_offsets = (uint32_t *)((uint8_t *)block + offsets_offset(entry));
	block->bytes = bytes;
	block->live_map = NULL;
	if (has_live_map(entry)) {
		block->live_map = (struct live_map *)((uint8_t *)block + live_map_offset(entry));
		block->live_map->as_of = INT64_MIN;
	}
	return bytes;
}

static uint32_t
mark_of(const struct block *block, uint64_t prefix)
{
	if (prefix < block->first_prefix)
		return 0;
	uint64_t mark = (prefix - block->first_prefix) >> block->mark_shift;
	return (uint32_t)MIN(mark, UINT32_MAX);
}

struct parser {
	struct block *block;
	struct image_reader image;
	uint32_t fragments;
	uint32_t fragments_max;
	struct slice position; /* The latest in this partition, or empty. */
	struct tombstone range_tombstone;
	bool is_plain;
};

static bool
check_body(struct parser *parser, struct fragment fragment)
{
	switch (position_kind(fragment.position)) {
	case POSITION_STATIC:
		parser->is_plain = false;
		return fragment.position.len == 1 && fragment.body.len > 0;
	case POSITION_ROW:
		parser->is_plain &= row_is_plain(fragment.body);
		return fragment.body.len > 0;
	case POSITION_BEFORE:
	case POSITION_AFTER: {
		struct reader in = reader_of(fragment.body);
		bool follows = tombstone_equal(tombstone_read(&in), parser->range_tombstone);
		parser->range_tombstone = tombstone_read(&in);
		parser->block->has_bounds = true;
		return follows && reader_finished(&in);
	}
	}
	return false;
}

/* Whether @position lies from the static row to the last bound. */
static bool
position_is_in_range(struct slice position)
{
	return position.len == 1 ||
	       (position.ptr[0] >= POSITION_BEFORE && position.ptr[0] < POSITION_AFTER);
}

static bool
parse_fragments(struct parser *parser)
{
	uint32_t *offsets = (uint32_t *)parser->block->fragment_offsets;
	for (;;) {
		uint32_t offset = (uint32_t)(parser->image.in.at - parser->block->bytes);
		struct fragment fragment;
		if (!image_next_fragment(&parser->image, &fragment))
			return !parser->image.in.failed;
		if (parser->fragments == parser->fragments_max ||
		    key_compare(parser->position, fragment.position) >= 0 ||
		    !position_is_in_range(fragment.position) || !check_body(parser, fragment))
			return false;
		offsets[parser->fragments++] = offset;
		parser->position = fragment.position;
	}
}

static void
set_marks(struct block *block)
{
	block->first_prefix = key_prefix(block_partition(block, 0));
	uint64_t span =
		key_prefix(block_partition(block, block->piece_count - 1)) - block->first_prefix;
	block->mark_shift = span >> 32 ? (uint8_t)(32 - __builtin_clzll(span)) : 0;
	for (uint32_t i = 0; i < block->piece_count; i++)
		block->pieces[i].mark = mark_of(block, key_prefix(block_partition(block, i)));
}

/* Whether the block ends as its entry says. */
static bool
check_end(const struct parser *parser, struct index_key limit)
{
	const struct block *block = parser->block;
	int order = slice_compare(parser->image.partition, limit.partition);
	if (!block->continues)
		return order <= 0 && !tombstone_is_set(parser->range_tombstone);
	return order == 0 && slice_equal(parser->position, limit.position) &&
	       !slice_equal(limit.position, POSITION_LAST) &&
	       block->pieces[block->piece_count - 1].first_fragment < parser->fragments;
}

bool
block_parse(struct block *block, const struct index_entry *entry, struct index_key after)
{
	block->piece_count = (uint16_t)entry->partition_count;
	block->continued = after.position.len > 0;
	block->continues = entry->limit.position.len > 0;
	block->range_tombstone = entry->range_tombstone;
	block->has_bounds = tombstone_is_set(entry->range_tombstone);
	struct parser parser = {
		.block = block,
		.image = image_reader_of(slice_of(block->bytes, entry->bytes)),
		.fragments_max = entry->item_count,
		.range_tombstone = entry->range_tombstone,
		.is_plain = true,
	};
	struct slice previous = after.partition;
	for (uint32_t i = 0; i < block->piece_count; i++) {
		size_t offset = (size_t)(parser.image.in.at - block->bytes);
		if (offset > UINT16_MAX || !image_next_partition(&parser.image))
			return false;
		block->pieces[i] = (struct piece){0, (uint16_t)offset, (uint16_t)parser.fragments};
		bool continued = i == 0 && block->continued;
		int order = key_compare(previous, parser.image.partition);
		if (continued ? order != 0 : order >= 0 || tombstone_is_set(parser.range_tombstone))
			return false;
		parser.position = continued ? after.position : SLICE_EMPTY;
		if (!parse_fragments(&parser) || (continued && parser.fragments == 0))
			return false;
		parser.is_plain &= parser.fragments > block->pieces[i].first_fragment &&
				   !tombstone_is_set(parser.image.partition_tombstone);
		previous = parser.image.partition;
	}
	if (block->piece_count == 0 || !reader_finished(&parser.image.in) ||
	    parser.fragments != entry->item_count || !check_end(&parser, entry->limit))
		return false;
	block->pieces[block->piece_count] = (struct piece){
		UINT32_MAX, (uint16_t)MIN(entry->bytes, UINT16_MAX), (uint16_t)parser.fragments};
	block->plain_until =
		parser.is_plain && !block->has_bounds ? entry->summary.min_deletion : INT64_MIN;
	set_marks(block);
	return true;
}

static NOINLINE uint32_t
bisect_pieces(const struct block *block, uint32_t low, struct slice partition, bool *exact)
{
	uint32_t high = block->piece_count;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		int order = slice_compare(block_partition(block, middle), partition);
		*exact |= order == 0;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* No branch depends on the marks. The piece past the last has the highest. */
static inline const struct piece *
piece_at_mark(const struct block *block, uint32_t mark)
{
	const struct piece *piece = block->pieces;
	for (size_t count = (size_t)block->piece_count + 1; count > 1;) {
		size_t half = count / 2;
		piece += (piece[half - 1].mark < mark) * half;
		count -= half;
	}
	return piece;
}

uint32_t
block_guess_piece(const struct block *block, uint64_t prefix)
{
	const struct piece *piece = piece_at_mark(block, mark_of(block, prefix));
	prefetch_bytes(block->bytes + piece->offset, 5 * CACHE_LINE_BYTES);
	return (uint32_t)(piece - block->pieces);
}

uint32_t
block_settle_piece(const struct block *block, uint32_t guess, struct slice partition, bool *exact)
{
	*exact = false;
	if (guess == block->piece_count)
		return guess;
	int order = slice_compare(block_partition(block, guess), partition);
	*exact = order == 0;
	return order >= 0 ? guess : bisect_pieces(block, guess + 1, partition, exact);
}

uint32_t
block_find_fragment(const struct block *block, uint32_t piece, struct slice position,
		    bool inclusive)
{
	uint32_t low = block->pieces[piece].first_fragment;
	uint32_t high = block->pieces[piece + 1].first_fragment;
	/* Most reads start at an end, which the first byte tells. */
	if (position.len == 1 && low < high) {
		if (position.ptr[0] < block_position(block, low).ptr[0])
			return low;
		if (position.ptr[0] > block_position(block, high - 1).ptr[0])
			return high;
	}
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (slice_compare(block_position(block, middle), position) < !inclusive)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct tombstone
block_range_tombstone(const struct block *block, uint32_t piece, uint32_t fragment)
{
	for (uint32_t at = fragment; at > block->pieces[piece].first_fragment; at--) {
		if (position_is_bound(block_position(block, at - 1)))
			return bound_read(block_fragment(block, at - 1).body).above;
	}
	return piece == 0 ? block->range_tombstone : NO_TOMBSTONE;
}
