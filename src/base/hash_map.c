#include "base/hash_map.h"

#include <xxhash.h>

void
hash_map_free(struct hash_map *map)
{
	free(map->entries);
	*map = (struct hash_map){0};
}

/* The entry that holds @key, or the unused one where it would go. */
static struct hash_map_entry *
probe(const struct hash_map *map, struct slice key, uint64_t hash)
{
	for (size_t i = hash;; i++) {
		struct hash_map_entry *entry = &map->entries[i & (map->capacity - 1)];
		if (entry->value == NULL || (entry->hash == hash && slice_equal(entry->key, key)))
			return entry;
	}
}

static void
grow(struct hash_map *map)
{
	struct hash_map grown = {.count = map->count, .capacity = MAX(map->capacity * 2, 8)};
	grown.entries = xcalloc(grown.capacity, sizeof(*grown.entries));
	hash_map_for_each(entry, map)
		*probe(&grown, entry->key, entry->hash) = *entry;
	free(map->entries);
	*map = grown;
}

void *
hash_map_get(const struct hash_map *map, struct slice key)
{
	return map->count ? probe(map, key, XXH3_64bits(key.ptr, key.len))->value : NULL;
}

void *
hash_map_put(struct hash_map *map, struct slice key, void *value)
{
	ASSERT(value != NULL);
	if (map->count * 2 >= map->capacity)
		grow(map);
	uint64_t hash = XXH3_64bits(key.ptr, key.len);
	struct hash_map_entry *entry = probe(map, key, hash);
	void *replaced = entry->value;
	map->count += replaced == NULL;
	*entry = (struct hash_map_entry){key, hash, value};
	return replaced;
}

void *
hash_map_remove(struct hash_map *map, struct slice key)
{
	if (map->count == 0)
		return NULL;
	struct hash_map_entry *entry = probe(map, key, XXH3_64bits(key.ptr, key.len));
	void *removed = entry->value;
	if (removed == NULL)
		return NULL;

	/* Pull back each later entry that the hole would cut off from its home. */
	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(entry - map->entries);
	for (size_t i = (hole + 1) & mask; map->entries[i].value != NULL; i = (i + 1) & mask) {
		if (((i - map->entries[i].hash) & mask) >= ((i - hole) & mask)) {
			map->entries[hole] = map->entries[i];
			hole = i;
		}
	}
	map->entries[hole].value = NULL;
	map->count--;
	return removed;
}

struct hash_map_entry *
hash_map_next(const struct hash_map *map, struct hash_map_entry *entry)
{
	for (size_t i = entry ? (size_t)(entry - map->entries) + 1 : 0; i < map->capacity; i++)
		if (map->entries[i].value != NULL)
			return &map->entries[i];
	return NULL;
}
