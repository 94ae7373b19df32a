#include "coordinator/latency.h"

enum {
	SAMPLES_KEPT = 8192,
	SAMPLES_PER_ANSWER = 128,
};

void
latency_add(struct latency_histogram *histogram, uint64_t nanoseconds)
{
	nanoseconds = MIN(MAX(nanoseconds, 4), UINT64_MAX / 4);
	unsigned power = 63 - (unsigned)__builtin_clzll(nanoseconds);
	histogram->counts[4 * (size_t)power + ((nanoseconds >> (power - 2)) & 3)]++;
	if (++histogram->total % SAMPLES_PER_ANSWER == 0 || histogram->total < SAMPLES_PER_ANSWER)
		histogram->last_answer = 0;
	if (histogram->total < SAMPLES_KEPT)
		return;
	histogram->total = 0;
	for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
		histogram->counts[i] /= 2;
		histogram->total += histogram->counts[i];
	}
}

uint64_t
latency_percentile(struct latency_histogram *histogram, double percentile)
{
	if (histogram->total == 0)
		return 0;
	if (histogram->last_answer != 0 && histogram->last_percentile == percentile)
		return histogram->last_answer;
	double wanted = MIN(MAX(histogram->total * percentile / 100, 1), histogram->total);
	size_t bucket = 0;
	for (uint32_t seen = histogram->counts[0]; seen < wanted;)
		seen += histogram->counts[++bucket];
	histogram->last_percentile = percentile;
	histogram->last_answer = (uint64_t)(5 + bucket % 4) << (bucket / 4 - 2);
	return histogram->last_answer;
}
