/* filter.h: a Bloom filter on partitions, in which a key's bits share one cache line. */
#pragma once
#include "base/buffer.h"

enum {
	FILTER_LINE_BYTES = 64,
	FILTER_PROBES_MAX = 16,
};

/** With no lines it passes everything. */
struct filter {
	const uint8_t *lines;
	uint32_t line_count;
	uint32_t probes;
};

uint64_t filter_hash(struct slice partition);

/** Append the lines of a filter on @hashes, and return its shape. */
struct filter filter_build(struct buffer *out, const uint64_t *hashes, size_t count,
			   double false_positive_chance);

static inline size_t
filter_line_offset(const struct filter *filter, uint64_t hash)
{
	return ((hash >> 32) * filter->line_count >> 32) * FILTER_LINE_BYTES;
}

/** Stir *@hash and take the number of a bit in the line from it. */
static inline unsigned
filter_next_bit(uint64_t *hash)
{
	*hash *= 0x9e3779b97f4a7c15;
	return (unsigned)(*hash >> 55);
}

static inline bool
filter_may_hold(const struct filter *filter, uint64_t hash)
{
	const uint8_t *line = filter->lines + filter_line_offset(filter, hash);
	uint64_t all = 1;
	for (uint32_t left = filter->probes; left > 0; left--) {
		unsigned bit = filter_next_bit(&hash);
		all &= load_le64(line + (size_t)bit / 64 * 8) >> bit % 64;
	}
	return all;
}
