#include "cli/node.h"

#include "replica/replica.h"
#include "runtime/budget.h"

#define LAYOUT_PREFIX "manto data format 1, shards "

struct node_config
node_config_default(const char *directory, struct address address, size_t memory_bytes)
{
	return (struct node_config){
		.directory = directory,
		.memory_bytes = memory_bytes,
		.cluster = {.cluster_name = "Test Cluster",
			    .listen = address_with_port(address, 7000),
			    .datacenter = "datacenter1",
			    .rack = "rack1",
			    .snitch = "org.apache.cassandra.locator.SimpleSnitch"},
		.native = {.address = address_with_port(address, 9042),
			   .request_bytes_max = NATIVE_DEFAULT_REQUEST_BYTES_MAX,
			   .connections_max = NATIVE_DEFAULT_CONNECTIONS_MAX},
		.coordinator = COORDINATOR_CONFIG_DEFAULT,
	};
}

const char *
node_layout_path(struct arena *arena, const char *directory)
{
	return arena_printf(arena, "%s/layout", directory);
}

unsigned
node_layout_shards(struct slice layout)
{
	SCOPED(arena_free) struct arena arena = {0};
	if (!slice_starts_with(layout, SLICE_LITERAL(LAYOUT_PREFIX)))
		return 0;
	char *end;
	unsigned long shards =
		strtoul(arena_string(&arena, layout) + strlen(LAYOUT_PREFIX), &end, 10);
	return strcmp(end, "\n") == 0 && shards <= CORES_MAX ? (unsigned)shards : 0;
}

static struct error *
lock_directory(struct node *node, struct arena *arena)
{
	const char *directory = node->config.directory;
	TRY(disk_make_directory(arena, directory));
	struct error *error =
		disk_lock(arena, arena_printf(arena, "%s/lock", directory), &node->lock);
	if (error != NULL && error->os_error == EWOULDBLOCK)
		return error_new(arena, ERROR_CONFIG,
				 "%s is in use by another Manto server; stop it, or choose another "
				 "directory with --data",
				 directory);
	return error;
}

static const char *
shard_path(const struct node *node, struct arena *arena, unsigned shard)
{
	return arena_printf(arena, "%s/shard-%u", node->config.directory, shard);
}

static struct error *
part_is_missing(const struct node *node, struct arena *arena, const char *path)
{
	return error_new(arena, ERROR_CONFIG,
			 "%s is missing, though there is data. Put it back, or empty %s to start "
			 "as a new node",
			 path, node->config.directory);
}

/** @path is missing, which is harmless only while the node has no data. */
static struct error *
check_no_data(struct node *node, struct arena *arena, const char *path)
{
	for (unsigned shard = 0; shard < core_count(); shard++) {
		disk_listing entries;
		struct error *error = disk_list(arena, shard_path(node, arena, shard), &entries);
		if (error != NULL && error->os_error != ENOENT)
			return error;
		if (entries.count > 0)
			return part_is_missing(node, arena, path);
	}
	return NULL;
}

/** Without the layout, data that is there could be dealt to the wrong shards. */
static struct error *
create_layout(struct node *node, struct arena *arena, const char *path)
{
	TRY(check_no_data(node, arena, path));
	const char *layout = arena_printf(arena, LAYOUT_PREFIX "%u\n", core_count());
	return disk_replace_file(arena, path, slice_of_string(layout));
}

static struct error *
check_layout(struct node *node, struct arena *arena)
{
	const char *path = node_layout_path(arena, node->config.directory);
	struct slice layout;
	TRY(disk_read_file(arena, path, &layout));
	if (slice_is_null(layout))
		return create_layout(node, arena, path);
	unsigned shards = node_layout_shards(layout);
	if (shards == 0)
		return error_new(arena, ERROR_CONFIG, "%s is damaged, or from a newer Manto", path);
	if (shards != core_count())
		return error_new(arena, ERROR_CONFIG,
				 "%s was made with --shards %u, and changing that to %u is not "
				 "supported yet; leave --shards out",
				 node->config.directory, shards, core_count());
	return NULL;
}

/* The shards' directories are made before the metadata log has an entry, and filled after it. */
static struct error *
prepare_new_node(struct node *node, struct arena *arena)
{
	/* A new cluster would know none of the tables, and so delete their data. */
	TRY(check_no_data(node, arena,
			  arena_printf(arena, "%s/metadata.log", node->config.cluster.directory)));
	for (unsigned shard = 0; shard < core_count(); shard++)
		TRY(disk_make_directory(arena, shard_path(node, arena, shard)));
	return NULL;
}

/** A shard that began again with nothing would answer as if its rows had never been written. */
static struct error *
check_shards(struct node *node, struct arena *arena)
{
	for (unsigned shard = 0; shard < core_count(); shard++) {
		const char *path = shard_path(node, arena, shard);
		disk_listing entries;
		struct error *error = disk_list(arena, path, &entries);
		if (error != NULL)
			return error->os_error == ENOENT ? part_is_missing(node, arena, path)
							 : error;
	}
	return NULL;
}

static struct error *
drain_for_admin(struct admin_target *target, struct arena *arena)
{
	return node_drain(container_of(target, struct node, admin), arena);
}

static struct node *
new_node(const struct node_config *config)
{
	struct node *node = xcalloc(1, sizeof(*node));
	struct arena *arena = &node->arena;
	node->config = *config;
	node->config.cluster.directory = arena_printf(arena, "%s/metadata", config->directory);
	node->config.cluster.native_port = config->native.address.port;
	node->clusters = arena_array(arena, struct cluster *, core_count());
	node->replicas = arena_array(arena, struct replica *, core_count());
	node->coordinators = arena_array(arena, struct coordinator *, core_count());
	node->services = arena_array(arena, struct query_service *, core_count());
	node->admin = (struct admin_target){
		.mode = NODE_STARTING,
		.started_at = clock_monotonic_ns(),
		.memory_bytes = config->memory_bytes,
		.clusters = node->clusters,
		.replicas = node->replicas,
		.coordinators = node->coordinators,
		.drain = drain_for_admin,
	};

	/* These are ceilings. The budget keeps their sum within the limit, by way of the cache. */
	node->config.native.memory_bytes = config->memory_bytes / 8;
	node->config.store.memory_bytes = config->memory_bytes / 4 * 3 / core_count();
	node->config.store.memtable_bytes /= core_count();
	node->config.store.log_total_bytes /= core_count();
	node->config.coordinator.max_hints_bytes /= core_count();
	return node;
}

static size_t
prepared_bytes_per_shard(const struct node *node)
{
	return node->config.memory_bytes / 16 / core_count();
}

static void
limit_memory(void *arg)
{
	budget_set_limit(((struct node *)arg)->config.memory_bytes / core_count());
}

struct error *
node_open(struct arena *arena, const struct node_config *config, struct node **opened)
{
	struct node *node = new_node(config);
	core_call_all(limit_memory, node);
	struct error *error = lock_directory(node, arena)
				      ?: check_layout(node, arena)
				      ?: cluster_open(arena, &node->config.cluster, node->clusters);
	if (error != NULL)
		node->clusters[0] = NULL;
	else if (node->clusters[0]->state->position == 0)
		error = prepare_new_node(node, arena);
	else
		error = check_shards(node, arena);
	if (error != NULL) {
		node_close(node);
		return error;
	}
	*opened = node;
	return NULL;
}

static struct error *
open_replica(void *arg, struct arena *arena)
{
	struct node *node = arg;
	unsigned shard = core_index();
	struct store_config store = node->config.store;
	store.directory = shard_path(node, arena, shard);
	struct replica *replica;
	TRY(replica_open(arena, node->clusters[shard], &store, &replica));
	node->replicas[shard] = replica;
	return NULL;
}

static void
add_statistics(void *arg, struct uuid table, struct table_statistics *sum)
{
	struct node *node = arg;
	store_add_statistics(replica_store(node->replicas[core_index()]), table, sum);
}

static void
build_shard(void *arg)
{
	struct node *node = arg;
	unsigned shard = core_index();
	struct system_sources sources = {
		.settings = node->config.settings,
		.setting_count = node->config.setting_count,
		.add_statistics = add_statistics,
		.context = node,
	};
	replica_link(node->replicas[shard], node->replicas);
	node->coordinators[shard] =
		coordinator_new(node->replicas[shard], &node->config.coordinator);
	node->services[shard] =
		query_service_new(node->clusters[shard], node->coordinators[shard],
				  system_tables_new(&sources), prepared_bytes_per_shard(node));
}

static struct error *
start_shard(void *arg, struct arena *arena)
{
	struct node *node = arg;
	query_service_link(node->services[core_index()], node->services);
	return coordinator_start(node->coordinators[core_index()], arena, node->coordinators);
}

struct error *
node_start(struct node *node, struct arena *arena)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&node->changing);
	node->admin.mode = NODE_JOINING;
	struct error *error = cluster_join(node->clusters[0], arena);
	node->admin.mode = NODE_STARTING;
	if (error != NULL || node->closing)
		return error ?: error_new(arena, ERROR_SERVER, "the node was stopped");

	TRY(core_try_all(arena, open_replica, node));
	core_call_all(build_shard, node);
	node->coordinators_started = true;
	TRY(core_try_all(arena, start_shard, node));
	cluster_announce(node->clusters[0]);
	struct native_server *native;
	TRY(native_server_start(arena, &node->config.native, node->services, &native));
	node->native = native;
	node->admin.mode = NODE_NORMAL;
	return NULL;
}

static void
stop_coordinator(void *arg)
{
	coordinator_stop(((struct node *)arg)->coordinators[core_index()]);
}

static void
stop_serving(struct node *node)
{
	if (node->native != NULL)
		native_server_stop(node->native);
	node->native = NULL;
	if (node->coordinators_started)
		core_call_all(stop_coordinator, node);
	node->coordinators_started = false;
	if (node->clusters[0] != NULL)
		cluster_stop(node->clusters[0]);
}

static struct error *
flush_shard(void *arg, struct arena *arena)
{
	struct node *node = arg;
	struct store *store = replica_store(node->replicas[core_index()]);
	SCOPED(schema_release)
	const struct schema *schema = schema_ref(node->clusters[core_index()]->state->schema);
	for (size_t index = 0; index < schema->table_count; index++)
		TRY(store_flush(store, arena, schema->tables[index]->id));
	return NULL;
}

struct error *
node_drain(struct node *node, struct arena *arena)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&node->changing);
	ASSERT(node->admin.mode >= NODE_NORMAL);
	node->admin.mode = NODE_DRAINING;
	stop_serving(node);
	TRY(core_try_all(arena, flush_shard, node));
	node->admin.mode = NODE_DRAINED;
	log_info("drained: the node serves nothing until it is restarted");
	return NULL;
}

static void
stop_compacting(void *arg)
{
	store_stop_compacting(replica_store(((struct node *)arg)->replicas[core_index()]));
}

void
node_stop_compacting(struct node *node)
{
	if (node->admin.mode >= NODE_NORMAL)
		core_call_all(stop_compacting, node);
}

static void
close_shard(void *arg)
{
	struct node *node = arg;
	unsigned shard = core_index();
	if (node->services[shard] != NULL) {
		struct system_tables *system_tables = node->services[shard]->system_tables;
		query_service_free(node->services[shard]);
		system_tables_free(system_tables);
		coordinator_free(node->coordinators[shard]);
	}
	if (node->replicas[shard] != NULL)
		replica_close(node->replicas[shard]);
}

void
node_close(struct node *node)
{
	node->closing = true;
	if (node->admin.mode == NODE_JOINING)
		cluster_stop(node->clusters[0]);
	mutex_lock(&node->changing);
	stop_serving(node);
	core_call_all(close_shard, node);
	if (node->clusters[0] != NULL)
		cluster_close(node->clusters[0]);
	file_close(node->lock);
	arena_free(&node->arena);
	free(node);
}
