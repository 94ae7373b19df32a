/* hash_map.h: byte strings to pointers. The order of iteration depends only on the calls made. */
#pragma once
#include "base/slice.h"

struct hash_map_entry {
	struct slice key; /* Borrowed: keep it inside the value. */
	uint64_t hash;
	void *value; /* NULL in an unused entry. */
};

/** Zeroed, it is empty. */
struct hash_map {
	struct hash_map_entry *entries;
	size_t count;
	size_t capacity;
};

/** Frees neither keys nor values. */
void hash_map_free(struct hash_map *map);
/** NULL if absent. */
void *hash_map_get(const struct hash_map *map, struct slice key);
/** Returns the value that it replaced, or NULL. @value is not NULL. */
void *hash_map_put(struct hash_map *map, struct slice key, void *value);
/** Returns the value that it removed, or NULL. */
void *hash_map_remove(struct hash_map *map, struct slice key);
/** The used entry after @entry (NULL for the first), or NULL. */
struct hash_map_entry *hash_map_next(const struct hash_map *map, struct hash_map_entry *entry);

/** The body neither adds nor removes. */
#define hash_map_for_each(entry, map)                                                              \
	for (struct hash_map_entry *entry = hash_map_next(map, NULL); entry != NULL;               \
	     entry = hash_map_next(map, entry))
