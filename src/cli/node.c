#include "cli/node.h"

#include "cli/departure.h"
#include "cli/startup/startup.h"
#include "http/data/api.h"
#include "query/access/protect.h"
#include "query/monitor/monitor.h"
#include "replica/replica.h"
#include "runtime/budget.h"

#define CATCH_UP_PATIENCE (5 * SECOND)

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
		.snapshots = SNAPSHOT_CONFIG_DEFAULT,
	};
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
	node->access = arena_array(arena, struct access *, core_count());
	node->config.snapshots.directory = arena_printf(arena, "%s/snapshots", config->directory);
	node->histories = arena_array(arena, schema_history, core_count());
	node->replicas = arena_array(arena, struct replica *, core_count());
	node->coordinators = arena_array(arena, struct coordinator *, core_count());
	node->services = arena_array(arena, struct query_service *, core_count());
	node->admin = (struct admin_target){
		.mode = NODE_STARTING,
		.started_at = clock_monotonic_ns(),
		.memory_bytes = config->memory_bytes,
		.clusters = node->clusters,
		.access = node->access,
		.replicas = node->replicas,
		.coordinators = node->coordinators,
		.services = node->services,
		.data_apis = arena_array(arena, struct data_api, core_count()),
		.drain = drain_for_admin,
	};

	/* These are ceilings. The budget keeps their sum within the limit, by way of the cache. */
	node->config.native.memory_bytes = config->memory_bytes / 8;
	node->config.store.memory_bytes = config->memory_bytes / 4 * 3 / core_count();
	node->config.store.memtable_bytes /= core_count();
	node->config.store.log_total_bytes /= core_count();
	node->config.coordinator.max_hints_bytes /= core_count();
	node->config.coordinator.stream_bytes_per_second /= core_count();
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

/* Changing the shards and scrubbing delete the files of dropped tables by themselves. */
static bool
keeps_departed_tables(const struct node *node)
{
	return node->config.snapshots.is_automatic && node->layout.shards == core_count() &&
	       node->layout.old_count == 0 && !node->config.scrubs_at_start;
}

static struct error *
recall_departures(void *arg, struct arena *arena)
{
	struct node *node = arg;
	const char *root = node->config.snapshots.directory;
	if (!keeps_departed_tables(node))
		return core_index() == 0 ? snapshots_waive_due(arena, root) : NULL;
	return snapshots_recall_due(arena, root, node->config.cluster.directory,
				    &node->histories[core_index()]);
}

static void
remember_schema(void *arg)
{
	struct node *node = arg;
	vec_push(NULL, &node->histories[core_index()],
		 schema_ref(node->clusters[core_index()]->state->schema));
}

struct error *
node_open(struct arena *arena, const struct node_config *config, struct node **opened)
{
	struct node *node = new_node(config);
	core_call_all(limit_memory, node);
	struct error *error = lock_directory(node, arena)
				      ?: layout_open(arena, config->directory, &node->layout)
				      ?: core_try_all(arena, recall_departures, node)
				      ?: cluster_open(arena, &node->config.cluster, node->clusters);
	if (error != NULL)
		node->clusters[0] = NULL;
	else if (node->clusters[0]->state->position == 0)
		error = layout_prepare_new(
			arena, config->directory,
			arena_printf(arena, "%s/metadata.log", node->config.cluster.directory),
			&node->layout);
	else
		error = layout_check(arena, config->directory, node->layout);
	if (error != NULL) {
		node_close(node);
		return error;
	}
	access_open(&node->config.access, node->clusters, node->access);
	if (keeps_departed_tables(node))
		core_call_all(remember_schema, node);
	*opened = node;
	return NULL;
}

static struct error *
open_replica(void *arg, struct arena *arena)
{
	struct node *node = arg;
	unsigned shard = core_index();
	struct store_config store = node->config.store;
	store.directory = layout_shard_path(arena, node->config.directory, shard);
	struct replica *replica;
	SCOPED(schema_history_free) schema_history history = node->histories[shard];
	node->histories[shard] = (schema_history){0};
	struct snapshot_config snapshots = node->config.snapshots;
	snapshots.history = history;
	TRY(replica_open(arena, node->clusters[shard], &store, &snapshots, &replica));
	node->replicas[shard] = replica;
	return NULL;
}

static void
build_shard(void *arg)
{
	struct node *node = arg;
	unsigned shard = core_index();
	struct system_sources sources = {
		.settings = node->config.settings,
		.setting_count = node->config.setting_count,
		.store = replica_store(node->replicas[shard]),
		.cache_bytes = node->config.store.memory_bytes * core_count(),
		.snapshot_directory = node->config.snapshots.directory,
	};
	replica_link(node->replicas[shard], node->replicas);
	node->coordinators[shard] =
		coordinator_new(node->replicas[shard], &node->config.coordinator);
	node->services[shard] =
		query_service_new(node->clusters[shard], node->coordinators[shard],
				  system_tables_new(&sources), prepared_bytes_per_shard(node));
	node->services[shard]->access = node->access[shard];
	monitor_set_slow_timeout(node->services[shard]->monitor, node->config.slow_request_ms);
}

static struct error *
start_shard(void *arg, struct arena *arena)
{
	struct node *node = arg;
	query_service_link(node->services[core_index()], node->services);
	return coordinator_start(node->coordinators[core_index()], arena, node->coordinators);
}

static void
open_data_api(void *arg)
{
	struct node *node = arg;
	data_api_open(&node->admin.data_apis[core_index()], node->services[core_index()]);
}

static void
close_data_api(void *arg)
{
	data_api_close(&((struct node *)arg)->admin.data_apis[core_index()]);
}

/* No port may serve before the cluster knows, so this waits for a majority of the acceptors. */
static struct error *
protect(struct node *node, struct arena *arena)
{
	for (;;) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct error *error = access_protect(node->access[0], node->clusters[0], &scratch,
						     &node->config.access);
		if (error == NULL || error->code == ERROR_CONFIG || node->closing)
			return error_copy(arena, error);
		log_info("cannot set up logins yet: %s", error->message);
		fiber_sleep(SECOND);
	}
}

void
node_stop_data_api(struct node *node)
{
	core_call_all(close_data_api, node);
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

	TRY(protect(node, arena));
	struct startup startup = {node->config.directory, node->layout,
				  node->clusters,	  node->config.store,
				  &node->closing,	  node->config.snapshots.directory};
	if (node->config.scrubs_at_start)
		TRY(startup_scrub(&startup, arena));
	TRY(startup_reshard(&startup, arena));
	TRY(core_try_all(arena, open_replica, node));
	core_call_all(build_shard, node);
	node->coordinators_started = true;
	TRY(core_try_all(arena, start_shard, node));
	struct cluster *cluster = node->clusters[0];
	cluster_announce(cluster);
	/* Roles may have changed while it was down. */
	if (cluster_refresh(cluster, arena, deadline_after(CATCH_UP_PATIENCE)) != NULL)
		RARE_PATH("start: behind the metadata log");
	node->admin.mode = NODE_JOINING;
	TRY(cluster_enter_ring(cluster, arena));
	node->admin.mode = NODE_STARTING;
	bool is_leaving = cluster_member(cluster, cluster->self)->state == MEMBER_LEAVING;
	struct native_server *native = NULL;
	if (!is_leaving) {
		core_call_all(open_data_api, node);
		TRY(native_server_start(arena, &node->config.native, node->services, &native));
	}
	node->native = native;
	node->admin.mode = is_leaving ? NODE_LEAVING : NODE_NORMAL;
	node->departure = departure_watch(node);
	return NULL;
}

static void
stop_coordinator(void *arg)
{
	coordinator_stop(((struct node *)arg)->coordinators[core_index()]);
}

void
node_stop_clients(struct node *node)
{
	if (node->native != NULL)
		native_server_stop(node->native);
	node->native = NULL;
	node_stop_data_api(node);
}

void
node_stop_serving(struct node *node)
{
	node_stop_clients(node);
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
	if (node->admin.mode == NODE_REMOVED)
		return NULL;
	node->admin.mode = NODE_DRAINING;
	node_stop_serving(node);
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
	schema_history_free(&node->histories[shard]);
}

void
node_close(struct node *node)
{
	node->closing = true;
	if (node->clusters[0] != NULL)
		cluster_interrupt_joining(node->clusters[0]);
	/* Once a start has ended, it is known whether there is a departure to stop. */
	mutex_unlock(mutex_lock(&node->changing));
	departure_stop(node->departure);
	mutex_lock(&node->changing);
	node_stop_serving(node);
	core_call_all(close_shard, node);
	if (node->access[0] != NULL)
		access_close(node->access);
	if (node->clusters[0] != NULL)
		cluster_close(node->clusters[0]);
	file_close(node->lock);
	arena_free(&node->arena);
	free(node);
}
