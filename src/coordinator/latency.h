/* latency.h: how long recent reads took, for deciding when to ask another replica. */
#pragma once
#include "base/base.h"

enum {
	LATENCY_BUCKETS = 64 * 4 /* Four for each power of two. */
};

/** Zeroed, it is empty. */
struct latency_histogram {
	uint32_t counts[LATENCY_BUCKETS];
	uint32_t total;
	double last_percentile;
	uint64_t last_answer;
};

/** Older samples count for less and less. */
void latency_add(struct latency_histogram *histogram, uint64_t nanoseconds);
/** At most a quarter too high, and a few samples behind; 0 if there are none. */
uint64_t latency_percentile(struct latency_histogram *histogram, double percentile);
