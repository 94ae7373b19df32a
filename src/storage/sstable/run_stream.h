/* run_stream.h: the row stream of a run. Opening one takes a reference, and does not yield. */
#pragma once
#include "storage/sstable/run.h"

/** A partition, with what every run needs to look it up. */
struct lookup {
	struct index_key start;
	uint64_t prefix;
	uint64_t hash;
};

static inline struct lookup
lookup_of(struct slice partition)
{
	return (struct lookup){
		{partition, POSITION_OF_STATIC_ROW}, key_prefix(partition), filter_hash(partition)};
}

/** Shows that one partition at most. NULL if what is in memory shows that the run lacks it. */
struct row_stream *run_stream_of_partition(struct run *run, struct arena *arena,
					   const struct lookup *lookup, bool reversed);
/* For a reader of several partitions: prefetch what opening one, and seeking it, will touch. */
void run_prefetch(const struct run *run, const struct lookup *lookup);
void run_stream_prefetch(struct row_stream *base, uint64_t prefix);
/** Shows all of it, and caches only what fits without evicting. */
struct row_stream *run_stream_for_scan(struct run *run, struct arena *arena, bool reversed);
/** Shows all of it, ascending, and leaves the cache as it is. */
struct row_stream *run_stream_for_one_pass(struct run *run, struct arena *arena);
/** The same, but it reads far ahead from the start. */
struct row_stream *run_stream_for_compaction(struct run *run, struct arena *arena);
/** How far such a stream has come through the files of its run. */
uint64_t run_stream_bytes_passed(struct row_stream *stream);
