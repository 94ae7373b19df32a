#include "storage/compaction/size_tiered.h"

static int
compare_sizes(const void *left, const void *right)
{
	const struct run *a = *(struct run *const *)left;
	const struct run *b = *(struct run *const *)right;
	if (a->bytes != b->bytes)
		return COMPARE(a->bytes, b->bytes);
	return COMPARE(a->files[0].sstable->id.number, b->files[0].sstable->id.number);
}

/* How many of the ascending @runs belong with the first. */
static size_t
bucket_length(const struct storage_options *options, struct run *const *runs, size_t count)
{
	double total = (double)runs[0]->bytes;
	size_t length = 1;
	for (; length < count; length++) {
		double size = (double)runs[length]->bytes;
		double average = total / (double)length;
		bool similar = size > average * options->bucket_low &&
			       size < average * options->bucket_high;
		if (!similar && runs[length]->bytes >= options->min_sstable_size)
			break;
		total += size;
	}
	return length;
}

size_t
size_tiered_select(const struct storage_options *options, run_vec *runs)
{
	if (runs->count == 0)
		return 0;
	qsort((void *)runs->items, runs->count, sizeof(struct run *), compare_sizes);
	size_t due = 0;
	size_t best_start = 0;
	size_t best_length = 0;
	for (size_t start = 0; start < runs->count;) {
		size_t length = bucket_length(options, runs->items + start, runs->count - start);
		if (length >= MAX(options->min_threshold, 2)) {
			due += length;
			/* The fullest bucket costs reads the most; of equals, the first is
			 * cheapest. */
			if (length > best_length) {
				best_start = start;
				best_length = length;
			}
		}
		start += length;
	}
	runs->count = MIN(best_length, MAX(options->max_threshold, 2));
	memmove((void *)runs->items, (void *)(runs->items + best_start),
		runs->count * sizeof(struct run *));
	return due;
}
