#include "cli/bench/histogram.h"

/* A bucket's index is the count of low bits dropped from its values, then the bits that remain. */
enum {
	PER_DOUBLING = 1 << HISTOGRAM_PRECISION_BITS
};

void
histogram_add(struct histogram *histogram, uint64_t value)
{
	unsigned dropped = 63 - HISTOGRAM_PRECISION_BITS - __builtin_clzll(value | PER_DOUBLING);
	histogram->buckets[dropped * PER_DOUBLING + (value >> dropped)]++;
	histogram->count++;
	histogram->max = MAX(histogram->max, value);
}

static uint64_t
highest_in_bucket(uint64_t index)
{
	uint64_t dropped = index < PER_DOUBLING ? 0 : index / PER_DOUBLING - 1;
	return ((index - dropped * PER_DOUBLING + 1) << dropped) - 1;
}

uint64_t
histogram_quantile(const struct histogram *histogram, double fraction)
{
	uint64_t seen = 0;
	for (size_t index = 0; index < ARRAY_SIZE(histogram->buckets); index++) {
		seen += histogram->buckets[index];
		if (seen > 0 && (double)seen >= fraction * (double)histogram->count)
			return MIN(highest_in_bucket(index), histogram->max);
	}
	return 0;
}
