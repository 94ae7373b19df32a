/* runs.h: a list of runs, and what is asked of all its files together. */
#pragma once
#include "storage/sstable/run.h"

typedef VEC(struct run *) run_vec;

struct sstable_walk {
	const run_vec *runs;
	size_t run;
	size_t file;
};

/** NULL at the end. */
static inline struct sstable *
sstable_walk_next(struct sstable_walk *walk)
{
	if (walk->run == walk->runs->count)
		return NULL;
	const struct run *run = walk->runs->items[walk->run];
	struct sstable *sstable = run->files[walk->file++].sstable;
	if (walk->file == run->count) {
		walk->run++;
		walk->file = 0;
	}
	return sstable;
}

/** Declares @each. The run_vec at @list must not change meanwhile. */
#define runs_for_each_sstable(each, list)                                                          \
	for (struct sstable_walk walk_ = {list}; walk_.runs != NULL; walk_.runs = NULL)            \
		for (struct sstable * each; ((each) = sstable_walk_next(&walk_)) != NULL;)

static inline uint64_t
runs_bytes(const run_vec *runs)
{
	uint64_t bytes = 0;
	vec_for_each(run, runs)
		bytes += (*run)->bytes;
	return bytes;
}

/** Partitions, both ends included. */
struct span {
	struct slice first;
	struct slice last;
};

/** There is at least one run. */
static inline struct span
runs_span(const run_vec *runs)
{
	struct span span = {run_first_partition(runs->items[0]), SLICE_EMPTY};
	vec_for_each(run, runs) {
		if (slice_compare(run_first_partition(*run), span.first) < 0)
			span.first = run_first_partition(*run);
		if (slice_compare(run_last_partition(*run), span.last) > 0)
			span.last = run_last_partition(*run);
	}
	return span;
}

static inline bool
sstable_overlaps(const struct sstable *sstable, struct key_range keys)
{
	return slice_compare(sstable->last_partition, keys.start) >= 0 &&
	       (slice_is_null(keys.end) ||
		slice_compare(sstable->facts.first_partition, keys.end) < 0);
}
