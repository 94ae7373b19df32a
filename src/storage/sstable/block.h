/*
 * block.h: a block in memory: its image, and a directory that is made while the image is checked.
 * So the file holds no offsets, and reads need no further checks.
 */
#pragma once
#include "base/prefetch.h"
#include "row/stream.h"
#include "storage/cache/cache.h"
#include "storage/sstable/format.h"

/** The part of a partition that lies in one block. */
struct piece {
	uint32_t mark; /* A coarser form of the partition's key_prefix(). */
	uint16_t offset;
	uint16_t first_fragment;
};

/** Which fragments of a block are rows with live data. Made when it is first needed. */
struct live_map {
	int64_t as_of;
	uint64_t bits[];
};

struct block {
	struct cache_entry cached;
	const uint8_t *bytes;
	const uint32_t *fragment_offsets;
	struct live_map *live_map; /* NULL if nothing in it ever dies. */
	uint64_t first_prefix;
	/* Before this time it has only live, plain rows, some in each piece, and no static one. */
	int64_t plain_until;
	uint16_t piece_count;
	uint8_t mark_shift;
	bool continued; /* Its first partition began in the block before. */
	bool continues; /* Its last goes on in the next. */
	bool has_bounds;
	struct tombstone range_tombstone; /* In force at its start. */
	struct piece pieces[];		  /* And one more, where the last ends. */
};

/** The memory that the block of @entry takes. */
size_t block_size(const struct index_entry *entry);
/** Lay out that much memory, and return where its bytes go. */
uint8_t *block_prepare(struct block *block, const struct index_entry *entry);
/**
 * Check the bytes and make the directory. @after is the limit of the block before; for a file's
 * first block, its partition is null.
 */
bool block_parse(struct block *block, const struct index_entry *entry, struct index_key after);

/** A piece that is not after the partition with @prefix. Starts fetching its key and first row. */
uint32_t block_guess_piece(const struct block *block, uint64_t prefix);
/** The first piece at or after @partition, or piece_count. @exact: whether it is that one. */
uint32_t block_settle_piece(const struct block *block, uint32_t guess, struct slice partition,
			    bool *exact);

static inline uint32_t
block_find_piece(const struct block *block, uint64_t prefix, struct slice partition, bool *exact)
{
	return block_settle_piece(block, block_guess_piece(block, prefix), partition, exact);
}

/** The first fragment of @piece that is after @position, or with @inclusive also at it. */
uint32_t block_find_fragment(const struct block *block, uint32_t piece, struct slice position,
			     bool inclusive);
/** The range tombstone in force just below @fragment, which may be where @piece ends. */
struct tombstone block_range_tombstone(const struct block *block, uint32_t piece,
				       uint32_t fragment);

/** What buffer_put_sized() wrote, known to be whole. */
static inline struct slice
block_sized(const uint8_t *at)
{
	size_t len = *at++;
	if (len >= 0x80) {
		len &= 0x7f;
		unsigned shift = 7;
		do {
			len |= (size_t)(*at & 0x7f) << shift;
			shift += 7;
		} while (*at++ >= 0x80);
	}
	return slice_of(at, len);
}

static inline struct slice
block_partition(const struct block *block, uint32_t piece)
{
	return block_sized(block->bytes + block->pieces[piece].offset);
}

/** @partition is what block_partition() gave. */
static inline struct tombstone
block_partition_tombstone(struct slice partition)
{
	const uint8_t *at = partition.ptr + partition.len;
	if (likely(*at == 0))
		return NO_TOMBSTONE;
	struct reader in = {at, at + VARINT_MAX_BYTES + sizeof(int64_t)};
	return tombstone_read(&in);
}

static inline struct slice
block_position(const struct block *block, uint32_t fragment)
{
	return block_sized(block->bytes + block->fragment_offsets[fragment]);
}

static inline struct fragment
block_fragment(const struct block *block, uint32_t fragment)
{
	struct slice position = block_position(block, fragment);
	return (struct fragment){position, block_sized(position.ptr + position.len)};
}

/** Start fetching the header and the directory of a block of small partitions, all at once. */
static inline void
block_prefetch(const struct block *block)
{
	prefetch_bytes(block, 6 * CACHE_LINE_BYTES);
}
