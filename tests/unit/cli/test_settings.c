#include <unistd.h>

#include "cli/configure.h"
#include "cli/settings/table.h"
#include "support/check.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})
#define NOTHING ((char *[]){NULL})

static struct error *
load_with_file(struct arena *arena, const char *yaml, char *flag, char *const *environment,
	       struct settings *settings)
{
	char path[] = "settings-XXXXXX";
	int file = mkstemp(path);
	assert_int_equal(write(file, yaml, strlen(yaml)), strlen(yaml));
	close(file);
	struct error *error =
		settings_load(arena, WORDS("--config", path, flag), environment, settings);
	unlink(path);
	return error;
}

TEST(flags_override_variables_which_override_the_file)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	assert_ok(load_with_file(&arena,
				 "datacenter: file\nrack: file\ncluster_name: 'null'\nnum_tokens:\n"
				 "seeds: [a, 'b:7']\nmemory: 2GiB\nmax_hint_window: 90m\n"
				 "commitlog_sync: periodic\nhinted_handoff_enabled: false\n",
				 "--dc=flag",
				 WORDS("MANTO_DC=variable", "MANTO_RACK=variable",
				       "MANTO_MEMORY=", "MANTO_RACKS=other"),
				 &settings));
	assert_string_equal(settings.datacenter, "flag");
	assert_string_equal(settings.rack, "variable");
	assert_string_equal(settings.cluster_name, "null");
	assert_string_equal(settings.seeds, "a,b:7");
	assert_int_equal(settings.num_tokens, 16);
	assert_int_equal(settings.memory, 2 * GIB);
	assert_int_equal(settings.max_hint_window, 90 * 60 * 1000);
	assert_int_equal(settings.commitlog_sync, COMMITLOG_SYNC_PERIODIC);
	assert_false(settings.hinted_handoff_enabled);
}

TEST(a_switch_takes_a_value_or_none)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	assert_ok(settings_load(&arena,
				WORDS("--insecure", "--hinted-handoff-enabled", "false", "--auth"),
				NOTHING, &settings));
	assert_true(settings.insecure && settings.auth && !settings.hinted_handoff_enabled);
}

TEST(bad_flags_and_variables_are_named)
{
	static char *const cases[][2] = {
		{"--shard=2", "no option --shard;"},
		{"extra", "no option extra;"},
		{"--data", "--data needs a value"},
		{"--data=", "--data: the value is empty"},
		{"--shards=0", "--shards: '0' is not a number from 1 to 256"},
		{"--shards=-1", "'-1' is not a number"},
		{"--memory=4096", "'4096' is not a size with a unit from 32MiB"},
		{"--memory=17179869185G", "is not a size"},
		{"--read-request-timeout=5M0", "is not a time with a unit from 10ms to 1d"},
		{"--phi-convict-threshold=nan", "from 5 to 16"},
		{"--disk-io=thread", "not one of auto|io_uring|threads"},
		{"--insecure=maybe", "neither true nor false"},
	};
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	for (size_t index = 0; index < ARRAY_SIZE(cases); index++)
		assert_error(settings_load(&arena, WORDS(cases[index][0]), NOTHING, &settings),
			     ERROR_CONFIG, cases[index][1]);
	assert_error(settings_load(&arena, NOTHING, WORDS("MANTO_SHARDS=x"), &settings),
		     ERROR_CONFIG, "MANTO_SHARDS: 'x'");
}

/* It only works the node's configuration out, and opens no socket. */
static struct error *
configure_as_in_the_image(struct arena *arena, char *const *flags)
{
	struct settings settings;
	struct node_config config;
	TRY(settings_load(arena, flags,
			  WORDS("MANTO_LISTEN=0.0.0.0", "MANTO_BROADCAST_ADDRESS=127.0.0.1",
				"MANTO_INSECURE=true"),
			  &settings));
	return configure_node(arena, &settings, &(struct encryption){0}, &config);
}

TEST(a_node_that_its_seeds_could_not_reach_is_refused)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(configure_as_in_the_image(&arena, NOTHING));
	assert_ok(configure_as_in_the_image(&arena, WORDS("--seeds=127.0.0.1:7001")));
	assert_ok(configure_as_in_the_image(
		&arena, WORDS("--seeds=192.0.2.1", "--broadcast-address=192.0.2.2")));
	assert_error(configure_as_in_the_image(&arena, WORDS("--seeds=192.0.2.1")), ERROR_CONFIG,
		     "the seed 192.0.2.1 cannot reach this node at 127.0.0.1");
}

TEST(names_must_be_utf8)
{
	static char *const flags[] = {"--cluster-name", "--dc", "--rack"};
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t index = 0; index < ARRAY_SIZE(flags); index++) {
		assert_ok(configure_as_in_the_image(&arena, WORDS(flags[index], "Z\xc3\xbcrich")));
		assert_error(configure_as_in_the_image(&arena, WORDS(flags[index], "Z\xfcrich")),
			     ERROR_CONFIG, "is not UTF-8 after 'Z'");
	}
}

TEST(a_bad_file_is_refused_with_the_line)
{
	static const char *const cases[][2] = {
		{"rack: a\nauthenticater: X\n", ":2: there is no setting 'authenticater'"},
		{"internode_encryption: all\n", "there is no setting 'internode_encryption'"},
		{"rack: {a: b}\n", "there is no setting 'rack.a'"},
		{"rack: &a b\ndatacenter: *a\n", ":2: datacenter: an alias"},
		{"max_hint_window_in_ms: 5\nmax_hint_window: 1h\n", "max_hint_window is set twice"},
		{"data_file_directories: [/a, /b]\n", "a node has one directory"},
		{"listen_address: 10.0.0.1\nrpc_address: localhost\n",
		 "rpc_address localhost cannot"},
		{"rack: a\nrack: b\n", ":2: rack is set twice"},
		{"\n\nshards: many\n", ":3: shards: 'many'"},
		{"rack: [a]\n", ":1: rack: expected one plain value"},
		{"seeds: [[a]]\n", "a list of plain values"},
		{"client_encryption_options:\n  keystore: a\n  cipher: b\n",
		 ":3: there is no setting 'client_encryption_options.cipher'"},
		{"client_encryption_options: on\n",
		 ":1: client_encryption_options: expected indented"},
		{"- a\n", "'key: value'"},
		{"rack: a\n---\nrack: b\n", "one document"},
		{"rack: 'a\n", "unexpected end"},
	};
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	for (size_t index = 0; index < ARRAY_SIZE(cases); index++)
		assert_error(load_with_file(&arena, cases[index][0], NULL, NOTHING, &settings),
			     ERROR_CONFIG, cases[index][1]);
	assert_ok(load_with_file(&arena, "# Nothing.\n", NULL, NOTHING, &settings));
}

TEST(a_key_of_cassandra_is_translated_or_named)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	assert_ok(load_with_file(
		&arena,
		"authenticator: {class_name: PasswordAuthenticator}\n"
		"read_request_timeout_in_ms: 70\ndata_file_directories:\n  - /disk\n"
		"seed_provider:\n  - parameters:\n    - seeds: 'a:7,b'\n"
		"native_transport_max_concurrent_connections: -1\ncdc_enabled: False\n"
		"memtable: {configurations: {a: {inherits: b}, b: {class_name: C}}}\n"
		"key_cache_size:\nconcurrent_reads: 32\nrpc_address: 0.0.0.0\n",
		NULL, NOTHING, &settings));
	assert_string_equal(settings.authenticator, "PasswordAuthenticator");
	assert_int_equal(settings.read_request_timeout, 70);
	assert_string_equal(settings.data_directory, "/disk/manto");
	assert_string_equal(settings.seeds, "a:7,b");
	assert_int_equal(settings.idle_keys.count, 3);
	assert_string_equal(settings.idle_keys.items[0], "memtable");
	assert_string_equal(settings.idle_keys.items[1], "concurrent_reads");
	assert_string_equal(settings.idle_keys.items[2], "rpc_address");
}

TEST(a_protection_that_is_not_given_stops_the_start)
{
	static const char *const cases[] = {
		"transparent_data_encryption_options: {enabled: true}",
		"audit_logging_options: {enabled: yes}",
		"cidr_authorizer: {class_name: CassandraCIDRAuthorizer}",
		"role_manager: com.example.CassandraRoleManager",
		"internode_authenticator: MutualTlsInternodeAuthenticator",
		"authenticator: {parameters: {validator_class_name: X}}",
		"client_encryption_options: {accepted_protocols: [TLSv1.3]}",
		"server_encryption_options: {cipher_suites: [A, B]}",
		"native_transport_max_concurrent_connections_per_ip: 10",
		"drop_keyspace_enabled: false",
		"cdc_enabled: true",
	};
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	for (size_t index = 0; index < ARRAY_SIZE(cases); index++)
		assert_error(load_with_file(&arena, cases[index], NULL, NOTHING, &settings),
			     ERROR_CONFIG, "cannot be honoured");
}

TEST(defaults_are_shown_as_they_are_written)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct settings settings;
	assert_ok(settings_load(&arena, NOTHING, NOTHING, &settings));
	for (const struct setting *setting = setting_rows; setting->key != NULL; setting++)
		assert_string_equal(setting_format(&arena, setting, &settings) ?: "unset",
				    setting->initial ?: "unset");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flags_override_variables_which_override_the_file),
		cmocka_unit_test(a_switch_takes_a_value_or_none),
		cmocka_unit_test(bad_flags_and_variables_are_named),
		cmocka_unit_test(a_node_that_its_seeds_could_not_reach_is_refused),
		cmocka_unit_test(names_must_be_utf8),
		cmocka_unit_test(a_bad_file_is_refused_with_the_line),
		cmocka_unit_test(a_key_of_cassandra_is_translated_or_named),
		cmocka_unit_test(a_protection_that_is_not_given_stops_the_start),
		cmocka_unit_test(defaults_are_shown_as_they_are_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
