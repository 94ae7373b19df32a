#include "query/describe/cluster_row.h"

#include "types/composite.h"

static bool
shows_ownership(const char *keyspace)
{
	return keyspace && !keyspace_is_system(keyspace);
}

/** From the token that ends each range to its replicas. */
static const struct type *
ownership_type(struct arena *arena)
{
	const struct type *text = type_native(TYPE_TEXT);
	return type_map(arena, text, type_list(arena, text, true), true);
}

struct column_specs
cluster_row_columns(struct arena *arena, const char *keyspace)
{
	static const char *const names[] = {"cluster", "partitioner", "snitch", "range_ownership"};
	struct column_spec *columns = arena_array(arena, struct column_spec, ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		columns[i] = (struct column_spec){"system", "describe", names[i],
						  type_native(TYPE_TEXT)};
	columns[ARRAY_SIZE(names) - 1].type = ownership_type(arena);
	return (struct column_specs){columns, ARRAY_SIZE(names) - !shows_ownership(keyspace)};
}

static struct slice
replica_addresses(struct arena *arena, const struct ring *ring, const struct replica_set *replicas,
		  const struct type *list)
{
	struct buffer value = buffer_in(arena);
	struct composite_builder builder = composite_begin(&value, list);
	for (size_t i = 0; i < replicas->count; i++) {
		struct address address = ring->members[replicas->nodes[i]].address;
		composite_add(&builder, slice_of_string(arena_printf(
						arena, "/%s", address_format(address).text)));
	}
	return composite_end(&builder);
}

static struct slice
ownership(struct arena *arena, const struct placement *placement)
{
	const struct ring *ring = placement->ring;
	const struct type *type = ownership_type(arena);
	struct slice *items = arena_array(arena, struct slice, 2 * ring->token_count);
	for (size_t i = 0; i < ring->token_count; i++) {
		struct slice token = ring->tokens[i].token;
		items[2 * i] = slice_of_string(token_format(ring->partitioner, arena, token));
		items[2 * i + 1] = replica_addresses(
			arena, ring, placement_replicas(placement, token), type->parameters[1]);
	}
	return composite_build(arena, type, items, 2 * ring->token_count);
}

static struct slice
without_package(const char *class_name)
{
	const char *dot = strrchr(class_name, '.');
	return slice_of_string(dot ? dot + 1 : class_name);
}

struct error *
cluster_row_put(struct buffer *rows, struct arena *arena, const struct cluster *cluster,
		const char *keyspace)
{
	const struct cluster_state *state = cluster->state;
	result_put_value(rows, slice_of_string(state->cluster_name));
	result_put_value(rows, without_package(partitioner_name(cluster->partitioner)));
	result_put_value(rows, without_package(cluster->config->snitch));
	if (!shows_ownership(keyspace))
		return NULL;
	const struct keyspace *found = schema_keyspace(state->schema, keyspace);
	if (found == NULL)
		return error_invalid(arena, "'%s' not found in keyspaces", keyspace);
	result_put_value(rows, ownership(arena, state->placements[found->slot]));
	return NULL;
}
