/* report.c: what operators are told of compactions, and of the shape of a table. */
#include "storage/compaction/purge.h"
#include "storage/compaction/strategy.h"

/* A whole counts what it has handed to a part as done. */
static uint64_t
bytes_left_in_parts(const struct shard_files *shard, const struct compaction *whole)
{
	uint64_t bytes = 0;
	list_for_each(link, &shard->running) {
		const struct compaction *part = container_of(link, struct compaction, link);
		if (part->whole == whole)
			bytes += part->total_bytes - compaction_bytes_done(part);
	}
	return bytes;
}

void
shard_files_list_compactions(const struct shard_files *shard, struct arena *arena,
			     compaction_reports *reports)
{
	list_for_each(link, &shard->running) {
		const struct compaction *compaction = container_of(link, struct compaction, link);
		if (compaction->whole != NULL)
			continue;
		uint64_t done =
			compaction_bytes_done(compaction) - bytes_left_in_parts(shard, compaction);
		vec_push(arena, reports,
			 (struct compaction_report){compaction->files->key.id, compaction->id,
						    compaction->job.kind, done,
						    compaction->total_bytes});
	}
}

static size_t
count_windows(const struct table_files *files)
{
	struct time_window_options options = files->table->storage.time_window;
	if (options.seconds == 0)
		return 0;
	SCOPED(arena_free) struct arena arena = {0};
	run_vec runs = {0};
	vec_for_each(run, &files->runs)
		vec_push(&arena, &runs, *run);
	time_window_sort(options, &arena, &runs);
	size_t count = 0;
	for (size_t i = 0; i < runs.count; i++)
		count += i == 0 || placing_of_run(options, runs.items[i]).window !=
					   placing_of_run(options, runs.items[i - 1]).window;
	return count;
}

void
table_files_add_shape(const struct table_files *files, struct table_shape *sum)
{
	int64_t grace_limit = purge_grace_limit(files->table, clock_wall_us() / 1000000);
	bool is_leveled = files->table->storage.strategy == STRATEGY_LEVELED;
	size_t windows = count_windows(files);
	sum->windows = MAX(sum->windows, windows);
	sum->runs += files->runs.count;
	sum->pending_compactions += files->pending_jobs;
	vec_for_each(run, &files->runs) {
		unsigned level = is_leveled ? (*run)->label.level : 0;
		sum->level_files[level] += (*run)->count;
		sum->level_bytes[level] += (*run)->bytes;
	}
	runs_for_each_sstable(sstable, &files->runs) {
		const struct sstable_facts *facts = &sstable->facts;
		sum->fragments += facts->mortality.items;
		sum->droppable_fragments += mortality_dead_before(&facts->mortality, grace_limit);
		sum->data_bytes += facts->data_bytes;
	}
}
