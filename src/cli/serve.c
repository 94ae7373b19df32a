/* serve.c: `manto serve`, one node in the foreground. */
#include <unistd.h>

#include "cli/configure.h"
#include "cli/settings/quantity.h"
#include "cli/verbs.h"
#include "http/json_writer.h"
#include "http/router.h"
#include "runtime/host.h"
#include "runtime/log_format.h"
#include "runtime/time_zone_files.h"

struct serving {
	struct arena arena;
	struct settings settings;
	struct encryption encryption;
	struct node_config config;
	struct node *node;
	bool stopping;
	struct error *error;
};

static void
greet_in_text(const struct serving *serving, struct address address)
{
	struct address_text host = address_format_host(address);
	struct address_text admin =
		address_format(address_with_port(address, serving->settings.http_port));
	bool has_tls = !serving->encryption.admits_plain_clients;
	const char *tls = has_tls ? " --tls" : "";
	printf("Manto is ready, with its data in %s. Stop it with Ctrl-C.\n"
	       "  Shell:    cqlsh%s %s %u\n"
	       "  Drivers:  contact point %s, local data centre %s\n"
	       "  No shell: manto cql%s -h %s -e 'DESCRIBE KEYSPACES'\n"
	       "  Admin:    manto%s -h %s status\n"
	       "  Console:  http%s://%s/\n",
	       serving->config.directory, has_tls ? " --ssl" : "", host.text, address.port,
	       address_format(address).text, serving->settings.datacenter, tls,
	       address_format(address).text, tls, admin.text, has_tls ? "s" : "", admin.text);
	if (access_requires_login(serving->node->access[0]))
		puts("  Login:    add -u " FIRST_SUPERUSER ", or the name of another role");
}

/* A container or systemd puts standard output in the same log as standard error. */
static void
greet_in_json(const struct serving *serving, struct address address)
{
	SCOPED(buffer_free) struct buffer line = {0};
	json_open(&line, NULL, '{');
	json_add_time(&line, "time", clock_wall_us() / 1000);
	json_add_string(&line, "level", "INFO");
	json_add_string(&line, "message", "Manto is ready");
	json_add_string(&line, "cql", address_format(address).text);
	json_add_string(
		&line, "http",
		address_format(address_with_port(address, serving->settings.http_port)).text);
	json_close(&line, '}');
	puts(buffer_string(&line));
}

static void
say_how_to_connect(const struct serving *serving)
{
	struct address address = serving->config.native.address;
	if (address_is_wildcard(address))
		address = address_with_port(serving->config.cluster.broadcast, address.port);
	if (serving->settings.log_format == LOG_FORMAT_JSON)
		greet_in_json(serving, address);
	else
		greet_in_text(serving, address);
	fflush(stdout);
}

/** In a fiber of its own, since a node may wait for its cluster until it is told to stop. */
static void
start_node(void *arg)
{
	struct serving *serving = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = node_start(serving->node, &arena);
	if (serving->stopping)
		return;
	if (error == NULL) {
		if (serving->node->admin.mode == NODE_NORMAL)
			say_how_to_connect(serving);
		return;
	}
	serving->error = error_copy(&serving->arena, error);
	host_request_stop();
}

static struct error *
serve_until_stopped(struct serving *serving, struct wait_group *starter)
{
	const struct settings *settings = &serving->settings;
	struct router router = {&serving->node->admin,
				arena_printf(&serving->arena, "%s,%s", settings->listen_address,
					     settings->http_hosts ?: ""),
				settings->http_timeout * MILLISECOND};
	router.tls = serving->encryption.clients;
	router.requires_tls = !serving->encryption.admits_plain_clients;
	struct address address =
		address_with_port(serving->config.native.address, settings->http_port);
	struct http_server *http;
	TRY(router_start(&router, &serving->arena, address, &http));
	wait_group_spawn(starter, FIBER_FOREGROUND, start_node, serving);
	fiber_yield();
	host_wait_for_stop();
	serving->stopping = true;
	if (serving->error == NULL)
		log_info("stopping");
	event_set(&serving->node->admin.stopping);
	node_stop_compacting(serving->node);
	node_stop_data_api(serving->node);
	http_server_stop(http);
	return serving->error;
}

static void
warn_of_exposure(const struct serving *serving)
{
	const struct settings *settings = &serving->settings;
	if (address_is_loopback(serving->config.native.address))
		return;
	if (missing_protection(settings, &serving->encryption) != NULL)
		log_warn("whoever can reach %s can read and change all data",
			 settings->listen_address);
	else if (serving->encryption.admits_plain_clients)
		log_warn("clients may send passwords and data to %s unencrypted; see "
			 "--client-tls-cert",
			 settings->listen_address);
}

static struct error *
reload_tls(void *encryption, struct arena *arena)
{
	return encryption_reload(encryption, arena);
}

static struct error *
run_node(struct serving *serving)
{
	const struct settings *settings = &serving->settings;
	struct arena *arena = &serving->arena;
	if (settings->disk_io == DISK_IO_URING && !host_uses_io_uring())
		return error_new(arena, ERROR_CONFIG, "--disk-io io_uring: it is not allowed here");
	TRY(node_open(arena, &serving->config, &serving->node));
	log_info("starting: shards %u, memory %s, disk I/O through %s", core_count(),
		 quantity_format(arena, QUANTITY_BYTES, settings->memory),
		 host_uses_io_uring() ? "io_uring" : "threads");
	settings_log_remarks(settings);
	warn_of_exposure(serving);
	serving->node->admin.reload_tls = reload_tls;
	serving->node->admin.tls_context = &serving->encryption;
	encryption_start_watching(&serving->encryption);
	struct wait_group starter = {0};
	struct error *error = serve_until_stopped(serving, &starter);
	node_close(serving->node);
	wait_group_wait(&starter);
	encryption_stop_watching(&serving->encryption);
	return error;
}

static void
run_in_fiber(void *arg)
{
	struct serving *serving = arg;
	serving->error = run_node(serving);
}

static void
print_help(void)
{
	puts("usage: manto serve [OPTION]...\n\n"
	     "Runs one node in the foreground. --cluster-name can also be given as the variable\n"
	     "MANTO_CLUSTER_NAME or the YAML key cluster_name, and so on; the keys of --data,\n"
	     "--listen, --dc and --replace are data_directory, listen_address, datacenter and\n"
	     "replace_address. Those of TLS are nested as in cassandra.yaml.");
	settings_print_help(stdout);
}

static struct error *
configure(struct serving *serving, char **flags)
{
	struct arena *arena = &serving->arena;
	TRY(settings_load(arena, flags, environ, &serving->settings));
	TRY(encryption_open(arena, &serving->settings, &serving->encryption));
	return configure_node(arena, &serving->settings, &serving->encryption, &serving->config);
}

static void
run_host(struct serving *serving)
{
	const struct settings *settings = &serving->settings;
	struct time_zone_files time_zones =
		time_zone_files_load(getenv("TZDIR") ?: TIME_ZONE_DIRECTORY);
	struct host_options options = {
		.cores = (unsigned)settings->shards,
		.without_io_uring = settings->disk_io == DISK_IO_THREADS,
		.catch_stop_signals = true,
		.log_level = (enum log_level)settings->log_level,
		.time_zones = &time_zones,
	};
	host_run(&options, run_in_fiber, serving);
	time_zone_files_free(&time_zones);
}

int
serve_main(int argc, char **argv)
{
	for (int index = 1; index < argc; index++) {
		if (strcmp(argv[index], "--help") == 0) {
			print_help();
			return EXIT_SUCCESS;
		}
	}
	struct serving serving = {0};
	struct settings *settings = &serving.settings;
	int status = EXIT_BAD_USAGE;
	serving.error = configure(&serving, argv + 1);
	log_set_format((enum log_format)settings->log_format);
	if (serving.error == NULL) {
		run_host(&serving);
		status = serving.error != NULL ? EXIT_FAILURE : EXIT_SUCCESS;
	}
	if (serving.error != NULL && settings->log_format == LOG_FORMAT_JSON)
		log_error("%s", serving.error->message);
	else if (serving.error != NULL)
		fprintf(stderr, "manto serve: %s\n", serving.error->message);
	encryption_close(&serving.encryption);
	arena_free(&serving.arena);
	return status;
}
