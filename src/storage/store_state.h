/* store_state.h: what the parts of a store share. Private to storage/. */
#pragma once
#include "base/hash_map.h"
#include "storage/log/commit_log.h"
#include "storage/table_store.h"

struct store {
	bool syncs_each_write;
	struct hash_map tables; /* By id; those that have departed, by id and generation. */
	struct table_store *last_found;
	struct shard_files *files;
	struct commit_log *log;
	struct write_watcher *watcher; /* NULL if no table is watched. */
	struct list lookups;	       /* Those that stand aside: see lookup/lookup.h. */
	struct row_scratch scratch;
	struct mutex committing_intake;
	uint64_t applied_sequence;
	uint64_t recovered_generation_max;

	/* Flushing begins at half of either limit, and writers wait at the whole. */
	size_t memtable_bytes;
	size_t memtable_bytes_declared; /* To the core's budget. */
	size_t memtable_bytes_max;
	size_t log_bytes_max;
	/* If not 0, acknowledged writes up to here are in no log: writers wait for a flush. */
	uint64_t unlogged_sequence;
	struct wait_queue room;
	struct event flush_wanted;
	struct wait_group flusher;
	struct arena flush_arena;
	struct error *flush_failure; /* Of the latest attempt. */
	bool replay_cannot_flush;
	bool closing;
};

/** NULL if there is none. */
static inline struct table_store *
store_find_table(struct store *store, struct uuid id)
{
	if (store->last_found == NULL || !uuid_equal(store->last_found->id, id))
		store->last_found = hash_map_get(&store->tables, uuid_slice(&id));
	return store->last_found;
}

/** An error unless the table exists, in @generation or a later one. */
static inline MUST_USE struct error *
store_require_table(struct store *store, struct arena *arena, struct uuid id, uint64_t generation,
		    struct table_store **table)
{
	*table = store_find_table(store, id);
	if (unlikely(*table == NULL || (*table)->table->generation < generation))
		return error_invalid(arena, "table with id %s does not exist",
				     uuid_format(id).text);
	return NULL;
}

/** In use or departed. NULL if there is none. */
struct table_store *store_find_generation(struct store *store, struct uuid id, uint64_t generation);
/** Take @table out of use, and unless it is held, delete it. */
void store_forget_table(struct store *store, struct table_store *table);

/** Refuse recovered data of a @generation that the schema has not reached. */
MUST_USE struct error *store_check_generation(const struct store *store, struct arena *arena,
					      uint64_t generation);

/* apply.c: from log records to memtables. */

/** For commit_log_config. */
void store_apply(void *store, uint64_t first_sequence, struct slice records);
MUST_USE struct error *store_replay(void *store, struct arena *arena, uint64_t first_sequence,
				    struct slice records);

/* flusher.c: keeping memory and the log within their limits. */

/** For files_config. */
extern const struct memtable_ops store_memtable_ops;

void flusher_start(struct store *store);
/** Yields. */
void flusher_stop(struct store *store);
/** Tell the core's budget what the memtables hold now. */
void flusher_declare(struct store *store);
/** Call after memtables have grown. */
void flusher_check(struct store *store);
/** For commit_log_config. */
void flusher_save_unlogged(void *store);
/** Call after memtables have gone: frees log segments, and wakes writers and searches. */
void flusher_release(struct store *store);
/** Flush the table that relieves the most pressure, if there is any. Yields. */
MUST_USE struct error *flusher_step(struct store *store, struct arena *arena);
/** Wait until a write may enter. Overloaded if that takes long, or flushing fails. Yields. */
MUST_USE struct error *flusher_admit(struct store *store, struct arena *arena,
				     const struct store_write *write);
