/* snapshot.h: a table's rows and indexes on one shard, as they were at one moment. */
#pragma once
#include "storage/index/attachment.h"
#include "storage/table_store.h"

struct index_snapshot {
	struct arena *arena;
	struct table_store *store;
	const struct table *table; /* The shard's own version. */
	struct shard_indexing *counts;
	struct key_range keys; /* Its indexes leave out the files that lie beyond these. */
	size_t memtable_count;
	struct memtable *memtables[2];
	struct row_stream *memtable_streams[2];
	run_vec runs;
	VEC(struct index_view *) views;
	VEC(struct attachment *) attachments;
};

/** Does not yield. Close it soon: it pins memory and files. */
struct index_snapshot index_snapshot_take(struct table_store *store, struct arena *arena,
					  struct key_range keys);
/** Has files rebuilt that were found to be damaged, and a memtable flushed that asks for it. */
void index_snapshot_close(struct index_snapshot *snapshot);

/** Fails with os_error EINPROGRESS unless each memtable and SSTable has its part. */
MUST_USE struct error *index_snapshot_view(struct index_snapshot *snapshot,
					   const struct table_index *index,
					   const struct index_view **view);

enum {
	SNAPSHOT_FETCH_MAX = TREE_PREFETCH_MAX
};

/* As search_source_ops has them, in snapshot_rows.c. These yield. */

MUST_USE struct error *index_snapshot_scan(struct index_snapshot *snapshot, struct arena *arena,
					   const struct read_command *command,
					   struct read_result *result);
MUST_USE struct error *index_snapshot_fetch(struct index_snapshot *snapshot, struct arena *arena,
					    const struct read_command *command,
					    const struct row_fetch *fetches, size_t count,
					    row_judge_fn *judge, void *context);
