#include "schema/option_map.h"

#include "base/text_codec.h"

const char *
option_map_get(struct option_map map, const char *key)
{
	for (size_t i = 0; i < map.count; i++)
		if (strcmp(map.items[i].key, key) == 0)
			return map.items[i].value;
	return NULL;
}

void
option_map_set(struct arena *arena, struct option_map *map, const char *key, const char *value)
{
	struct option_entry *items = arena_array(arena, struct option_entry, map->count + 1);
	size_t count = 0, from = 0;
	while (from < map->count && strcmp(map->items[from].key, key) < 0)
		items[count++] = map->items[from++];
	if (from < map->count && strcmp(map->items[from].key, key) == 0)
		from++;
	if (value != NULL)
		items[count++] =
			(struct option_entry){arena_strdup(arena, key), arena_strdup(arena, value)};
	while (from < map->count)
		items[count++] = map->items[from++];
	*map = (struct option_map){items, count};
}

const char *
option_map_take(struct arena *arena, struct option_map *map, const char *key)
{
	const char *value = option_map_get(*map, key);
	option_map_set(arena, map, key, NULL);
	return value;
}

bool
option_map_equal(struct option_map a, struct option_map b)
{
	if (a.count != b.count)
		return false;
	for (size_t i = 0; i < a.count; i++)
		if (strcmp(a.items[i].key, b.items[i].key) != 0 ||
		    strcmp(a.items[i].value, b.items[i].value) != 0)
			return false;
	return true;
}

struct option_map
option_map_copy(struct arena *arena, struct option_map map)
{
	struct option_entry *items = arena_array(arena, struct option_entry, map.count);
	for (size_t i = 0; i < map.count; i++)
		items[i] = (struct option_entry){arena_strdup(arena, map.items[i].key),
						 arena_strdup(arena, map.items[i].value)};
	return (struct option_map){items, map.count};
}

void
option_map_write(struct buffer *out, struct option_map map)
{
	buffer_put_varint(out, map.count);
	for (size_t i = 0; i < map.count; i++) {
		buffer_put_text(out, map.items[i].key);
		buffer_put_text(out, map.items[i].value);
	}
}

struct option_map
option_map_read(struct reader *in, struct arena *arena)
{
	size_t count = reader_count(in);
	struct option_entry *items = arena_array(arena, struct option_entry, count);
	for (size_t i = 0; i < count; i++) {
		items[i].key = reader_text(in, arena);
		items[i].value = reader_text(in, arena);
	}
	return (struct option_map){items, count};
}
