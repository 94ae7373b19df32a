/* strategy.h: which runs a table's compaction class wants merged. Nothing here yields. */
#pragma once
#include "storage/compaction/job.h"

/** What a strategy is asked, and its answer. */
struct choice {
	const struct table_files *files;
	struct arena *arena;
	int64_t now;
	run_vec free_runs; /* It may reorder them. */

	struct job job; /* The most urgent. */
	size_t due_runs;
	size_t due_jobs;
};

struct choice strategy_choose(const struct table_files *files, struct arena *arena, int64_t now);
/** The size of the files that a merge of @input_bytes writes; for a flush, pass 0. */
uint64_t strategy_file_bytes(const struct table_files *files, uint64_t input_bytes);

/* The strategies. */

void size_tiered_choose(struct choice *choice);
void leveled_choose(struct choice *choice);
void unified_choose(struct choice *choice);
void time_window_choose(struct choice *choice);

/** The lowest level that has room for @bytes. */
unsigned leveled_level_for(const struct table_files *files, uint64_t bytes);
uint64_t unified_file_bytes(const struct unified_options *options, uint64_t run_bytes);
/** Order @runs by window and lane, oldest first. */
void time_window_sort(struct time_window_options options, struct arena *arena, run_vec *runs);
/** How many of the sorted @runs have the window and lane of the one at @start. */
size_t time_window_group_length(struct time_window_options options, const run_vec *runs,
				size_t start);

/* What they share. */

/** The most runs that one job may merge. */
size_t choice_runs_max(const struct choice *choice);
void runs_sort_by_size(struct run **runs, size_t count);
/** @runs, which ascend by size, are due. The fullest set that is proposed becomes the job. */
void choice_propose(struct choice *choice, struct run *const *runs, size_t count,
		    struct run_label label);
/** Propose each bucket of similar @runs that is full enough. Reorders them. */
void choice_propose_tiers(struct choice *choice, struct run **runs, size_t count,
			  struct run_label label);
