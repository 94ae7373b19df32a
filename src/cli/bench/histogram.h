/* histogram.h: counts of numbers of any size, to one part in 128. */
#pragma once
#include "base/base.h"

enum {
	HISTOGRAM_PRECISION_BITS = 7
};

/** Zeroed, it is empty. */
struct histogram {
	uint64_t count;
	uint64_t max;
	uint64_t buckets[(65 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS];
};

void histogram_add(struct histogram *histogram, uint64_t value);
/** A number that @fraction of the values do not exceed. Rounds up; 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);
