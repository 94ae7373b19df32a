/* snapshot.h: a table's rows and indexes on one shard, as they were at one moment. */
#pragma once
#include "storage/index/attachment.h"
#include "storage/table_store.h"

struct index_snapshot {
	struct arena *arena;
	struct table_store *store;
	const struct table *table; /* The shard's own version. */
	struct shard_indexing *counts;
	size_t memtable_count;
	struct memtable *memtables[2];
	struct row_stream *memtable_streams[2];
	run_vec runs;
	VEC(struct index_view *) views;
	VEC(struct attachment *) attachments;
};

/** Does not yield. Close it soon: it pins memory and files. */
struct index_snapshot index_snapshot_take(struct table_store *store, struct arena *arena);
/** Has files rebuilt that were found to be damaged, and a memtable flushed that asks for it. */
void index_snapshot_close(struct index_snapshot *snapshot);

/** Fails with os_error EINPROGRESS unless every SSTable has its part. Yields. */
MUST_USE struct error *index_snapshot_view(struct index_snapshot *snapshot,
					   const struct table_index *index,
					   const struct index_view **view);

/** The sources of one partition. */
struct partition_sources {
	struct row_stream **streams;
	size_t count; /* Of runs. There is room for the memtables after them. */
};

/** Opening several before reading any lets their cache misses overlap. Does not yield. */
struct partition_sources index_snapshot_locate(struct index_snapshot *snapshot, struct arena *arena,
					       struct slice partition);
void partition_sources_close(struct partition_sources *sources);
/** read_execute() on the partition's @sources, ascending. Yields. */
MUST_USE struct error *index_snapshot_read(struct index_snapshot *snapshot, struct arena *arena,
					   struct partition_sources *sources,
					   const struct read_command *command,
					   struct read_result *result);
/** The same for any command. Yields. */
MUST_USE struct error *index_snapshot_scan(struct index_snapshot *snapshot, struct arena *arena,
					   const struct read_command *command,
					   struct read_result *result);
