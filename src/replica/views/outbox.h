/*
 * outbox.h: the changes to base tables that their views have yet to follow.
 *
 * A write to a base table gets, in its own log record, a row in the shard's outbox table for each
 * partition. The row holds a *change*: the mutation without its values, but for those that are keys
 * of views. Changes wait in memory too, until they fail or fill it; then they are backlog, which is
 * found by reading the table.
 */
#pragma once
#include "runtime/sync.h"
#include "schema/schema.h"
#include "storage/store.h"

struct replica;

enum {
	/* A row's key is its base partition and so many random bytes. */
	OUTBOX_SUFFIX_BYTES = 16,
	OUTBOX_COLUMN_CHANGE = 0,
	OUTBOX_COLUMN_BUILD = 1, /* In the rows that say how far builds have come. */
};

/** A row of the outbox table. */
struct view_change {
	struct slice key;
	int64_t timestamp;
	struct mutation mutation;
};

struct open_change {
	struct view_change change;
	struct list link; /* Among the open ones. */
	struct list queue_link;
	uint64_t begun_at;
	struct wait_group *writer; /* While one waits for it, */
	struct open_change **slot; /* and where that keeps it. */
	size_t size;
	uint8_t bytes[];
};

struct outbox_queue {
	struct list changes;
	struct wait_queue worker;
};

struct view_outbox {
	struct write_watcher watcher;
	const struct table *table;
	bool is_served;	      /* Workers are running. */
	uint64_t patience_ms; /* How long a writer waits for them, in a cluster. */

	struct list open; /* Oldest first. */
	size_t open_bytes;
	struct outbox_queue fresh;
	struct outbox_queue large; /* Those that delete many rows. */
	/* When the oldest backlog was begun, outside and inside a pass over it; else UINT64_MAX. */
	uint64_t backlog_from;
	uint64_t passing_from;

	struct mutex refreshing;
	struct wait_queue builder; /* Woken when the schema changes. */
};

struct uuid outbox_table_id(void);
void outbox_init(struct view_outbox *outbox);
/** No write is under way, and no worker runs. */
void outbox_destroy(struct view_outbox *outbox);
/** After the store has been given the tables of the replica's schema. */
void outbox_follow_schema(struct replica *replica);
/** The local table of the base rows that this shard has put in @view. It has one reference. */
const struct table *view_ledger_new(const struct table *view);

/** Let the change's writer go on. */
void outbox_answer(struct open_change *change);
/** Free @change. Unless it @is_done, it is backlog now. */
void outbox_close(struct view_outbox *outbox, struct open_change *change, bool is_done);
/** Make the workers notice that they must end, and leave what waits as backlog. */
void outbox_stop(struct view_outbox *outbox);

/** When the oldest change that is not done was begun; UINT64_MAX if there is none. */
uint64_t outbox_oldest(const struct replica *replica);
/** Wait until the views have all the changes that were begun before. Yields. */
MUST_USE struct error *outbox_await(struct replica *replica, struct arena *arena,
				    uint64_t deadline);
