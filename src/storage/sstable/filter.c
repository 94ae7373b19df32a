#include "storage/sstable/filter.h"

#include <math.h>
#include <xxhash.h>

uint64_t
filter_hash(struct slice partition)
{
	return XXH3_64bits(partition.ptr, partition.len);
}

struct filter
filter_build(struct buffer *out, const uint64_t *hashes, size_t count, double false_positive_chance)
{
	if (!(false_positive_chance < 1) || count == 0)
		return (struct filter){0};
	double halvings = fmin(-log2(fmax(false_positive_chance, 1e-9)), FILTER_PROBES_MAX);
	/* Lines fill unevenly, which costs the more the rarer false positives are to be. */
	double bits_per_key = halvings / M_LN2 * (1 + halvings * halvings / 800);
	struct filter filter = {
		.line_count =
			(uint32_t)((double)count * bits_per_key / (8 * FILTER_LINE_BYTES)) + 1,
		.probes = (uint32_t)fmax(1, round(halvings * 0.85)),
	};
	size_t size = (size_t)filter.line_count * FILTER_LINE_BYTES;
	uint8_t *lines = memset(buffer_extend(out, size), 0, size);
	for (size_t i = 0; i < count; i++) {
		uint64_t hash = hashes[i];
		uint8_t *line = lines + filter_line_offset(&filter, hash);
		for (uint32_t left = filter.probes; left > 0; left--) {
			unsigned bit = filter_next_bit(&hash);
			uint8_t *word = line + (size_t)bit / 64 * 8;
			store_le64(word, load_le64(word) | (uint64_t)1 << bit % 64);
		}
	}
	filter.lines = lines;
	return filter;
}
