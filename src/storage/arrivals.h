/*
 * arrivals.h: what has reached a table on this shard, for repair. Nothing here yields but
 * store_sync().
 *
 * Besides its sequence, the store notes the least timestamp of what arrives. Whatever has an
 * earlier timestamp must have arrived before, so that tells old rows from new ones wherever a
 * memtable or a compaction has mixed them. No clock is trusted: an old timestamp only widens what
 * counts as new.
 *
 * A function that takes a table does nothing once that generation of it is gone.
 */
#pragma once
#include "storage/store.h"

/** Selects at least what arrived after a sequence, if none of that has a timestamp below from. */
struct since {
	uint64_t sequence;
	int64_t from;
};

#define SINCE_EVER ((struct since){0, INT64_MIN})

struct arrivals {
	uint64_t latest;	 /* No write to the table has a later sequence. */
	uint64_t flushed;	 /* The sequence up to which its writes are in files. */
	int64_t least_timestamp; /* Since store_take_arrivals(); INT64_MAX if none has come. */
};

struct arrivals store_arrivals(struct store *store, const struct table *table);
/** The same, and begin to note the least timestamp anew. */
struct arrivals store_take_arrivals(struct store *store, const struct table *table);

/** At first: only what is in files up to @sequence is repaired. The rest counts as just come. */
void store_recall_repaired(struct store *store, const struct table *table, uint64_t sequence);
/** All that has been taken is now on every replica. */
void store_set_repaired(struct store *store, const struct table *table);
/** Every replica has what this shard holds of the table with a timestamp below the result. */
int64_t store_repaired_below(struct store *store, struct uuid table);

/** A snapshot of the memtables and files that may hold what @since selects. NULL if it is gone. */
struct row_stream *store_stream_since(struct store *store, struct arena *arena,
				      const struct table *table, struct since since);
/** The same, for a single pass, which is not worth the cache's memory. */
struct row_stream *store_stream_once(struct store *store, struct arena *arena,
				     const struct table *table, struct since since);

/**
 * Wait until all that reads have seen is durable, and neither a failed write nor an intake that is
 * being committed can turn up later. Yields.
 */
MUST_USE struct error *store_sync(struct store *store, struct arena *arena);
/** Only the first of those, which takes nothing unless the log is synced periodically. Yields. */
MUST_USE struct error *store_sync_visible(struct store *store, struct arena *arena);
