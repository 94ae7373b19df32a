/*
 * state.h: what lies behind storage/files/files.h.
 *
 * A table's files share a stem, "<table id>-<number>". They are stem.manifest and, for each
 * SSTable, stem-<number>.sst. The manifest is there before the first SSTable and after the last,
 * so a lost manifest is noticed. Dropping a table renames it to stem.dropped; of those, the one
 * with the highest sequence stays, as "retired".
 */
#pragma once
#include "base/hash_map.h"
#include "storage/files/files.h"
#include "storage/files/runs.h"
#include "storage/index/indexing.h"

#define MANIFEST_SUFFIX ".manifest"
#define DROPPED_SUFFIX ".dropped"
#define SSTABLE_SUFFIX ".sst"
#define RETIRED_NAME "retired"

struct table_files {
	run_vec runs; /* As the manifest has them, each with a reference. */
	struct shard_files *shard;
	const struct table *table; /* NULL until it is attached. */
	void *owner;
	struct table_key {
		struct uuid id;
		uint64_t generation;
	} key;
	char *stem;
	uint64_t sequence;

	struct mutex manifest_lock;
	bool has_manifest;
	bool manifest_in_doubt;	 /* The disk may have one whose writing was reported as failed. */
	VEC(uint64_t) leftovers; /* SSTables to unlink once the manifest is not in doubt. */

	struct list link; /* In the shard's tables, or its dropped. */
	bool dropped;
	struct wait_group work; /* Flushes and compactions. */

	struct table_indexing indexing;

	struct list candidate_link;
	unsigned backlog; /* Runs that are due to be compacted. */
	size_t pending_jobs;
	unsigned full_requests;	 /* Waiting for every run to be free. */
	struct wait_queue freed; /* Woken when a compaction lets go of its runs. */
	uint64_t retry_delay_ns;
	uint64_t flush_bytes; /* A moving average; 0 before the first flush. */

	/* Compactions that consult other runs. Two must not rely on each other. */
	unsigned sifters;
	int64_t review_at; /* The Unix second at which time alone may make work due. */
	int64_t window;	   /* Under TimeWindow, the present one at the last review, or 0. */
	bool wants_flush;
	/* Steps that reads have wasted, and that no flush or compaction has answered. */
	struct {
		uint64_t unweighed;
		uint64_t toward_flush;
		uint64_t toward_sifting;
		uint64_t next_flush_at;
	} waste;
};

struct shard_files {
	struct files_config config;
	struct sstable_context sstables;
	struct list tables;
	struct hash_map tables_by_key;
	uint64_t next_number;
	uint64_t max_sequence;
	bool has_reserve; /* See reserve.h. */

	struct shard_indexing indexing;

	struct list dropped;
	bool deleting;
	uint64_t retired_sequence;

	bool started;
	struct event stopping;
	struct wait_group fibers;
	struct list candidates; /* Tables that may have something to compact. */
	unsigned workers;
	uint64_t backlog;
	uint64_t compactions;
	uint64_t compacted_bytes;
	uint64_t expired_bytes;
	uint64_t compactions_for_reads;
	uint64_t file_bytes_max; /* Whatever a table's options say. */
	struct list running;	 /* Compactions. */
	uint64_t next_id;	 /* For those, and for families of runs. */
	struct event review_wanted;
};

static inline struct slice
table_key_slice(const struct table_key *key)
{
	return slice_of(key, sizeof(*key));
}

/** The disk is full, or the user's quota on it is. */
static inline bool
error_is_lack_of_room(const struct error *error)
{
	return error->os_error == ENOSPC || error->os_error == EDQUOT;
}

/** With no runs, and on none of the shard's lists. */
struct table_files *table_files_new(struct shard_files *shard, struct table_key key,
				    const char *stem);
/** Leaves the disk as it is. */
void table_files_free(struct table_files *files);
/** Make it the shard's files for its key, of which there are none. */
void table_files_enlist(struct table_files *files);
/** Takes a reference. */
void table_files_add_run(struct table_files *files, struct run *run);

/** Whether a memtable may hold some of @partition. The table is not dropped. */
bool memtables_may_hold(const struct table_files *files, struct slice partition);

const char *table_files_path(const struct table_files *files, struct arena *arena,
			     const char *suffix);
const char *table_files_sstable_path(const struct table_files *files, struct arena *arena,
				     uint64_t number);
