/* distribution.h: counts of numbers, small enough to keep for every table and file. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

enum {
	/* One for each number below 8, and then four for each doubling. The last takes the rest. */
	DISTRIBUTION_BUCKETS = 160
};

/** Zeroed, it is empty. */
struct distribution {
	uint64_t count;
	uint64_t sum;
	uint64_t min;
	uint64_t max;
	uint64_t buckets[DISTRIBUTION_BUCKETS];
};

static inline void
distribution_add(struct distribution *distribution, uint64_t value, uint64_t times)
{
	unsigned shift = (unsigned)(61 - __builtin_clzll(value | 4));
	uint64_t bucket = 4 * shift + (value >> shift);
	distribution->buckets[MIN(bucket, DISTRIBUTION_BUCKETS - 1)] += times;
	distribution->min = distribution->count == 0 ? value : MIN(distribution->min, value);
	distribution->max = MAX(distribution->max, value);
	distribution->count += times;
	distribution->sum += value * times;
}

/** The highest number that falls in @bucket, unless that is the last. */
uint64_t distribution_bucket_max(uint64_t bucket);
void distribution_merge(struct distribution *into, const struct distribution *other);
/** A number that @fraction of them do not exceed, up to a quarter too high; 0 if there are none. */
uint64_t distribution_quantile(const struct distribution *distribution, double fraction);

void distribution_write(struct buffer *out, const struct distribution *distribution);
/** Fails @in if it is malformed. */
void distribution_read(struct reader *in, struct distribution *distribution);
