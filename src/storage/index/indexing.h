/* indexing.h: one fiber of a shard sees to it that each SSTable has just its table's indexes. */
#pragma once
#include "base/vec.h"
#include "runtime/sync.h"

struct shard_files;
struct table_files;
struct sstable;

/** Zeroed at first. */
struct shard_indexing {
	bool is_working;
	bool has_recovered;
	uint64_t first_new_number; /* SSTables from this one on were made since the start. */
	VEC(char *) to_delete;	   /* Paths. */
	const struct attachment_build *build; /* Under way in the background, or NULL. */
	struct wait_queue progressed;
	struct mutex slow_build_lock; /* Its holder may take its time, and more memory. */
	unsigned graph_searches;
	struct wait_queue graph_search_ended;
	uint64_t compared_vectors;
	uint64_t linked_vectors;
	uint64_t carried_vectors; /* That kept the links which they had before a compaction. */
};

/** Zeroed at first. */
struct table_indexing {
	bool is_due; /* Some SSTable may lack an index. */
	bool has_begun;
	uint64_t retry_at;
	uint64_t retry_delay_ns;
};

/** Open the index files that are there and delete strays, in the background. */
void indexing_start(struct shard_files *shard);
/** Call it when the table's indexes or SSTables have changed, or an index file has failed. */
void indexing_consider(struct table_files *files);
/** Those that wait for an index try again. */
void indexing_wake_searches(struct shard_files *shard);
/**
 * Index an SSTable that is not listed yet; roughly, unless it is a compaction's. Fails only on a
 * full disk, where searches could not go on with it. Else what fails is tried again later. Yields.
 */
MUST_USE struct error *indexing_attach_new(struct table_files *files, struct arena *arena,
					   struct sstable *sstable, bool is_compacted);
/** As an SSTable is freed. Unless the shard is closing, its index files go. */
void indexing_release(struct sstable *sstable);

void indexing_delete_later(struct shard_files *shard, const char *path);
/** What the builders of one SSTable's indexes share. */
size_t indexing_memory(const struct shard_files *shard);
