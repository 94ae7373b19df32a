/* batch_log.h: logged batches that this shard keeps until they are known to be applied. */
#pragma once
#include "base/hash_map.h"
#include "storage/store.h"

struct logged_batch {
	struct list link;
	uint64_t stored_at; /* Monotonic; 0 if it was found at start-up. */
	uint64_t tried_at;  /* For whoever replays it; at first stored_at. */
	uint64_t epoch;	    /* In which it was stored; 0 likewise. */
	int64_t timestamp;
	size_t key_size;
	uint8_t key[];
};

struct batch_log {
	const struct table *table;
	struct store *store;
	struct list open; /* Oldest first. */
	struct hash_map by_key;
	/* The first one's stored_at, or UINT64_MAX. Other shards read it. */
	_Atomic uint64_t oldest_at;
};

/** Gives it a table, for the store to open with. */
void batch_log_init(struct batch_log *log);
/** Find the batches in @store. Yields. */
MUST_USE struct error *batch_log_recover(struct batch_log *log, struct arena *arena,
					 struct store *store);
void batch_log_destroy(struct batch_log *log);

/** Durably keep @mutations, as mutations_write() gives them. A key is used once. Yields. */
MUST_USE struct error *batch_log_store(struct batch_log *log, struct arena *arena, struct slice key,
				       struct slice mutations, int64_t timestamp, uint64_t epoch);
/** @mutations is null if the batch is not there. Yields. */
MUST_USE struct error *batch_log_get(struct batch_log *log, struct arena *arena, struct slice key,
				     struct slice *mutations);
/** It need not be there. Yields. */
MUST_USE struct error *batch_log_remove(struct batch_log *log, struct arena *arena,
					struct slice key);
