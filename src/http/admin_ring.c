/* admin_ring.c: endpoints about the cluster, as this node sees it. */
#include "cluster/cluster.h"
#include "http/admin.h"
#include "http/json_writer.h"
#include "row/key.h"
#include "types/literal.h"

static void
add_address(struct buffer *out, const char *key, const struct member *member)
{
	json_add_string(out, key, address_format_host(member->address).text);
}

/** The part of the ring that ends at token @index. */
static double
range_share(const struct ring *ring, size_t index)
{
	if (ring->token_count == 1)
		return 1;
	size_t before = (index + ring->token_count - 1) % ring->token_count;
	uint64_t width = ring->tokens[index].prefix - ring->tokens[before].prefix;
	/* RandomPartitioner's tokens have 127 bits. */
	return (double)(ring->partitioner == PARTITIONER_RANDOM ? width << 1 : width) / 0x1p64;
}

/** By member: the part of the ring that it has tokens for, or replicas of under @placement. */
static double *
ownership(struct arena *arena, const struct ring *ring, const struct placement *placement)
{
	double *shares = arena_array(arena, double, ring->member_count);
	for (size_t index = 0; index < ring->token_count; index++) {
		const struct ring_token *token = &ring->tokens[index];
		struct replica_set owners = {&token->node, 1};
		if (placement != NULL)
			owners = *placement_replicas(placement, token->token);
		for (size_t owner = 0; owner < owners.count; owner++)
			shares[owners.nodes[owner]] += range_share(ring, index);
	}
	return shares;
}

static struct error *
find_keyspace(const struct cluster_state *state, struct arena *arena, const char *name,
	      const struct keyspace **keyspace)
{
	*keyspace = schema_keyspace(state->schema, name);
	return *keyspace != NULL ? NULL
				 : error_invalid(arena, "Keyspace [%s] does not exist", name);
}

/** Yields only before it looks at the cluster. */
static struct error *
add_nodes(struct admin_target *target, struct http_exchange *exchange)
{
	uint64_t own_load = admin_load_bytes(target, exchange->arena);
	const struct cluster *cluster = target->clusters[0];
	const struct ring *ring = cluster->state->ring;
	const char *name = http_query_parameter(exchange, "keyspace");
	const struct keyspace *keyspace = NULL;
	if (name != NULL)
		TRY(find_keyspace(cluster->state, exchange->arena, name, &keyspace));
	const double *shares =
		ownership(exchange->arena, ring,
			  keyspace ? cluster->state->placements[keyspace->slot] : NULL);

	struct buffer *out = &exchange->response;
	json_add_string(out, "keyspace", name);
	json_open(out, "nodes", '[');
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		const struct peer *peer = &cluster->peers[node];
		bool is_self = node == cluster->self;
		if (member->state == MEMBER_REMOVED)
			continue;
		json_open(out, NULL, '{');
		add_address(out, "address", member);
		json_add_count(out, "storage_port", member->address.port);
		json_add_string(out, "host_id", uuid_format(member->host_id).text);
		json_add_string(out, "datacenter", member->datacenter);
		json_add_string(out, "rack", member->rack);
		json_add_boolean(out, "up", is_self ? target->mode == NODE_NORMAL : peer->alive);
		json_add_string(out, "state",
				member->state == MEMBER_NORMAL ? "normal" : "joining");
		json_add_count(out, "load_bytes", is_self ? own_load : peer->load_bytes);
		json_add_count(out, "token_count", member->token_count);
		if (ring->partitioner == PARTITIONER_BYTE_ORDERED)
			json_add_string(out, "owns", NULL);
		else
			json_add_fraction(out, "owns", shares[node]);
		json_close(out, '}');
	}
	json_close(out, ']');
	return NULL;
}

struct error *
admin_status(struct admin_target *target, struct http_exchange *exchange)
{
	json_open(&exchange->response, NULL, '{');
	TRY(add_nodes(target, exchange));
	json_close(&exchange->response, '}');
	return NULL;
}

struct error *
admin_ring(struct admin_target *target, struct http_exchange *exchange)
{
	struct buffer *out = &exchange->response;
	json_open(out, NULL, '{');
	TRY(add_nodes(target, exchange));
	const struct ring *ring = target->clusters[0]->state->ring;
	json_open(out, "tokens", '[');
	for (size_t index = 0; index < ring->token_count; index++) {
		const struct ring_token *token = &ring->tokens[index];
		json_open(out, NULL, '{');
		json_add_string(out, "token",
				token_format(ring->partitioner, exchange->arena, token->token));
		json_add_string(out, "host_id",
				uuid_format(ring->members[token->node].host_id).text);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}

static void
add_schema_versions(struct buffer *out, struct arena *arena, const struct cluster *cluster)
{
	const struct ring *ring = cluster->state->ring;
	const char **versions = arena_array(arena, const char *, ring->member_count);
	for (size_t node = 0; node < ring->member_count; node++) {
		struct uuid_text version =
			uuid_format(cluster_schema_version(cluster, (node_id)node));
		if (ring->members[node].state != MEMBER_REMOVED)
			versions[node] = cluster->peers[node].alive
						 ? arena_strdup(arena, version.text)
						 : "UNREACHABLE";
	}
	json_open(out, "schema_versions", '{');
	for (size_t first = 0; first < ring->member_count; first++) {
		const char *version = versions[first];
		if (version == NULL)
			continue;
		json_open(out, version, '[');
		for (size_t node = first; node < ring->member_count; node++) {
			if (versions[node] != NULL && strcmp(versions[node], version) == 0) {
				add_address(out, NULL, &ring->members[node]);
				versions[node] = NULL;
			}
		}
		json_close(out, ']');
	}
	json_close(out, '}');
}

static void
add_keyspaces(struct buffer *out, const struct schema *schema)
{
	json_open(out, "keyspaces", '{');
	for (size_t index = 0; index < schema->keyspace_count; index++) {
		const struct option_map *replication = &schema->keyspaces[index]->replication;
		json_open(out, schema->keyspaces[index]->name, '{');
		for (size_t option = 0; option < replication->count; option++)
			json_add_string(out, replication->items[option].key,
					replication->items[option].value);
		json_close(out, '}');
	}
	json_close(out, '}');
}

struct error *
admin_describe_cluster(struct admin_target *target, struct http_exchange *exchange)
{
	const struct cluster *cluster = target->clusters[0];
	struct buffer *out = &exchange->response;
	json_open(out, NULL, '{');
	json_add_string(out, "name", cluster->state->cluster_name);
	json_add_string(out, "id", uuid_format(cluster->state->cluster_id).text);
	json_add_string(out, "snitch", cluster->config->snitch);
	json_add_string(out, "partitioner", partitioner_name(cluster->partitioner));
	json_add_count(out, "log_position", cluster->state->position);
	add_schema_versions(out, exchange->arena, cluster);
	add_keyspaces(out, cluster->state->schema);
	json_close(out, '}');
	return NULL;
}

/** The text up to the next colon that has no backslash before it; NULL after the last. */
static const char *
next_component(struct arena *arena, const char **rest)
{
	if (*rest == NULL)
		return NULL;
	struct buffer component = buffer_in(arena);
	const char *at = *rest;
	for (; *at != '\0' && *at != ':'; at++) {
		at += at[0] == '\\' && at[1] == ':';
		buffer_put_u8(&component, (uint8_t)*at);
	}
	*rest = *at == ':' ? at + 1 : NULL;
	return buffer_string(&component);
}

static struct error *
parse_key(struct arena *arena, const struct table *table, const char *text, struct slice *values)
{
	uint32_t count = table->partition_key_count;
	for (uint32_t index = 0; index < count; index++) {
		const struct column *column = &table->columns[index];
		const char *component = count == 1 ? text : next_component(arena, &text);
		if (component == NULL || (count > 1 && index == count - 1 && text != NULL))
			return error_invalid(arena,
					     "the partition key of %s.%s has %u parts; put colons "
					     "between them, and write \\: for a colon in one",
					     table->keyspace, table->name, count);
		if (column->type->parameter_count > 0)
			return error_invalid(arena, "key column %s is not of a native type",
					     column->name);
		TRY(value_parse(arena, column->type, slice_of_string(component), &values[index]));
	}
	return NULL;
}

struct error *
admin_get_endpoints(struct admin_target *target, struct http_exchange *exchange)
{
	struct arena *arena = exchange->arena;
	const struct cluster *cluster = target->clusters[0];
	const char *keyspace_name = http_query_parameter(exchange, "keyspace");
	const char *table_name = http_query_parameter(exchange, "table");
	const char *key = http_query_parameter(exchange, "key");
	if (keyspace_name == NULL || table_name == NULL || key == NULL)
		return error_invalid(arena, "a keyspace, a table and a key are needed");
	const struct keyspace *keyspace;
	TRY(find_keyspace(cluster->state, arena, keyspace_name, &keyspace));
	const struct table *table = keyspace_table(keyspace, table_name);
	if (table == NULL)
		return error_invalid(arena, "Table [%s.%s] does not exist", keyspace_name,
				     table_name);

	struct slice *values = arena_array(arena, struct slice, table->partition_key_count);
	struct slice partition;
	TRY(parse_key(arena, table, key, values));
	TRY(partition_encode(arena, cluster->partitioner, table, values, &partition));
	const struct replica_set *replicas =
		placement_replicas(cluster_state_placement(cluster->state, table), partition);

	struct buffer *out = &exchange->response;
	json_open(out, NULL, '{');
	json_add_string(out, "token",
			token_format(cluster->partitioner, arena,
				     partition_token(cluster->partitioner, partition)));
	json_open(out, "endpoints", '[');
	for (size_t index = 0; index < replicas->count; index++)
		add_address(out, NULL, cluster_member(cluster, replicas->nodes[index]));
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}
