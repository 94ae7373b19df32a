#include "query/ddl/replication_option.h"

#define FACTOR "replication_factor"

/** Those of @datacenter, or all for NULL. */
static size_t
count_nodes(const struct ring *ring, const char *datacenter)
{
	size_t count = 0;
	for (size_t i = 0; i < ring->member_count; i++)
		count += ring->members[i].state != MEMBER_REMOVED &&
			 (!datacenter || strcmp(ring->members[i].datacenter, datacenter) == 0);
	return count;
}

static struct error *
read_factor(struct arena *arena, const char *text, int64_t *factor)
{
	if (strchr(text, '/'))
		return error_config(arena, "Transient replication is not supported");
	if (!text_to_integer_within(text, INT32_MIN, INT32_MAX, factor))
		return error_config(arena,
				    "For input string: \"%s\": a replication factor is an integer",
				    text);
	if (*factor < 0)
		return error_config(arena, "Replication factor must be non-negative, found %s",
				    text);
	return NULL;
}

/** Put @factor into @map for @datacenter, or with NULL for the whole cluster. */
static void
set_factor(struct schema_edit *edit, struct option_map *map, const char *datacenter, int64_t factor)
{
	struct arena *arena = edit->arena;
	option_map_set(arena, map, datacenter ?: FACTOR, arena_printf(arena, "%d", (int)factor));
	size_t nodes = count_nodes(edit->ring, datacenter);
	if ((size_t)factor > nodes && !keyspace_is_system(edit->keyspace))
		vec_push(arena, &edit->warnings,
			 arena_printf(
				 arena,
				 "Your replication factor %d for keyspace %s is higher than the "
				 "number of nodes %zu%s%s",
				 (int)factor, edit->keyspace, nodes,
				 datacenter ? " for datacenter " : "", datacenter ?: ""));
}

static struct error *
refuse_entry(struct schema_edit *edit, const char *key, const char *strategy, const char *advice)
{
	return error_config(edit->arena,
			    "Unrecognized strategy option {%s} passed to %s for keyspace %s: %s",
			    key, strategy, edit->keyspace, advice);
}

static struct error *
read_simple(struct schema_edit *edit, const struct ast_option *option, struct option_map previous,
	    struct option_map *map)
{
	vec_for_each(entry, &option->entries)
		if (strcmp(entry->key, "class") != 0 && strcmp(entry->key, FACTOR) != 0)
			return refuse_entry(edit, entry->key, "SimpleStrategy",
					    "it takes only " FACTOR);
	const char *text = option_entry(option, FACTOR) ?: option_map_get(previous, FACTOR);
	if (text == NULL && previous.count > 0)
		vec_push(edit->arena, &edit->warnings,
			 "No " FACTOR " was given, so the keyspace now has one replica");
	int64_t factor;
	TRY(read_factor(edit->arena, text ?: "1", &factor));
	set_factor(edit, map, NULL, factor);
	return NULL;
}

static const char *
datacenter_list(struct arena *arena, const struct ring *ring)
{
	struct buffer list = buffer_in(arena);
	buffer_put_string(&list, "the data centres are");
	for (size_t i = 0; i < ring->datacenter_count; i++)
		if (count_nodes(ring, ring->datacenters[i]) > 0)
			buffer_printf(&list, " '%s'", ring->datacenters[i]);
	return buffer_string(&list);
}

/**
 * A data centre gets the factor named for it. Given a replication_factor, the others keep theirs,
 * and those that had none get that one. Giving nothing at all is like giving the previous one.
 */
static struct error *
read_by_datacenter(struct schema_edit *edit, const struct ast_option *option,
		   struct option_map previous, struct option_map *map)
{
	const struct ring *ring = edit->ring;
	int64_t factor;
	vec_for_each(entry, &option->entries) {
		if (strcmp(entry->key, "class") == 0)
			continue;
		TRY(read_factor(edit->arena, entry->value, &factor));
		if (factor > 0 && strcmp(entry->key, FACTOR) != 0 &&
		    count_nodes(ring, entry->key) == 0)
			return refuse_entry(edit, entry->key, "NetworkTopologyStrategy",
					    datacenter_list(edit->arena, ring));
	}

	const char *fallback = option_entry(option, FACTOR);
	if (option->entries.count == 1)
		fallback = option_map_get(previous, FACTOR) ?: "1";
	for (size_t i = 0; i < ring->datacenter_count; i++) {
		const char *datacenter = ring->datacenters[i];
		const char *text = option_entry(option, datacenter);
		if (text == NULL && fallback && count_nodes(ring, datacenter) > 0)
			text = option_map_get(previous, datacenter) ?: fallback;
		TRY(read_factor(edit->arena, text ?: "0", &factor));
		if (factor > 0)
			set_factor(edit, map, datacenter, factor);
	}
	if (map->count == 1)
		return error_config(edit->arena,
				    "Configuration for at least one datacenter must be present");
	return NULL;
}

struct error *
replication_option_read(struct schema_edit *edit, const struct ast_option *option,
			struct option_map previous, struct option_map *map)
{
	const char *class = option_entry(option, "class");
	if (class == NULL)
		return error_config(edit->arena, "Missing replication strategy class");
	class = class_in_package(edit->arena, "org.apache.cassandra.locator.", class);
	*map = (struct option_map){0};
	option_map_set(edit->arena, map, "class", class);
	if (strcmp(class, SIMPLE_STRATEGY) == 0)
		return read_simple(edit, option, previous, map);
	if (strcmp(class, NETWORK_TOPOLOGY_STRATEGY) == 0)
		return read_by_datacenter(edit, option, previous, map);
	if (strcmp(class, LOCAL_STRATEGY) == 0)
		return error_invalid(edit->arena, "Unable to use given strategy class: "
						  "LocalStrategy is reserved for internal use.");
	return error_config(edit->arena,
			    "Unable to find replication strategy class '%s': use "
			    "NetworkTopologyStrategy or SimpleStrategy",
			    class);
}
