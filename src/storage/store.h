/* store.h: one shard's data: its commit log, memtables and files. Only that shard uses it. */
#pragma once
#include "base/list.h"
#include "row/mutation.h"
#include "row/read.h"
#include "storage/statistics/sampling.h"

struct store;

struct store_config {
	const char *directory; /* This shard's own; made if missing. */
	size_t memory_bytes;   /* The most for the cache; memtables get a third as much. */
	/* 0: acknowledge after the sync. Otherwise acknowledge at once, and sync this often. */
	uint32_t sync_period_ms;
	/* 0 for the defaults. */
	size_t log_segment_bytes;
	size_t log_total_bytes;
	size_t memtable_bytes;
	size_t file_bytes;

	/* Finding data of a later generation means that the schema is damaged. 0 for no limit. */
	uint64_t generation_max;
	/*
	 * Dropped or truncated, but recovered for store_hold() until the next store_set_tables().
	 */
	const struct table *const *departed;
	size_t departed_count;
};

/** Recover the data of @tables, as store_set_tables() takes them. Yields. */
MUST_USE struct error *store_open(struct arena *arena, const struct store_config *config,
				  const struct table *const *tables, size_t count,
				  struct store **store);
/** No call may be under way. Unflushed data stays in the log. Yields. */
void store_close(struct store *store);

/**
 * Make @tables the full set. The data of any other table, or of an earlier generation, is
 * deleted, so the definitions must be durable already. Takes references. Does not yield.
 */
void store_set_tables(struct store *store, const struct table *const *tables, size_t count);

/** What a write_watcher leaves in a write whose outcome it wants to know. */
struct write_watch {
	/* The last thing that store_write_wait() does. May yield. */
	void (*end)(struct write_watch *watch, bool has_failed);
};

/** One record in the log. The caller fills in the first four fields. */
struct store_write {
	const struct mutation *mutations; /* Recovered all or none. */
	size_t count;
	bool always_syncs; /* Wait for the sync even with a sync period, though reads do not. */
	/* Do not wait for memory that only streams hold, as they may be waiting for this write. */
	bool passes_streams;

	struct list link;
	struct fiber *waiter;
	bool done;
	const struct error *error;
	struct sample sample;
	struct uuid sampled_table;
	struct write_watch *watch;
};

struct write_watcher {
	/* @write is about to take its place. This may add mutations, and must not yield. */
	void (*begin)(struct write_watcher *watcher, struct arena *arena,
		      struct store_write *write);
};

/** Show @watcher the writes to these tables, and no others. Call it after store_set_tables(). */
void store_watch(struct store *store, struct write_watcher *watcher, const struct uuid *tables,
		 size_t count);

/**
 * Put @write in the log, after every write begun before it; it must then be waited for. Yields
 * only before taking its place, while memory or the log is full. Refuses unknown tables and
 * generations. A mutation of an earlier generation is accepted and has no effect.
 */
MUST_USE struct error *store_write_begin(struct store *store, struct arena *arena,
					 struct store_write *write);
/** Wait until @write is durable and reads see it. After an error it may still turn up. Yields. */
MUST_USE struct error *store_write_wait(struct store *store, struct arena *arena,
					struct store_write *write);

static inline MUST_USE struct error *
store_write(struct store *store, struct arena *arena, const struct mutation *mutations,
	    size_t count)
{
	struct store_write write = {mutations, count};
	TRY(store_write_begin(store, arena, &write));
	return store_write_wait(store, arena, &write);
}

/** A snapshot of a table as it is now. Does not yield. Close it soon: it pins memory and files. */
MUST_USE struct error *store_stream(struct store *store, struct arena *arena, struct uuid table,
				    struct stream_scope scope, struct row_stream **stream);
/** read_execute() on a snapshot. Yields if it must go to the disk, or runs long. */
MUST_USE struct error *store_read(struct store *store, struct arena *arena,
				  const struct read_command *command, struct read_result *result);

/** Write what the table holds in memory to a file. Yields. */
MUST_USE struct error *store_flush(struct store *store, struct arena *arena, struct uuid table);
/** Merge all of the table's files. Yields. */
MUST_USE struct error *store_compact(struct store *store, struct arena *arena, struct uuid table);

/** Ahead of closing: compactions under way fail with ECANCELED, and no more begin. */
void store_stop_compacting(struct store *store);

/** The arrival sequence of the latest write. It only grows, also across restarts. */
uint64_t store_sequence(const struct store *store);
/**
 * Other replicas no longer need the table's tombstones that arrived up to @sequence. At first 0.
 */
void store_set_purge_horizon(struct store *store, struct uuid table, uint64_t sequence);

struct table_statistics {
	uint64_t writes; /* Begun since the store was opened, durable or not. */
	uint64_t memtable_bytes;
	uint64_t file_count;
	uint64_t file_bytes;
	uint64_t partitions; /* Counted once for each memtable or file that holds them. */
};

/** Add the table's figures to @sum. */
void store_add_statistics(struct store *store, struct uuid table, struct table_statistics *sum);
