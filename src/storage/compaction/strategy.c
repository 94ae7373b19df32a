#include "storage/compaction/strategy.h"

#include "storage/compaction/compaction.h"
#include "storage/index/attachment.h"

static int
compare_sizes(const void *left, const void *right)
{
	const struct run *a = *(struct run *const *)left;
	const struct run *b = *(struct run *const *)right;
	return COMPARE(a->bytes, b->bytes)
		       ?: COMPARE(a->files[0].sstable->id.number, b->files[0].sstable->id.number);
}

void
runs_sort_by_size(struct run **runs, size_t count)
{
	if (count > 1)
		qsort((void *)runs, count, sizeof(struct run *), compare_sizes);
}

size_t
choice_runs_max(const struct choice *choice)
{
	return MIN(MAX(choice->files->table->storage.max_threshold, 2), compaction_inputs_max());
}

void
choice_propose(struct choice *choice, struct run *const *runs, size_t count, struct run_label label)
{
	size_t most = choice_runs_max(choice);
	choice->due_runs += count;
	choice->due_jobs += (count + most - 1) / most;
	/* The fullest set costs reads the most; of equals, the first is cheapest. */
	if (MIN(count, most) <= choice->job.sections.count)
		return;
	choice->job.sections.count = 0;
	choice->job.label = label;
	for (size_t i = 0; i < MIN(count, most); i++)
		job_add_run(&choice->job, choice->arena, runs[i]);
}

struct choice
strategy_choose(const struct table_files *files, struct arena *arena, int64_t now)
{
	static void (*const strategies[])(struct choice *) = {
		[STRATEGY_SIZE_TIERED] = size_tiered_choose,
		[STRATEGY_LEVELED] = leveled_choose,
		[STRATEGY_UNIFIED] = unified_choose,
		[STRATEGY_TIME_WINDOW] = time_window_choose,
	};
	struct choice choice = {files, arena, now, .job = {"Compaction"}};
	vec_for_each(run, &files->runs) {
		if ((*run)->compaction == NULL && (*run)->label.lane != LANE_OVERFLOW)
			vec_push(arena, &choice.free_runs, *run);
	}
	if (files->table->storage.compaction_enabled && choice.free_runs.count > 0)
		strategies[files->table->storage.strategy](&choice);
	return choice;
}

uint64_t
strategy_file_bytes(const struct table_files *files, uint64_t input_bytes)
{
	const struct storage_options *options = &files->table->storage;
	uint64_t bytes = MAX(files->shard->config.file_bytes, attachments_sstable_bytes(files));
	if (options->strategy == STRATEGY_LEVELED)
		bytes = options->leveled.file_bytes;
	else if (options->strategy == STRATEGY_UNIFIED && input_bytes > 0)
		bytes = unified_file_bytes(&options->unified, input_bytes);
	else if (options->strategy == STRATEGY_UNIFIED)
		bytes = MIN(bytes, options->unified.target_file_bytes);
	return MIN(bytes, files->shard->file_bytes_max);
}
