#include "replica/key_cache.h"

enum {
	IDLE_ENTRIES_MAX = 2048,
	IDLE_KEY_MAX_BYTES = 1024,
};

void
key_cache_init(struct key_cache *cache, size_t entry_size)
{
	*cache = (struct key_cache){.entry_size = entry_size};
	list_init(&cache->idle);
}

static void
free_entry(struct cached_key *entry)
{
	buffer_free(&entry->key);
	free(entry);
}

void
key_cache_destroy(struct key_cache *cache)
{
	ASSERT(cache->idle_count == cache->entries.count);
	list_for_each_safe(link, &cache->idle)
		free_entry(container_of(link, struct cached_key, idle_link));
	hash_map_free(&cache->entries);
}

static void
leave_idle_list(struct cached_key *entry)
{
	list_remove(&entry->idle_link);
	entry->cache->idle_count--;
}

void
key_cache_forget_idle(struct key_cache *cache)
{
	list_for_each_safe(link, &cache->idle) {
		struct cached_key *entry = container_of(link, struct cached_key, idle_link);
		leave_idle_list(entry);
		hash_map_remove(&cache->entries, buffer_slice(&entry->key));
		free_entry(entry);
	}
}

static struct cached_key *
blank_entry(struct key_cache *cache)
{
	if (cache->idle_count < IDLE_ENTRIES_MAX)
		return xcalloc(1, cache->entry_size);
	struct cached_key *oldest = container_of(cache->idle.next, struct cached_key, idle_link);
	leave_idle_list(oldest);
	hash_map_remove(&cache->entries, buffer_slice(&oldest->key));
	struct buffer key = oldest->key;
	memset(oldest, 0, cache->entry_size);
	oldest->key = key;
	return oldest;
}

struct cached_key *
key_cache_acquire(struct key_cache *cache, struct slice key)
{
	struct cached_key *entry = hash_map_get(&cache->entries, key);
	if (entry == NULL) {
		entry = blank_entry(cache);
		entry->cache = cache;
		buffer_set(&entry->key, key);
		hash_map_put(&cache->entries, buffer_slice(&entry->key), entry);
	} else if (entry->users == 0) {
		leave_idle_list(entry);
	}
	entry->users++;
	return entry;
}

void
key_cache_release(struct cached_key **held)
{
	struct cached_key *entry = *held;
	if (entry == NULL || --entry->users > 0)
		return;
	struct key_cache *cache = entry->cache;
	/* A burst may leave more entries idle than are worth keeping. */
	if (entry->spoiled || entry->key.len > IDLE_KEY_MAX_BYTES ||
	    cache->idle_count >= 2 * (size_t)IDLE_ENTRIES_MAX) {
		hash_map_remove(&cache->entries, buffer_slice(&entry->key));
		free_entry(entry);
		return;
	}
	list_push_back(&cache->idle, &entry->idle_link);
	cache->idle_count++;
}
