/* size_tiered.c: merging runs of about the same size. */
#include "storage/compaction/strategy.h"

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

void
choice_propose_tiers(struct choice *choice, struct run **runs, size_t count, struct run_label label)
{
	const struct storage_options *options = &choice->files->table->storage;
	runs_sort_by_size(runs, count);
	for (size_t start = 0, length; start < count; start += length) {
		length = bucket_length(options, runs + start, count - start);
		if (length >= options->min_threshold)
			choice_propose(choice, runs + start, length, label);
	}
}

void
size_tiered_choose(struct choice *choice)
{
	choice_propose_tiers(choice, choice->free_runs.items, choice->free_runs.count,
			     (struct run_label){0});
}
