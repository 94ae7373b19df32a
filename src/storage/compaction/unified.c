/* unified.c: levels by the size of a run, each as tiered or as leveled as its parameter says. */
#include <math.h>

#include "storage/compaction/strategy.h"

static double
fanout(int32_t scaling)
{
	return 2 + fabs((double)scaling);
}

/* @smallest stands in until a flush has been seen. */
static double
flush_bytes(const struct table_files *files, const struct run *smallest)
{
	uint64_t bytes = files->table->storage.unified.flush_bytes
				 ?: files->flush_bytes	?: smallest->bytes;
	return (double)MAX(bytes, MIN(MIB, files->shard->file_bytes_max));
}

void
unified_choose(struct choice *choice)
{
	const int32_t *scaling = choice->files->table->storage.unified.scaling;
	struct run **runs = choice->free_runs.items;
	size_t count = choice->free_runs.count;
	runs_sort_by_size(runs, count);
	/* Half a flush short, so that a merge of a full level does not fall back into it. */
	double limit = flush_bytes(choice->files, runs[0]) * (1 - 0.5 / fanout(scaling[0]));
	for (size_t level = 0, start = 0; level < UNIFIED_LEVELS && start < count; level++) {
		limit *= fanout(scaling[level]);
		size_t length = 0;
		while (start + length < count && (double)runs[start + length]->bytes < limit)
			length++;
		if ((double)length >= (scaling[level] > 0 ? fanout(scaling[level]) : 2))
			choice_propose(choice, runs + start, length, (struct run_label){0});
		start += length;
	}
}

uint64_t
unified_file_bytes(const struct unified_options *options, uint64_t run_bytes)
{
	double bytes = (double)run_bytes;
	double count = options->base_file_count;
	double excess = bytes / (count * (double)options->target_file_bytes);
	if (excess > 1)
		count *= exp2(round((1 - options->growth) * log2(excess)));
	if (options->min_file_bytes > 0)
		count = MAX(MIN(count, floor(bytes / (double)options->min_file_bytes)), 1);
	return (uint64_t)(bytes / count) + 1;
}
