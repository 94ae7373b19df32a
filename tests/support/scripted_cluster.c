#include "support/scripted_cluster.h"

#include "replica/shard.h"
#include "runtime/disk.h"

enum {
	PAGE_ROWS = 7
};

static void
start_node(void *arg)
{
	struct scripted_node *node = arg;
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(node_open(&arena, &node->config, &node->node));
	assert_ok(node_start(node->node, &arena));
}

void
scripted_start(struct scripted_node *node)
{
	assert_true(sim_call(node->host, start_node, node));
	sim_run_for(node->cluster->sim, 100 * MILLISECOND);
}

void
scripted_launch(struct scripted_node *node)
{
	sim_spawn(node->host, start_node, node);
}

static void
close_node(void *arg)
{
	node_close(arg);
}

void
scripted_stop(struct scripted_node *node)
{
	assert_true(sim_call(node->host, close_node, node->node));
	node->node = NULL;
	sim_run_for(node->cluster->sim, 100 * MILLISECOND);
}

void
scripted_power_cut(struct scripted_node *node)
{
	sim_power_cut(node->host);
	node->node = NULL;
}

static void
damage_shard(void *arg)
{
	struct scripted_node *node = arg;
	struct replica *replica = node->node->replicas[core_index()];
	struct uuid table = schema_table(replica->schema, "ks", "t")->id;
	SCOPED(arena_free) struct arena arena = {0};
	disk_listing entries;
	assert_ok(store_flush(replica->store, &arena, table));
	assert_ok(disk_list(&arena, replica->directory, &entries));
	vec_for_each(entry, &entries) {
		const char *path = arena_printf(&arena, "%s/%s", replica->directory, entry->name);
		if (strstr(path, uuid_format(table).text) != NULL && strstr(path, ".sst") != NULL)
			assert_true(sim_disk_damage(node->host, path, 20, SIM_DAMAGE_FLIP_BIT));
	}
}

static void
damage_shards(void *node)
{
	core_call_all(damage_shard, node);
}

void
scripted_damage(struct scripted_node *node)
{
	assert_true(sim_call(node->host, damage_shards, node));
	scripted_stop(node);
}

void
scripted_block(struct scripted_node *a, struct scripted_node *b, bool blocked)
{
	sim_net_block(a->host, b->host, blocked);
	sim_net_block(b->host, a->host, blocked);
}

struct scripted_node *
scripted_add(struct scripted_cluster *cluster, char datacenter, unsigned shards)
{
	assert_true(cluster->count < SCRIPTED_NODES_MAX);
	struct scripted_node *node = &cluster->nodes[cluster->count++];
	node->cluster = cluster;
	node->host = sim_add_host(cluster->sim, shards);
	node->config = node_config_default("/data", sim_host_address(node->host), 256 * MIB);
	node->config.store.log_segment_bytes = 256 * KIB;
	node->config.cluster.datacenter = arena_string(&cluster->arena, slice_of(&datacenter, 1));
	node->config.cluster.seeds = &cluster->seed;
	node->config.cluster.seed_count = cluster->count > 1;
	if (cluster->count == 1)
		cluster->seed = node->config.cluster.listen;
	return node;
}

struct scripted_cluster *
scripted_begin(uint64_t seed, const char *datacenters, unsigned shards)
{
	struct scripted_cluster *cluster = xcalloc(1, sizeof(*cluster));
	cluster->sim = simulation_begin(seed);
	for (; *datacenters != '\0'; shards = shards % 3 + 1)
		scripted_start(scripted_add(cluster, *datacenters++, shards));
	sim_run_for(cluster->sim, 2 * SECOND);
	return cluster;
}

void
scripted_end(struct scripted_cluster *cluster)
{
	sim_net_heal(cluster->sim);
	for (size_t i = 0; i < cluster->count; i++)
		if (cluster->nodes[i].node != NULL)
			scripted_stop(&cluster->nodes[i]);
	simulation_end(cluster->sim);
	arena_free(&cluster->arena);
	free(cluster);
}

static void
show_rows(struct buffer *out, const struct result *result)
{
	struct reader in = reader_of(result->rows);
	for (size_t i = 0; i < result->row_count * result->columns.count; i++) {
		if (out->len > 0)
			buffer_put_string(out, i % result->columns.count ? " " : "; ");
		int32_t size = (int32_t)reader_be32(&in);
		if (size < 0) {
			buffer_put_string(out, "null");
			continue;
		}
		uint64_t value = 0;
		for (int32_t byte = 0; byte < size; byte++)
			value = value << 8 | reader_u8(&in);
		buffer_printf(out, "%lld", (long long)value);
	}
}

static struct error *
run_pages(struct scripted_query *query, struct arena *arena, struct buffer *rows)
{
	struct query_service *service = query->node->node->services[0];
	struct request request = {.arena = arena,
				  .protocol_version = 5,
				  .consistency = query->consistency,
				  .serial_consistency = CONSISTENCY_SERIAL,
				  .page_size = PAGE_ROWS,
				  .timestamp = INT64_MIN,
				  .now = clock_wall_us() / 1000000};
	SCOPED(prepared_release) struct prepared *prepared = NULL;
	TRY(query_plan(service, &request, slice_of_string(query->text), &prepared));
	do {
		struct result result = {0};
		TRY(query_execute(service, &request, prepared, &result));
		show_rows(rows, &result);
		request.paging_state = result.paging_state;
	} while (!slice_is_null(request.paging_state));
	return NULL;
}

static void
run_query(void *arg)
{
	struct scripted_query *query = arg;
	struct arena *kept = &query->node->cluster->arena;
	SCOPED(arena_free) struct arena arena = {0};
	struct buffer rows = buffer_in(&arena);
	query->error = error_copy(kept, run_pages(query, &arena, &rows));
	query->rows = arena_string(kept, buffer_slice(&rows));
	query->done = true;
}

struct scripted_query *
scripted_send(struct scripted_node *node, enum consistency consistency, const char *format, ...)
{
	struct arena *arena = &node->cluster->arena;
	struct scripted_query *query = arena_new(arena, struct scripted_query);
	va_list args;
	va_start(args, format);
	*query = (struct scripted_query){node, consistency, arena_vprintf(arena, format, args)};
	va_end(args);
	sim_spawn(node->host, run_query, query);
	return query;
}

struct scripted_query *
scripted_await(struct scripted_query *query)
{
	assert_true(sim_run_until(query->node->cluster->sim, &query->done, 60 * SECOND));
	return query;
}
