/* snapshots.h: taking and clearing a node's snapshots. Shard 0 leads, one table at a time. */
#pragma once
#include "base/list.h"
#include "base/uuid.h"
#include "base/vec.h"
#include "runtime/sync.h"

struct replica;
struct schema;
struct table;

/** Oldest first, each with a reference. */
typedef VEC(const struct schema *) schema_history;

struct snapshot_config {
	const char *directory;
	bool is_automatic; /* On DROP and TRUNCATE. */
	uint64_t automatic_ttl_ms;
	uint64_t free_bytes_min; /* With less on the disk, automatic snapshots give way. */
	/*
	 * This shard's earlier schemas, whose tables have yet to get theirs. Only while it opens.
	 */
	schema_history history;
};

#define SNAPSHOT_CONFIG_DEFAULT ((struct snapshot_config){NULL, true, 24 * 3600 * 1000, GIB})

/** Part of a replica. */
struct snapshots {
	struct snapshot_config config;
	struct list departed; /* Tables that are held for their automatic snapshot, oldest first. */
	struct wait_queue changed;
	bool is_stopping;
	struct wait_group fibers;
	uint64_t whole_after; /* Tables that depart after this entry of the log are held. */

	/* The rest is shard 0's. */
	struct mutex lock;	/* For the folder. */
	uint64_t done_position; /* Of the log, up to which automatic ones are dealt with. */
	struct event janitor_wanted;
	int64_t next_expiry;
	bool has_expendable;
};

/** With a NULL @config there are none. */
void snapshots_init(struct snapshots *snapshots, const struct snapshot_config *config);
/** On each shard, once all replicas are linked. */
void snapshots_start(struct replica *replica);
/** Finish the automatic ones that are due. On all shards before any closes. Yields. */
void snapshots_stop(struct replica *replica);
/** Before the store closes. Any that are still due wait for the next start. */
void snapshots_destroy(struct replica *replica);

/** Before the log in @metadata opens: append the schemas around the DROPs and TRUNCATEs whose
 * snapshots a crash has put off. Yields. */
MUST_USE struct error *snapshots_recall_due(struct arena *arena, const char *root,
					    const char *metadata, schema_history *history);
/** In its place, before a run that deletes tables without holding them. Yields. */
MUST_USE struct error *snapshots_waive_due(struct arena *arena, const char *root);
void schema_history_free(schema_history *history);
/** Whether @after drops or truncates @table, and that calls for an automatic snapshot. */
bool snapshot_is_due(const struct table *table, const struct schema *after);

/** Before the store hears of @after: hold what that drops or truncates. Does not yield. */
void snapshots_keep_departing(struct replica *replica, const struct schema *before,
			      const struct schema *after);

/* The rest are for shard 0, and yield. */

/** Wait for the automatic snapshots that the log calls for up to @position. */
void snapshots_settle(struct replica *replica, uint64_t position, uint64_t deadline);

struct snapshot_order {
	const char *tag;
	bool is_for_backup;
	bool skips_flush;
	uint64_t ttl_seconds; /* 0 for none. */
	VEC(struct uuid) tables;
};

/** All or none. Tables that are dropped or truncated meanwhile are left out. */
MUST_USE struct error *snapshots_take(struct replica *replica, struct arena *arena,
				      const struct snapshot_order *order);

struct snapshot_filter {
	const char *tag;       /* Empty for any. */
	const char *keyspaces; /* With commas between them; empty for any. */
	int64_t created_before;
};

/** Adds how many tables' snapshots that was to *@count. */
MUST_USE struct error *snapshots_clear(struct replica *replica, struct arena *arena,
				       const struct snapshot_filter *filter, uint64_t *count);
