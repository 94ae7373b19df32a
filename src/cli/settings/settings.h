/* settings.h: what `manto serve` can be told, by flag, by MANTO_* variable or in a YAML file. */
#pragma once
#include <stdio.h>

#include "base/error.h"
#include "base/vec.h"

struct setting_value;

enum commitlog_sync {
	COMMITLOG_SYNC_GROUP,
	COMMITLOG_SYNC_BATCH,
	COMMITLOG_SYNC_PERIODIC,
};

enum disk_io {
	DISK_IO_AUTO,
	DISK_IO_URING,
	DISK_IO_THREADS,
};

enum encryption_mode {
	ENCRYPTION_AUTO, /* On if its files are named. */
	ENCRYPTION_OFF,
	ENCRYPTION_ON,
};

struct encryption_settings {
	uint64_t mode;
	bool optional;
	const char *keystore;
	const char *key_file;
	const char *keystore_password;
	const char *truststore;
	bool require_client_auth;
	bool require_endpoint_verification;
};

enum audit_log_choice {
	AUDIT_LOG_WITH_LOGINS,
	AUDIT_LOG_ALWAYS,
	AUDIT_LOG_NEVER,
};

/** One without a default is NULL or 0 until it is set. Durations are in milliseconds. */
struct settings {
	const char *config;
	const char *data_directory;
	const char *listen_address;
	const char *seeds;
	const char *datacenter;
	const char *rack;
	uint64_t shards;
	uint64_t memory;
	bool insecure;

	uint64_t native_transport_port;
	uint64_t storage_port;
	uint64_t http_port;
	uint64_t http_timeout;
	const char *broadcast_address;
	uint64_t native_transport_max_frame_size;
	uint64_t native_transport_max_concurrent_connections;

	bool auth;
	const char *authenticator;
	const char *authorizer;
	const char *superuser_password;
	bool reset_superuser;
	uint64_t audit_log;
	const char *audit_logs_dir;
	uint64_t audit_log_size;
	const char *http_hosts;

	struct encryption_settings client_encryption_options;
	struct encryption_settings server_encryption_options;
	bool peers_need_certificates;

	const char *cluster_name;
	const char *partitioner;
	uint64_t num_tokens;
	const char *initial_token;
	const char *replace_address;
	uint64_t stream_throughput;
	const char *endpoint_snitch;
	const char *rackdc_properties;
	double phi_convict_threshold;

	uint64_t commitlog_sync;
	uint64_t commitlog_sync_period;
	uint64_t commitlog_total_space;
	uint64_t memtable_space;
	uint64_t disk_io;
	bool scrub_at_start;
	bool auto_snapshot;
	uint64_t auto_snapshot_ttl;
	uint64_t auto_snapshot_min_free_space;

	uint64_t read_request_timeout;
	uint64_t range_request_timeout;
	uint64_t write_request_timeout;
	uint64_t counter_write_request_timeout;
	uint64_t cas_contention_timeout;
	bool hinted_handoff_enabled;
	uint64_t max_hint_window;
	uint64_t max_hints_size;

	bool auto_repair;
	uint64_t repair_interval;
	uint64_t repair_throughput;

	uint64_t log_level;
	uint64_t log_format;
	uint64_t slow_query_log_timeout;

	/* What only a cassandra.yaml gives. */
	VEC(const char *) idle_keys; /* They have no effect. */
	const char *provided_seeds;
	const char *rpc_address;
};

/**
 * From the defaults, then the file, then @environment, then @flags, each overriding those before.
 * Both arrays end with NULL. Errors say where the bad value was given. Text lives in @arena.
 */
MUST_USE struct error *settings_load(struct arena *arena, char *const *flags,
				     char *const *environment, struct settings *settings);
/** Say what the file asked for in vain, or perhaps unawares. */
void settings_log_remarks(const struct settings *settings);
void settings_print_help(FILE *out);
/** The rows of system_views.settings. */
const struct setting_value *settings_describe(struct arena *arena, const struct settings *settings,
					      size_t *count);
