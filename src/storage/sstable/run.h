/* run.h: files whose partitions do not overlap, in order, which read as one. Immutable. */
#pragma once
#include "storage/sstable/sstable.h"
#include "storage/statistics/shape.h"

/** What TimeWindow keeps apart within a window; and the last, what every strategy does. */
enum lane {
	LANE_NONE,
	LANE_EXPIRING,
	LANE_LATE, /* Expiring, but written well after its window, so it outlives the rest. */
	LANE_LASTING,
	LANE_OVERFLOW, /* Pieces of rows that are too large for a block. Merged only on request. */
};

/** A run's place in its table's strategy. No answer depends on it. */
struct run_label {
	unsigned level;
	enum lane lane;
	uint64_t family; /* Shared by the parts of a run that is split, or 0. Not stored. */
};

struct run {
	size_t references;
	/* Partitions before this have been compacted into another run, and are not shown. */
	struct slice floor;
	uint64_t bytes;
	const struct compaction *compaction; /* That has claimed it, or NULL. */
	bool is_set_aside;		     /* Claimed, but no input. */
	struct run_label label;
	size_t count; /* At least 1. */
	struct run_file {
		uint64_t last_prefix;
		struct sstable *sstable;
	} files[];
};

/** With one reference. Copies @floor, which may be empty, and takes references to the files. */
struct run *run_new(struct sstable *const *sstables, size_t count, struct slice floor);
/** @run, which may be NULL, with @sstable after its files. */
struct run *run_with_file(const struct run *run, struct sstable *sstable);
/** What is left of @run from @floor on; NULL if nothing is. */
struct run *run_from(const struct run *run, struct slice floor);
/** @count of its files, from @first. */
struct run *run_part(const struct run *run, size_t first, size_t count);
/** Both in one, or NULL unless @upper begins after @lower and its floor hides nothing. */
struct run *run_joined(const struct run *lower, const struct run *upper);
struct row_summary run_summary(const struct run *run);
void run_free(struct run *run);

static inline struct run *
run_ref(struct run *run)
{
	run->references++;
	return run;
}

static inline void
run_unref(struct run *run)
{
	if (--run->references == 0)
		run_free(run);
}

/** The first file that ends at or after @key, which has @prefix; count if there is none. */
static inline size_t
run_find(const struct run *run, uint64_t prefix, struct slice key)
{
	size_t low = 0;
	size_t high = run->count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		const struct run_file *file = &run->files[middle];
		if (file->last_prefix != prefix
			    ? file->last_prefix < prefix
			    : slice_compare(file->sstable->last_partition, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static inline struct slice
run_first_partition(const struct run *run)
{
	return run->files[0].sstable->facts.first_partition;
}

static inline struct slice
run_last_partition(const struct run *run)
{
	return run->files[run->count - 1].sstable->last_partition;
}

static inline bool
run_hides(const struct run *run, struct slice partition)
{
	return unlikely(run->floor.len > 0) && slice_compare(partition, run->floor) < 0;
}
