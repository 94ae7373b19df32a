/* option_map.h: the value of an option that is a map, such as replication or compaction. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

struct option_entry {
	const char *key;
	const char *value;
};

/** Text to text, sorted by key. Zeroed, it is empty. Copies share their entries. */
struct option_map {
	const struct option_entry *items;
	size_t count;
};

/** NULL if absent. */
const char *option_map_get(struct option_map map, const char *key);
/** Give @key a copy of @value, or remove it if that is NULL. Copies of @map do not change. */
void option_map_set(struct arena *arena, struct option_map *map, const char *key,
		    const char *value);
/** Remove @key, and return the value that it had, or NULL. */
const char *option_map_take(struct arena *arena, struct option_map *map, const char *key);
bool option_map_equal(struct option_map a, struct option_map b);
struct option_map option_map_copy(struct arena *arena, struct option_map map);
void option_map_write(struct buffer *out, struct option_map map);
struct option_map option_map_read(struct reader *in, struct arena *arena);
