#include "base/distribution.h"

uint64_t
distribution_bucket_max(uint64_t bucket)
{
	return bucket < 8 ? bucket : ((bucket % 4 + 5) << (bucket / 4 - 1)) - 1;
}

void
distribution_merge(struct distribution *into, const struct distribution *other)
{
	if (other->count == 0)
		return;
	into->min = into->count == 0 ? other->min : MIN(into->min, other->min);
	into->max = MAX(into->max, other->max);
	into->count += other->count;
	into->sum += other->sum;
	for (size_t bucket = 0; bucket < DISTRIBUTION_BUCKETS; bucket++)
		into->buckets[bucket] += other->buckets[bucket];
}

uint64_t
distribution_quantile(const struct distribution *distribution, double fraction)
{
	uint64_t seen = 0;
	for (uint64_t bucket = 0; bucket + 1 < DISTRIBUTION_BUCKETS; bucket++) {
		seen += distribution->buckets[bucket];
		if (seen == 0 || (double)seen < fraction * (double)distribution->count)
			continue;
		return MIN(distribution_bucket_max(bucket), distribution->max);
	}
	return distribution->max;
}

void
distribution_write(struct buffer *out, const struct distribution *distribution)
{
	buffer_put_varint(out, distribution->sum);
	buffer_put_varint(out, distribution->min);
	buffer_put_varint(out, distribution->max);
	for (size_t bucket = 0; bucket < DISTRIBUTION_BUCKETS; bucket++) {
		if (distribution->buckets[bucket] == 0)
			continue;
		buffer_put_varint(out, distribution->buckets[bucket]);
		buffer_put_u8(out, (uint8_t)bucket);
	}
	buffer_put_varint(out, 0);
}

void
distribution_read(struct reader *in, struct distribution *distribution)
{
	*distribution = (struct distribution){.sum = reader_varint(in)};
	distribution->min = reader_varint(in);
	distribution->max = reader_varint(in);
	for (uint64_t count; (count = reader_varint(in)) != 0;) {
		uint8_t bucket = reader_u8(in);
		if (bucket >= DISTRIBUTION_BUCKETS) {
			reader_fail(in);
			return;
		}
		distribution->buckets[bucket] += count;
		distribution->count += count;
	}
}
