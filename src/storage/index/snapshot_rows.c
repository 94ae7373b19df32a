/* snapshot_rows.c: reading a snapshot's rows. */
#include "storage/index/snapshot.h"
#include "storage/sstable/run_stream.h"

enum {
	MEMTABLE_ROW_BYTES_USUAL = 384
};

/** The streams of the runs, with room for the memtables' after them. */
struct sources {
	struct row_stream **streams;
	size_t count;
};

/* @lookup is NULL for all partitions. */
static inline struct sources
open_sources(const struct index_snapshot *snapshot, struct arena *arena,
	     const struct lookup *lookup, bool reversed)
{
	size_t most = snapshot->runs.count + snapshot->memtable_count;
	struct sources sources = {(struct row_stream **)arena_alloc(arena, most * sizeof(void *))};
	vec_for_each(run, &snapshot->runs) {
		struct row_stream *stream =
			lookup != NULL ? run_stream_of_partition(*run, arena, lookup, reversed)
				       : run_stream_for_scan(*run, arena, reversed);
		if (stream != NULL)
			sources.streams[sources.count++] = stream;
	}
	return sources;
}

static inline void
close_sources(struct sources *sources)
{
	while (sources->count > 0)
		stream_close(&sources->streams[--sources->count]);
}

/* It is not to be closed: the memtables' streams are the snapshot, and serve every read. */
static inline struct row_stream *
merge_sources(const struct index_snapshot *snapshot, struct arena *arena,
	      const struct sources *sources, struct slice partition, bool reversed)
{
	size_t count = sources->count;
	for (size_t i = 0; i < snapshot->memtable_count; i++) {
		if (!slice_is_null(partition) &&
		    tree_find(&snapshot->memtables[i]->partitions, partition) == NULL)
			continue;
		snapshot->memtable_streams[i]->reversed = reversed;
		sources->streams[count++] = snapshot->memtable_streams[i];
	}
	return stream_merge(arena, sources->streams, count, reversed);
}

struct error *
index_snapshot_scan(struct index_snapshot *snapshot, struct arena *arena,
		    const struct read_command *command, struct read_result *result)
{
	struct slice partition = command->partition;
	struct lookup lookup = lookup_of(partition);
	SCOPED(close_sources)
	struct sources sources = open_sources(
		snapshot, arena, slice_is_null(partition) ? NULL : &lookup, command->reversed);
	return read_execute(arena,
			    merge_sources(snapshot, arena, &sources, partition, command->reversed),
			    snapshot->table, command, NULL, result);
}

/* Each step is taken for all rows before the next, so that their cache misses overlap. */
static void
locate_rows(const struct index_snapshot *snapshot, struct arena *arena,
	    const struct row_fetch *fetches, size_t count, struct sources *sources)
{
	struct lookup lookups[SNAPSHOT_FETCH_MAX];
	uint64_t prefixes[SNAPSHOT_FETCH_MAX];
	for (size_t i = 0; i < count; i++) {
		lookups[i] = lookup_of(fetches[i].partition);
		prefixes[i] = lookups[i].prefix;
		vec_for_each(run, &snapshot->runs)
			run_prefetch(*run, &lookups[i]);
	}
	for (size_t i = 0; i < count; i++)
		sources[i] = open_sources(snapshot, arena, &lookups[i], false);
	for (size_t i = 0; i < snapshot->memtable_count && count > 1; i++) {
		struct tree_key *matches[SNAPSHOT_FETCH_MAX];
		tree_prefetch(&snapshot->memtables[i]->partitions, prefixes, count, matches);
		for (size_t at = 0; at < count; at++)
			if (matches[at] != NULL)
				tree_prefetch_owner(matches[at], MEMTABLE_ROW_BYTES_USUAL);
	}
	for (size_t i = 0; i < count; i++)
		for (size_t at = 0; at < sources[i].count; at++)
			run_stream_prefetch(sources[i].streams[at], prefixes[i]);
}

struct error *
index_snapshot_fetch(struct index_snapshot *snapshot, struct arena *arena,
		     const struct read_command *command, const struct row_fetch *fetches,
		     size_t count, row_judge_fn *judge, void *context)
{
	ASSERT(count <= SNAPSHOT_FETCH_MAX);
	struct sources sources[SNAPSHOT_FETCH_MAX];
	locate_rows(snapshot, arena, fetches, count, sources);
	SCOPED(arena_free) struct arena scratch = {0};
	struct row_finder finder = {
		&scratch,
		{snapshot->table, command->now, NO_TOMBSTONE, PURGE_NOTHING, true},
		command->with_static_row};
	struct error *error = NULL;
	bool goes_on = true;
	for (size_t i = 0; i < count; i++) {
		if (goes_on) {
			bool is_live;
			error = row_find(&finder,
					 merge_sources(snapshot, &scratch, &sources[i],
						       fetches[i].partition, false),
					 &fetches[i], &is_live);
			goes_on = error == NULL &&
				  judge(context, &fetches[i], is_live ? &finder.row : NULL);
		}
		close_sources(&sources[i]);
		if (scratch.bytes_held > 0)
			arena_reset(&scratch);
	}
	return error;
}
