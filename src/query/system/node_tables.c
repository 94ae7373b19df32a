/* node_tables.c: what this node and its peers are. */
#include "cluster/cluster.h"
#include "cql/secret.h"
#include "query/prepared_cache.h"
#include "query/system/rows.h"

/* The columns that local, peers and peers_v2 share. */
static void
set_member(struct system_rows *rows, node_id node)
{
	const struct ring *ring = rows->state->ring;
	const struct member *member = &ring->members[node];
	rows_set_text(rows, "data_center", member->datacenter);
	rows_set_text(rows, "rack", member->rack);
	rows_set_uuid(rows, "host_id", member->host_id);
	rows_set_text(rows, "release_version", RELEASE_VERSION);
	rows_set_uuid(rows, "schema_version", cluster_schema_version(rows->service->cluster, node));
	struct slice *tokens = arena_array(rows->arena, struct slice, member->token_count);
	for (size_t i = 0; i < member->token_count; i++)
		tokens[i] = slice_of_string(
			token_format(ring->partitioner, rows->arena, member->tokens[i]));
	rows_set_items(rows, "tokens", tokens, member->token_count);
}

static void
fill_local(struct system_rows *rows)
{
	const struct cluster *cluster = rows->service->cluster;
	const struct cluster_config *config = cluster->config;
	set_member(rows, cluster->self);
	rows_set_text(rows, "key", "local");
	rows_set_text(rows, "bootstrapped", "COMPLETED");
	rows_set_inet(rows, "broadcast_address", config->broadcast);
	rows_set_integer(rows, "broadcast_port", config->broadcast.port);
	rows_set_text(rows, "cluster_name", rows->state->cluster_name);
	rows_set_text(rows, "cql_version", CQL_VERSION);
	rows_set_integer(rows, "gossip_generation", (int64_t)cluster_generation(cluster));
	rows_set_inet(rows, "listen_address", config->listen);
	rows_set_integer(rows, "listen_port", config->listen.port);
	rows_set_text(rows, "native_protocol_version", "5");
	rows_set_text(rows, "partitioner", partitioner_name(cluster->partitioner));
	rows_set_inet(rows, "rpc_address", config->broadcast);
	rows_set_integer(rows, "rpc_port", config->native_port);
	rows_add(rows);
}

static void
fill_peers(struct system_rows *rows)
{
	const struct ring *ring = rows->state->ring;
	bool has_ports = table_column(rows->table, "peer_port") != NULL;
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		if (node == rows->service->cluster->self || member->state != MEMBER_NORMAL)
			continue;
		set_member(rows, (node_id)node);
		rows_set_inet(rows, "peer", member->address);
		rows_set_inet(rows, has_ports ? "native_address" : "rpc_address", member->address);
		if (has_ports) {
			rows_set_integer(rows, "peer_port", member->address.port);
			rows_set_integer(rows, "native_port", member->native_port);
		}
		rows_add(rows);
	}
}

static void
add_prepared_statement(void *context, struct slice id, const char *keyspace, struct slice text)
{
	/* Not even its id, which is a quick hash of the text. */
	if (cql_secret_offset(text) < text.len)
		return;
	rows_set(context, "prepared_id", id);
	rows_set_text(context, "logged_keyspace", keyspace);
	rows_set(context, "query_string", text);
	rows_add(context);
}

static void
fill_prepared_statements(struct system_rows *rows)
{
	prepared_cache_for_each(rows->service->prepared, add_prepared_statement, rows);
}

static void
fill_settings(struct system_rows *rows)
{
	for (size_t i = 0; i < rows->sources->setting_count; i++) {
		rows_set_text(rows, "name", rows->sources->settings[i].name);
		rows_set_text(rows, "value", rows->sources->settings[i].value);
		rows_add(rows);
	}
}

static void
fill_gossip_info(struct system_rows *rows)
{
	const struct cluster *cluster = rows->service->cluster;
	const struct ring *ring = rows->state->ring;
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		if (member->state == MEMBER_REMOVED)
			continue;
		const struct peer *peer = &cluster->peers[node];
		struct address native = address_with_port(member->address, member->native_port);
		rows_set_inet(rows, "address", member->address);
		rows_set_integer(rows, "port", member->address.port);
		rows_set_text(rows, "dc", member->datacenter);
		rows_set_text(rows, "rack", member->rack);
		rows_set_text(rows, "host_id", uuid_format(member->host_id).text);
		rows_set_text(rows, "hostname", address_format_host(member->address).text);
		rows_set_text(rows, "load",
			      arena_printf(rows->arena, "%.1f", (double)peer->load_bytes));
		rows_set_text(rows, "native_address_and_port", address_format(native).text);
		rows_set_text(rows, "release_version", RELEASE_VERSION);
		rows_set_text(rows, "rpc_address", address_format_host(native).text);
		rows_set_text(rows, "rpc_ready", peer->alive ? "true" : "false");
		rows_set_text(rows, "schema",
			      uuid_format(cluster_schema_version(cluster, (node_id)node)).text);
		rows_set_text(rows, "status",
			      member->state == MEMBER_NORMAL	? "NORMAL"
			      : member->state == MEMBER_JOINING ? "BOOT"
								: "LEAVING");
		rows_add(rows);
	}
}

const struct system_table node_tables[] = {
	{"system", "local", "This node",
	 "key text key, bootstrapped text, broadcast_address inet, broadcast_port int, "
	 "cluster_name text, cql_version text, data_center text, gossip_generation int, "
	 "host_id uuid, listen_address inet, listen_port int, native_protocol_version text, "
	 "partitioner text, rack text, release_version text, rpc_address inet, rpc_port int, "
	 "schema_version uuid, tokens set<text>, truncated_at map<uuid, blob>",
	 fill_local},
	{"system", "peers", "The other nodes, without their ports",
	 "peer inet key, data_center text, host_id uuid, preferred_ip inet, rack text, "
	 "release_version text, rpc_address inet, schema_version uuid, tokens set<text>",
	 fill_peers},
	{"system", "peers_v2", "The other nodes",
	 "peer inet key, peer_port int asc, data_center text, host_id uuid, native_address inet, "
	 "native_port int, preferred_ip inet, preferred_port int, rack text, "
	 "release_version text, schema_version uuid, tokens set<text>",
	 fill_peers},
	{"system", "prepared_statements", "The statements that this node has prepared",
	 "prepared_id blob key, logged_keyspace text, query_string text", fill_prepared_statements},
	{"system_views", "settings", "The settings that this node runs with",
	 "name text key, value text", fill_settings},
	{"system_views", "gossip_info", "What this node knows of each member",
	 "address inet key, port int asc, dc text, host_id text, hostname text, load text, "
	 "native_address_and_port text, rack text, release_version text, rpc_address text, "
	 "rpc_ready text, schema text, status text",
	 fill_gossip_info},
	{0},
};
