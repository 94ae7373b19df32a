#include "cli/settings/cassandra_yaml.h"

#include <fnmatch.h>
#include <strings.h>

#include "cli/settings/table.h"

#define ENCRYPTION "@(client|server)_encryption_options."
#define CLASS "?(.class_name)"
#define IN_AUTH "?(org.apache.cassandra.auth.)"

/* Keys and values are patterns of fnmatch(), with those of ksh. */

/** Another spelling of a setting. */
static const struct {
	const char *key;
	const char *setting;
	const char *suffix; /* For its value. */
} spellings[] = {
	{"authenticator.class_name", "authenticator", ""},
	{"authorizer.class_name", "authorizer", ""},
	{"cas_contention_timeout_in_ms", "cas_contention_timeout", "ms"},
	{"commitlog_sync_period_in_ms", "commitlog_sync_period", "ms"},
	{"commitlog_total_space_in_mb", "commitlog_total_space", "MiB"},
	{"counter_write_request_timeout_in_ms", "counter_write_request_timeout", "ms"},
	/* Cassandra's own files may still be there. */
	{"data_file_directories", "data_directory", "/manto"},
	{"max_hint_window_in_ms", "max_hint_window", "ms"},
	{"native_transport_max_frame_size_in_mb", "native_transport_max_frame_size", "MiB"},
	{"range_request_timeout_in_ms", "range_request_timeout", "ms"},
	{"read_request_timeout_in_ms", "read_request_timeout", "ms"},
	{"seed_provider.parameters.seeds", "seeds", ""},
	{"slow_query_log_timeout_in_ms", "slow_query_log_timeout", "ms"},
	{"write_request_timeout_in_ms", "write_request_timeout", "ms"},
};

/** It protects something, so any value but those that we meet stops the start. */
static const struct {
	const char *key;
	const char *met;
	const char *reason;
} promises[] = {
	{"audit_logging_options.enabled", "false",
	 "the audit log has logins and changes of schema and roles, but not reads and writes; if "
	 "that is enough, write audit_log: true instead"},
	{"@(authenticator|authorizer).parameters.*", "", "they take no parameters"},
	{"role_manager" CLASS, IN_AUTH "CassandraRoleManager",
	 "roles are kept only in the cluster"},
	{"network_authorizer" CLASS, IN_AUTH "@(AllowAll|Cassandra)NetworkAuthorizer",
	 "no Java class is loaded"},
	{"cidr_authorizer" CLASS, IN_AUTH "AllowAllCIDRAuthorizer",
	 "roles cannot be tied to addresses; use a firewall"},
	{"internode_authenticator" CLASS, IN_AUTH "AllowAllInternodeAuthenticator",
	 "peers are admitted by server_encryption_options.truststore"},
	{"crypto_provider" CLASS, "org.apache.cassandra.security.@(DefaultCrypto|JRE)Provider",
	 "the system's OpenSSL is used"},
	{"transparent_data_encryption_options.enabled", "false",
	 "files are not encrypted; encrypt the disk"},
	{ENCRYPTION "protocol", "TLS", "TLS 1.2 and 1.3 are both accepted"},
	{ENCRYPTION "@(accepted_protocols|cipher_suites)", "",
	 "TLS 1.2 and 1.3 are accepted, with a fixed set of ciphers"},
	{ENCRYPTION "ssl_context_factory.*", "", "name PEM files as keystore and truststore"},
	{"server_encryption_options.outbound_keystore", "", "one certificate serves both ways"},
	{"server_encryption_options.enabled", "false", "write internode_encryption: all"},
	{"server_encryption_options.@(legacy_ssl_storage_port_enabled|enable_legacy_ssl_storage_"
	 "port)",
	 "false", "TLS between nodes uses storage_port"},
	{"client_encryption_options.require_endpoint_verification", "false",
	 "the address in a client's certificate is not checked"},
	{"native_transport_port_ssl", "", "TLS for clients uses native_transport_port"},
	{"start_native_transport", "true", "the CQL port is always open"},
	{"@(listen|rpc)_interface", "", "give the address as listen_address"},
	{"native_transport_max_concurrent_connections_per_ip", "-1", "there is no such limit"},
	{"native_transport_rate_limiting_enabled", "false", "there is no such limit"},
	{"partition_denylist_enabled", "false", "there is no such list"},
	{"@(alter_table|drop_keyspace|drop_truncate_table)_enabled", "true",
	 "withhold the permission instead"},
	{"cdc_enabled", "false", "there is no change data capture"},
	{"incremental_backups", "false", "use manto backup, which is incremental"},
	{"seed_provider.class_name", "?(org.apache.cassandra.locator.)SimpleSeedProvider",
	 "list the nodes as seeds"},
};

/**
 * They tune what Manto lacks or sizes by itself. None is broad enough to hide a misspelt setting.
 */
static const char *const idle_keys[] = {
	"*_encryption_options.@(algorithm|store_type|@(truststore|outbound_keystore)_password)",
	"@(audit_logging_options|auto_repair|full_query_logging_options|memtable|repair|sstable).*",
	"@(cidr_authorizer|crypto_provider|internode_authenticator|role_manager).parameters.*",
	"@(transparent_data_encryption_options|replica_filtering_protection|sai_options).*",
	"@(commitlog_compression|hints_compression|back_pressure_strategy|default_compaction).*",
	"@(startup_checks|@(client|internode)_error_reporting_exclusions).*",
	"seed_provider.parameters.resolve_multiple_ip_addresses_per_dns_record",
	"*_@(warn|warning|fail|failure)_threshold*",
	"*_@(warned|disallowed|ignored|prefer_ipv6|cache_size*|cache_size_in_?b)",
	"@(roles|permissions|credentials)_@(validity|update_interval|cache_)*",
	"@(key|row|counter|file)_cache_*",
	"@(allocate_tokens_for|auto_optimise|back_pressure|batchlog|block_for_peers|cdc)_*",
	"@(check_for_duplicate_rows|column_index|compaction|concurrent|denylist|disk|gc)_*",
	"@(entire_sstable|hints|index_summary|inter_dc|otc|paxos|repaired_data|skip|sstable)_*",
	"@(snapshot|streaming|user_defined_function?(s)|validation_preview)_*",
	"@(dynamic_snitch|trickle_fsync|trace?(_)type_|min_tracked_|max_top_|cache_load_timeout)*",
	"@(?(truncate_|repair_)request|internode|cross_node)_timeout?(_in_ms)",
	"@(commitlog|saved_caches|local_system_data_file)_directory",
	"commitlog_@(disk_access_mode|max_compression_*|segment_size*|sync_@(batch|group)_window*)",
	"memtable_@(allocation_type|cleanup_threshold|flush_writers|?(off)heap_space*)",
	"internode_@(application_*|compression|max_message_size*|*_buff*|*tcp_*)",
	"native_transport_@(allow_older_protocols|flush_in_batches_legacy|?(idle_)timeout*)",
	"native_transport_*queue*",
	"native_transport_max_@(?(auth_)threads|message_size|*request*)",
	"native_transport_throw_on_overload",
	"repair_@(command_pool|disk_headroom|session|state)_*",
	"stream_@(entire_sstables|throughput_outbound*|transfer_task_timeout)",
	"hinted_handoff_@(disabled_datacenters|throttle*)",
	"max_@(hints_@(delivery_threads|file_size*|size_per_host)|@(mutation|value)_size*)",
	"max_@(concurrent_automatic_sstable_upgrades|space_usable_for_*|streaming_retries)",
	"auth_@(cache_warming_enabled|@(read|write)_consistency_level)",
	"enable_@(drop_compact_storage|materialized_views|sasi_indexes|transient_replication)",
	"enable_?(scripted_)user_defined_functions*",
	"@(allow_filtering|auto_hints_cleanup|autocompaction_on_startup|compact_tables)_enabled",
	"@(client_request_size_metrics|default_secondary_index|diagnostic_events|group_by)_enabled",
	"@(drop_compact_storage|dynamic_data_masking|hint_window_persistent|sasi_indexes)_enabled",
	"@(intersect_filtering_query|invalid_legacy_protocol_magic_no_spam|simplestrategy)_enabled",
	"@(materialized_views?(_on_repair)|non_partition_restricted_index_query)_enabled",
	"@(read_before_write_list_operations|read_thresholds)_enabled",
	"scripted_user_defined_functions_enabled",
	"@(secondary_indexes|top_partitions|transient_replication|uncompressed_tables)_enabled",
	"@(use_statements|user_timestamps|uuid_sstable_identifiers|vector_type)_enabled",
	"@(zero_ttl_on_twcs_enabled|allow_?(extra_)insecure_udfs|user_function_timeout_policy)",
	"@(auto_bootstrap|automatic_sstable_upgrade|available_processors|broadcast_rpc_address)",
	"@(buffer_pool_use_heap_if_exhausted|commit_failure_policy)",
	"compressed_read_ahead_buffer_size",
	"@(consecutive_message_errors_threshold|corrupted_tombstone_strategy|cql_start_time)",
	"@(data_disk_usage_max_disk_size|default_keyspace_rf|default_secondary_index)",
	"@(dump_heap_on_uncaught_exception|enforce_native_deadline_for_hints|failure_detector)",
	"@(flush_compression|force_new_prepared_*|force_optimized_*|heap_dump_path)",
	"@(ideal_consistency_level|*range_tombstone_list_*|listen_on_broadcast_address)",
	"@(@(log|reject)_out_of_token_range_requests|min_free_space_per_drive*|rpc_keepalive)",
	"@(periodic_commitlog_sync_lag_block*|reject_repair_compaction_threshold|ssl_storage_port)",
	"@(report_unconfirmed_repaired_data_mismatches|severity_during_decommission)",
	"@(storage_compatibility_mode|transfer_hints_on_decommission|traverse_auth_from_root)",
	"use_@(creation_time_for_hint_ttl|deterministic_table_id|offheap_merkle_trees)",
	"@(commitlog_periodic_queue_size|native_transport_max_negotiable_*|windows_timer_interval)",
};

static bool
matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* A mapping is named once, unless some of its keys are settings. */
static void
note_idle(struct arena *arena, const char *key, struct settings *settings)
{
	size_t length = matches(ENCRYPTION "*", key) ? strlen(key) : strcspn(key, ".");
	const char *name = arena_string(arena, slice_of(key, length));
	vec_for_each(earlier, &settings->idle_keys)
		if (strcmp(*earlier, name) == 0)
			return;
	vec_push(arena, &settings->idle_keys, name);
}

struct error *
cassandra_yaml_translate(struct arena *arena, const char **key, const char **text,
			 struct settings *settings)
{
	const char *given = *key;
	if (strcmp(given, "data_file_directories") == 0 && strchr(*text, ',') != NULL)
		return error_new(arena, ERROR_CONFIG,
				 "%s: a node has one directory; keep one, or join the disks",
				 given);
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (strcmp(given, spellings[i].key) != 0)
			continue;
		*key = spellings[i].setting;
		*text = arena_printf(arena, "%s%s", *text, spellings[i].suffix);
		if (strcmp(*key, "seeds") == 0)
			settings->provided_seeds = *text;
		return NULL;
	}
	*key = NULL;
	if (strcmp(given, "rpc_address") == 0) {
		settings->rpc_address = *text;
		return NULL;
	}
	/* The default, which is spelled as no number of ours. */
	if (strcmp(given, "native_transport_max_concurrent_connections") == 0 &&
	    matches("-1", *text))
		return NULL;
	if (setting_named(given) != NULL) {
		*key = given;
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(promises); i++) {
		if (!matches(promises[i].key, given))
			continue;
		if (matches(promises[i].met, *text) || strcasecmp(promises[i].met, *text) == 0)
			return NULL;
		return error_new(arena, ERROR_CONFIG, "%s cannot be honoured as it is set: %s",
				 given, promises[i].reason);
	}
	for (size_t i = 0; i < ARRAY_SIZE(idle_keys); i++) {
		if (matches(idle_keys[i], given)) {
			note_idle(arena, given, settings);
			return NULL;
		}
	}
	*key = given;
	return NULL;
}

struct error *
cassandra_yaml_check(struct arena *arena, struct settings *settings)
{
	const char *clients = settings->rpc_address, *peers = settings->listen_address;
	const char *loopback = "@(localhost|127.0.0.1)";
	if (clients == NULL || strcmp(clients, peers) == 0 ||
	    (matches(loopback, clients) && matches(loopback, peers)))
		return NULL;
	if (matches("@(0.0.0.0|::)", clients)) {
		note_idle(arena, "rpc_address", settings);
		return NULL;
	}
	return error_new(arena, ERROR_CONFIG,
			 "rpc_address %s cannot be honoured: clients, like peers, connect to "
			 "listen_address %s",
			 clients, peers);
}
