/*
 * leveled.c: levels whose files do not overlap, each the fanout times as large as the one before.
 * Level 0 holds the flushes. Any other is one run, or after an interrupted compaction a few.
 */
#include <math.h>

#include "storage/compaction/compaction.h"
#include "storage/compaction/strategy.h"

struct level {
	run_vec runs; /* The free ones. */
	uint64_t bytes;
	bool is_busy;
};

static double
capacity(const struct table_files *files, unsigned level)
{
	return (double)strategy_file_bytes(files, 0) *
	       pow(files->table->storage.leveled.fanout, level);
}

unsigned
leveled_level_for(const struct table_files *files, uint64_t bytes)
{
	unsigned level = 1;
	while (level < COMPACTION_LEVELS - 1 && (double)bytes > capacity(files, level))
		level++;
	return level;
}

static void
measure_levels(const struct choice *choice, struct level levels[COMPACTION_LEVELS])
{
	vec_for_each(run, &choice->files->runs) {
		if ((*run)->label.lane == LANE_OVERFLOW)
			continue;
		struct level *level = &levels[(*run)->label.level];
		if ((*run)->compaction != NULL) {
			level->is_busy = true;
			continue;
		}
		level->bytes += (*run)->bytes;
		vec_push(choice->arena, &level->runs, *run);
	}
	list_for_each(link, &choice->files->shard->running) {
		const struct compaction *running = container_of(link, struct compaction, link);
		if (running->files == choice->files)
			levels[running->writer.label.level].is_busy = true;
	}
	levels[0].is_busy = false;
}

/* Returns the bytes of @level that overlap @span, and adds them to @job unless it is NULL. */
static uint64_t
find_overlap(const struct level *level, struct span span, struct arena *arena, struct job *job)
{
	uint64_t bytes = 0;
	vec_for_each(item, &level->runs) {
		struct run *run = *item;
		size_t first = run_find(run, key_prefix(span.first), span.first), end = first;
		for (;
		     end < run->count &&
		     slice_compare(run->files[end].sstable->facts.first_partition, span.last) <= 0;
		     end++)
			bytes += run->files[end].sstable->id.bytes;
		if (job != NULL && end > first)
			vec_push(arena, &job->sections, (struct section){run, first, end - first});
	}
	return bytes;
}

static struct span
take_flushes(struct choice *choice, struct level *level)
{
	runs_sort_by_size(level->runs.items, level->runs.count);
	run_vec taken = {level->runs.items, MIN(level->runs.count, choice_runs_max(choice))};
	vec_for_each(run, &taken)
		job_add_run(&choice->job, choice->arena, *run);
	return runs_span(&taken);
}

/* The one that makes the next level rewrite the least for its size. */
static struct span
take_cheapest_file(struct choice *choice, const struct level *level, const struct level *next)
{
	struct section best = {0};
	struct span best_span = {0};
	double best_cost = INFINITY;
	vec_for_each(run, &level->runs) {
		for (size_t i = 0; i < (*run)->count; i++) {
			const struct sstable *sstable = (*run)->files[i].sstable;
			struct span span = {sstable->facts.first_partition,
					    sstable->last_partition};
			double cost = (double)find_overlap(next, span, NULL, NULL) /
				      (double)sstable->id.bytes;
			if (cost < best_cost) {
				best = (struct section){*run, i, 1};
				best_span = span;
				best_cost = cost;
			}
		}
	}
	vec_push(choice->arena, &choice->job.sections, best);
	return best_span;
}

static void
promote(struct choice *choice, struct level *levels, unsigned from)
{
	struct job *job = &choice->job;
	struct span span = from == 0 ? take_flushes(choice, &levels[0])
				     : take_cheapest_file(choice, &levels[from], &levels[from + 1]);
	find_overlap(&levels[from + 1], span, choice->arena, job);
	job->label.level = from + 1;
	if (from > 0 && job->sections.count == 1 &&
	    choice->files->table->storage.leveled.moves_files)
		job->method = JOB_MOVE;
}

/* How many times over it is full. Notes what is due. */
static double
fullness(struct choice *choice, const struct level *level, unsigned number)
{
	double file_bytes = capacity(choice->files, 0);
	if (number == 0) {
		double score = MAX((double)level->runs.count, (double)level->bytes / file_bytes) /
			       choice->files->table->storage.min_threshold;
		choice->due_runs += score >= 1 ? level->runs.count : 0;
		choice->due_jobs += score >= 1;
		return score;
	}
	double excess = (double)level->bytes - capacity(choice->files, number);
	if (excess <= 0)
		return 0;
	choice->due_runs += (size_t)ceil(excess / file_bytes);
	choice->due_jobs += (size_t)ceil(excess / file_bytes);
	return (double)level->bytes / capacity(choice->files, number);
}

void
leveled_choose(struct choice *choice)
{
	struct level levels[COMPACTION_LEVELS] = {0};
	measure_levels(choice, levels);
	unsigned fullest = 0;
	double best = 0;
	for (unsigned i = 0; i < COMPACTION_LEVELS - 1; i++) {
		double score = fullness(choice, &levels[i], i);
		if (score > best && !levels[i].is_busy && !levels[i + 1].is_busy) {
			best = score;
			fullest = i;
		}
	}
	run_vec *flushes = &levels[0].runs;
	if (best >= 1) {
		promote(choice, levels, fullest);
	} else if (flushes->count >= 2 * (size_t)choice->files->table->storage.min_threshold) {
		/* They pile up while level 1 is busy, and every read looks at each. */
		struct choice tiers = *choice;
		choice_propose_tiers(&tiers, flushes->items, flushes->count, (struct run_label){0});
		choice->job = tiers.job;
	}
}
