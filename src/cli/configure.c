#include "cli/configure.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "cli/configure_access.h"
#include "cli/settings/quantity.h"
#include "cluster/snitch.h"
#include "runtime/host.h"

#define SHARD_MEMORY_MIN (16 * MIB)
#define SHARD_MEMORY_BY_DEFAULT_MIN (64 * MIB)
#define MEMORY_FOR_EACH_CONNECTION (8 * KIB)
#define MEMORY_FOR_EACH_TLS_CONNECTION (4 * TLS_CONNECTION_BYTES_MAX)
#define SMALL_FILE_BYTES_MAX (64 * KIB)

#define error_config(arena, ...) error_new(arena, ERROR_CONFIG, __VA_ARGS__)

/** There is no core yet to use the runtime's disk on. */
static struct error *
read_small_file(struct arena *arena, const char *path, struct slice *contents)
{
	*contents = SLICE_NULL;
	FILE *file = fopen(path, "re");
	if (file == NULL)
		return error_os(arena, errno, "cannot read %s", path);
	uint8_t *bytes = arena_alloc(arena, SMALL_FILE_BYTES_MAX);
	*contents = slice_of(bytes, fread(bytes, 1, SMALL_FILE_BYTES_MAX, file));
	int failure = ferror(file) ? errno : feof(file) ? 0 : EFBIG;
	fclose(file);
	return failure != 0 ? error_os(arena, failure, "cannot read %s", path) : NULL;
}

static unsigned
default_shards(struct arena *arena, const struct settings *settings)
{
	/* If the layout is there but unreadable, opening the node says so. */
	struct slice text;
	struct layout layout;
	if (read_small_file(arena, layout_path(arena, settings->data_directory), &text) == NULL &&
	    layout_parse(text, &layout))
		return layout.shards;
	uint64_t affordable = MAX(settings->memory / SHARD_MEMORY_BY_DEFAULT_MIN, 1);
	return (unsigned)MIN(host_usable_cores(), affordable);
}

static struct error *
choose_size(struct arena *arena, struct settings *settings)
{
	if (settings->memory == 0)
		settings->memory = host_memory_bytes() / 2 / MIB * MIB;
	if (settings->shards == 0)
		settings->shards = default_shards(arena, settings);
	if (settings->memory / settings->shards < SHARD_MEMORY_MIN)
		return error_config(arena, "%" PRIu64 " shards need --memory %s or more",
				    settings->shards,
				    quantity_format(arena, QUANTITY_BYTES,
						    settings->shards * SHARD_MEMORY_MIN));
	if (settings->auto_snapshot_min_free_space == 0)
		settings->auto_snapshot_min_free_space = MAX(settings->memory / 4, GIB);
	/* With more, the shares that cannot shrink would add up to more than the whole. */
	if (settings->memtable_space > settings->memory / 8 * 3)
		return error_config(arena, "--memtable-space may be at most 3/8 of --memory");
	if (settings->commitlog_total_space != 0 &&
	    settings->commitlog_total_space / settings->shards < 128 * MIB)
		return error_config(arena, "--commitlog-total-space needs 128MiB for each shard");
	return NULL;
}

/* A quarter of the descriptors stays for SSTables and peers, whatever clients do. */
static struct error *
choose_connections(struct arena *arena, struct settings *settings, bool has_tls)
{
	uint64_t *connections = &settings->native_transport_max_concurrent_connections;
	uint64_t files = host_open_files_max(), most = files / 4 * 3;
	if (*connections > most)
		return error_config(
			arena,
			"--native-transport-max-concurrent-connections may be at most %" PRIu64
			", 3/4 of the hard limit of %" PRIu64 " open files (ulimit -Hn)",
			most, files);
	uint64_t each = has_tls ? MEMORY_FOR_EACH_TLS_CONNECTION : MEMORY_FOR_EACH_CONNECTION;
	if (*connections == 0)
		*connections =
			MIN(MIN(most, settings->memory / each), NATIVE_DEFAULT_CONNECTIONS_MAX);
	return NULL;
}

static struct error *
resolve(struct arena *arena, const char *flag, const char *name, uint16_t default_port,
	struct address *address)
{
	struct error *error = host_resolve(arena, name, default_port, address);
	return error != NULL ? error_prefix(arena, error, "%s", flag) : NULL;
}

const char *
missing_protection(const struct settings *settings, const struct encryption *encryption)
{
	if (!encryption->admits_plain_peers)
		return settings->auth ? NULL : "--auth";
	if (encryption->peers != NULL)
		return "--auth and no --internode-tls-optional";
	return "--auth, --internode-tls-cert and --internode-tls-ca";
}

static struct error *
choose_address(struct arena *arena, const struct settings *settings,
	       const struct encryption *encryption, struct address *address)
{
	TRY(resolve(arena, "--listen", settings->listen_address, 0, address));
	if (address->port != 0)
		return error_config(arena, "--listen takes no port; use --native-transport-port, "
					   "--storage-port and --http-port");
	const char *remedy = missing_protection(settings, encryption);
	if (!address_is_loopback(*address) && !settings->insecure && remedy != NULL)
		return error_config(
			arena,
			"%s is not a loopback address, and whoever reaches it could read "
			"and change all data; use %s, or add --insecure if its network is trusted",
			settings->listen_address, remedy);
	if (address_is_wildcard(*address) && settings->broadcast_address == NULL)
		return error_config(arena,
				    "--listen %s needs --broadcast-address, the address that peers "
				    "and drivers are to use",
				    settings->listen_address);
	return NULL;
}

static struct error *
resolve_seeds(struct arena *arena, const struct settings *settings, struct cluster_config *cluster)
{
	VEC(struct address) seeds = {0};
	char *rest = arena_strdup(arena, settings->seeds ?: "");
	for (char *name; (name = strtok_r(rest, ", ", &rest)) != NULL;) {
		struct address seed;
		TRY(resolve(arena, "--seeds", name, cluster->listen.port, &seed));
		vec_push(arena, &seeds, seed);
	}
	/* A stock cassandra.yaml makes a node on loopback its own seed, to say that it is alone. */
	if (seeds.count == 1 && strcmp(settings->seeds, settings->provided_seeds ?: "") == 0 &&
	    address_is_loopback(cluster->listen) && address_equal(seeds.items[0], cluster->listen))
		seeds.count = 0;
	cluster->seeds = seeds.items;
	cluster->seed_count = seeds.count;
	return NULL;
}

static struct error *
read_rackdc(struct arena *arena, const struct settings *settings, struct slice *rackdc)
{
	*rackdc = SLICE_NULL;
	if (settings->rackdc_properties != NULL)
		return read_small_file(arena, settings->rackdc_properties, rackdc);
	if (settings->config == NULL)
		return NULL;
	const char *slash = strrchr(settings->config, '/');
	const char *path =
		arena_printf(arena, "%.*scassandra-rackdc.properties",
			     slash ? (int)(slash + 1 - settings->config) : 0, settings->config);
	struct error *error = read_small_file(arena, path, rackdc);
	return error != NULL && error->os_error == ENOENT ? NULL : error;
}

/* As in a container whose image's defaults, which are for one node, were left as they are. */
static struct error *
check_reachable(struct arena *arena, const struct cluster_config *cluster)
{
	if (!address_is_wildcard(cluster->listen) || !address_is_loopback(cluster->broadcast))
		return NULL;
	for (size_t index = 0; index < cluster->seed_count; index++) {
		if (!address_is_loopback(cluster->seeds[index]))
			return error_config(arena,
					    "the seed %s cannot reach this node at %s; set "
					    "--broadcast-address to an address that it can",
					    address_format_host(cluster->seeds[index]).text,
					    address_format_host(cluster->broadcast).text);
	}
	return NULL;
}

/* Drivers and Prometheus refuse all of an answer that holds such a name. */
static struct error *
check_name(struct arena *arena, const char *what, const char *name)
{
	struct slice valid = utf8_prefix(slice_of_string(name), SIZE_MAX);
	if (name[valid.len] == '\0')
		return NULL;
	return error_config(arena, "the name of the %s is not UTF-8 after '%.*s'", what,
			    SLICE_PRINT(valid));
}

static struct error *
configure_cluster(struct arena *arena, struct settings *settings, struct address address,
		  struct cluster_config *cluster)
{
	*cluster = (struct cluster_config){
		.cluster_name = settings->cluster_name,
		.listen = address_with_port(address, (uint16_t)settings->storage_port),
		.datacenter = settings->datacenter,
		.rack = settings->rack,
		.initial_tokens = settings->initial_token,
		.replaces = settings->replace_address,
		.num_tokens = (unsigned)settings->num_tokens,
		.phi_convict_threshold = settings->phi_convict_threshold,
	};
	if (!partitioner_parse(settings->partitioner, &cluster->partitioner))
		return error_config(arena,
				    "--partitioner: '%s' is not Murmur3Partitioner, "
				    "RandomPartitioner or ByteOrderedPartitioner",
				    settings->partitioner);
	if (settings->broadcast_address != NULL)
		TRY(resolve(arena, "--broadcast-address", settings->broadcast_address,
			    cluster->listen.port, &cluster->broadcast));
	if (address_is_wildcard(cluster->broadcast))
		return error_config(arena, "--broadcast-address must be one that others can reach");
	TRY(resolve_seeds(arena, settings, cluster));
	TRY(check_reachable(arena, cluster));
	struct slice rackdc;
	TRY(read_rackdc(arena, settings, &rackdc));
	TRY(snitch_locate(arena, settings->endpoint_snitch, rackdc, cluster));
	TRY(check_name(arena, "cluster", cluster->cluster_name));
	TRY(check_name(arena, "data centre", cluster->datacenter));
	TRY(check_name(arena, "rack", cluster->rack));

	settings->partitioner = partitioner_name(cluster->partitioner);
	settings->endpoint_snitch = cluster->snitch;
	settings->datacenter = cluster->datacenter;
	settings->rack = cluster->rack;
	return NULL;
}

static struct coordinator_config
configure_coordinator(const struct settings *settings)
{
	return (struct coordinator_config){
		.read_request_timeout_ms = (uint32_t)settings->read_request_timeout,
		.range_request_timeout_ms = (uint32_t)settings->range_request_timeout,
		.write_request_timeout_ms = (uint32_t)settings->write_request_timeout,
		.counter_write_request_timeout_ms =
			(uint32_t)settings->counter_write_request_timeout,
		.cas_contention_timeout_ms = (uint32_t)settings->cas_contention_timeout,
		.auto_repair = settings->auto_repair,
		.repair_interval_ms = settings->repair_interval,
		.repair_bytes_per_second = settings->repair_throughput,
		.repair_step_bytes = COORDINATOR_CONFIG_DEFAULT.repair_step_bytes,
		.hinted_handoff_enabled = settings->hinted_handoff_enabled,
		.max_hint_window_ms = settings->max_hint_window,
		.max_hints_bytes = settings->max_hints_size,
		.stream_bytes_per_second = settings->stream_throughput,
	};
}

struct error *
configure_node(struct arena *arena, struct settings *settings, const struct encryption *encryption,
	       struct node_config *config)
{
	struct access_config access;
	TRY(configure_access(arena, settings, &access));
	struct address address;
	TRY(choose_address(arena, settings, encryption, &address));
	TRY(choose_size(arena, settings));
	TRY(choose_connections(arena, settings, encryption->clients != NULL));
	bool is_periodic = settings->commitlog_sync == COMMITLOG_SYNC_PERIODIC;
	*config = (struct node_config){
		.directory = settings->data_directory,
		.memory_bytes = settings->memory,
		.scrubs_at_start = settings->scrub_at_start,
		.slow_request_ms = settings->slow_query_log_timeout,
		.store = {.sync_period_ms =
				  is_periodic ? (uint32_t)settings->commitlog_sync_period : 0,
			  .log_total_bytes = settings->commitlog_total_space,
			  .memtable_bytes = settings->memtable_space},
		.native = {.address = address_with_port(address,
							(uint16_t)settings->native_transport_port),
			   .request_bytes_max = settings->native_transport_max_frame_size,
			   .connections_max =
				   settings->native_transport_max_concurrent_connections},
		.coordinator = configure_coordinator(settings),
		.snapshots = {.is_automatic = settings->auto_snapshot,
			      .automatic_ttl_ms = settings->auto_snapshot_ttl,
			      .free_bytes_min = settings->auto_snapshot_min_free_space},
		.access = access,
	};
	TRY(configure_cluster(arena, settings, address, &config->cluster));
	config->native.tls = encryption->clients;
	config->cluster.tls = encryption->peers;
	config->cluster.dials_without_tls = encryption->dials_without_tls;
	config->settings = settings_describe(arena, settings, &config->setting_count);
	return NULL;
}
