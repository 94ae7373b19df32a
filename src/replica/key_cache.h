/* key_cache.h: state for the keys being worked on, ahead of what the store has synced. */
#pragma once
#include "base/buffer.h"
#include "base/hash_map.h"
#include "base/list.h"
#include "runtime/sync.h"

/** The first member of each entry. What follows it starts out as zeros. */
struct cached_key {
	struct key_cache *cache;
	struct list idle_link;
	struct buffer key;
	size_t users;
	struct mutex lock; /* For its users. */
	bool loaded;	   /* Likewise. */
	bool spoiled;	   /* It may differ from the store, and goes with its last user. */
};

/** Keeps every entry in use, and a bounded number of those used last. */
struct key_cache {
	size_t entry_size;
	struct hash_map entries;
	struct list idle;
	size_t idle_count;
};

void key_cache_init(struct key_cache *cache, size_t entry_size);
/** No entry is in use. */
void key_cache_destroy(struct key_cache *cache);

/** Drop the entries that are not in use, since the store has changed under them. */
void key_cache_forget_idle(struct key_cache *cache);

/** The entry for @key, made if need be. */
struct cached_key *key_cache_acquire(struct key_cache *cache, struct slice key);
/** For SCOPED(); it may be NULL. */
void key_cache_release(struct cached_key **entry);
