#include "cli/admin/admin_tool.h"

#include <getopt.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/admin/http_client.h"
#include "cli/admin/reports.h"
#include "cli/settings/quantity.h"
#include "cli/verbs.h"
#include "runtime/host.h"
#include "runtime/sync.h"

enum {
	DEFAULT_HTTP_PORT = 8181
};

enum arguments {
	NO_ARGUMENTS,
	MAYBE_KEYSPACE,
	MAYBE_TABLES,
	PARTITION,
};

static const struct argument_shape {
	const char *synopsis;
	int min;
	int max;
} shapes[] = {
	[NO_ARGUMENTS] = {"", 0, 0},
	[MAYBE_KEYSPACE] = {" [KEYSPACE]", 0, 1},
	[MAYBE_TABLES] = {" [KEYSPACE [TABLE]...]", 0, INT32_MAX},
	[PARTITION] = {" [--] KEYSPACE TABLE KEY", 3, 3},
};

static const struct admin_verb {
	const char *name;
	enum arguments arguments;
	report_fn *report; /* NULL for an action, which is silent and sent with POST. */
	const char *help;
} verbs[] = {
	{"status", MAYBE_KEYSPACE, report_status, "the nodes, and what each owns"},
	{"ring", MAYBE_KEYSPACE, report_ring, "the tokens, and who has each"},
	{"info", NO_ARGUMENTS, report_info, "this node"},
	{"describecluster", NO_ARGUMENTS, report_cluster,
	 "the cluster's name, schema and keyspaces"},
	{"getendpoints", PARTITION, report_endpoints,
	 "the replicas of a key; colons part a compound one"},
	{"tablestats", MAYBE_TABLES, report_tables, "the files and memory that tables take"},
	{"flush", MAYBE_TABLES, NULL, "write memtables to files"},
	{"compact", MAYBE_TABLES, NULL, "flush, and merge each table's files"},
	{"drain", NO_ARGUMENTS, NULL, "stop serving and flush, ahead of a restart"},
	{"init", NO_ARGUMENTS, NULL, "make a node that waits for its seeds found the cluster"},
	{"enablehandoff", NO_ARGUMENTS, NULL, "keep hints for replicas that miss writes"},
	{"disablehandoff", NO_ARGUMENTS, NULL, "keep no more hints"},
};

struct admin_call {
	struct arena *arena;
	const struct admin_verb *verb;
	struct address server;
	const char *target;
	bool wants_json;
	bool wants_help;
	struct event answered;
	struct http_reply reply;
	struct error *error;
};

static const struct admin_verb *
find_verb(const char *name)
{
	for (size_t index = 0; index < ARRAY_SIZE(verbs); index++) {
		if (strcmp(verbs[index].name, name) == 0)
			return &verbs[index];
	}
	return NULL;
}

bool
admin_has_verb(const char *name)
{
	return find_verb(name) != NULL;
}

void
admin_print_verbs(FILE *out)
{
	for (size_t index = 0; index < ARRAY_SIZE(verbs); index++)
		fprintf(out, "  %-16s %s\n", verbs[index].name, verbs[index].help);
}

static const char *
usage_of(struct arena *arena, const struct admin_verb *verb)
{
	return arena_printf(arena, "usage: manto [-h HOST[:PORT]] [-p PORT] %s [--json]%s",
			    verb->name, shapes[verb->arguments].synopsis);
}

static const char *
build_target(struct arena *arena, const struct admin_verb *verb, int count, char **arguments)
{
	struct buffer target = buffer_in(arena);
	buffer_printf(&target, "/admin/%s", verb->name);
	for (int index = 0; index < count; index++) {
		static const char *const for_partition[] = {"?keyspace=", "&table=", "&key="};
		static const char *const for_tables[] = {"?keyspace=", "&tables=", ","};
		buffer_put_string(
			&target,
			(verb->arguments == PARTITION ? for_partition : for_tables)[MIN(index, 2)]);
		url_put_escaped(&target, arguments[index]);
	}
	return buffer_string(&target);
}

static struct error *
read_arguments(struct admin_call *call, int argc, char **argv)
{
	static const struct option options[] = {
		{"host", required_argument, NULL, 'h'},
		{"port", required_argument, NULL, 'p'},
		{"json", no_argument, NULL, 'J'},
		{"help", no_argument, NULL, 'H'},
		{0},
	};
	struct arena *arena = call->arena;
	const char *host = "127.0.0.1";
	uint64_t port = DEFAULT_HTTP_PORT;
	opterr = 0;
	for (int option; (option = getopt_long(argc, argv, "h:p:", options, NULL)) != -1;) {
		if (option == '?')
			return error_invalid(arena, "cannot use %s\n%s", argv[optind - 1],
					     usage_of(arena, call->verb));
		if (option == 'p' &&
		    (!quantity_parse(QUANTITY_COUNT, optarg, &port) || port > UINT16_MAX))
			return error_invalid(arena, "'%s' is not a port", optarg);
		host = option == 'h' ? optarg : host;
		call->wants_json |= option == 'J';
		call->wants_help |= option == 'H';
	}
	if (call->wants_help)
		return NULL;
	const struct argument_shape *shape = &shapes[call->verb->arguments];
	int count = argc - optind;
	if (count < shape->min || count > shape->max)
		return error_invalid(arena, "too %s arguments\n%s",
				     count < shape->min ? "few" : "many",
				     usage_of(arena, call->verb));
	call->target = build_target(arena, call->verb, count, argv + optind);
	return host_resolve(arena, host, (uint16_t)port, &call->server);
}

static void
show_progress(void *arg)
{
	struct admin_call *call = arg;
	uint64_t start = clock_monotonic_ns();
	while (!event_wait_until(&call->answered, deadline_after(SECOND)))
		fprintf(stderr, "\r%s: working for %" PRIu64 " s", call->verb->name,
			(clock_monotonic_ns() - start) / SECOND);
	fputs("\r\033[K", stderr);
}

static void
send_call(void *arg)
{
	struct admin_call *call = arg;
	struct wait_group progress = {0};
	if (isatty(STDERR_FILENO))
		wait_group_spawn(&progress, FIBER_FOREGROUND, show_progress, call);
	call->error = http_call(call->arena, call->server, call->verb->report ? "GET" : "POST",
				call->target, &call->reply);
	event_set(&call->answered);
	wait_group_wait(&progress);
}

static struct error *
run_call(struct admin_call *call)
{
	struct arena *arena = call->arena;
	host_run(&(struct host_options){.cores = 1, .without_io_uring = true}, send_call, call);
	if (call->error != NULL && call->error->os_error == ECONNREFUSED)
		return error_new(arena, ERROR_SERVER,
				 "%s; is a node running there? Name it with -h HOST",
				 call->error->message);
	TRY(call->error);

	const struct json *answer;
	if (json_parse(arena, call->reply.body, &answer) != NULL || answer->kind != JSON_OBJECT)
		return error_new(arena, ERROR_PROTOCOL,
				 "the answer from %s (HTTP %u) is not Manto's",
				 address_format(call->server).text, call->reply.status);
	if (call->reply.status != 200) {
		const struct json *reason = json_member(answer, "error");
		struct slice text = reason != NULL ? reason->text : call->reply.body;
		return error_new(arena, ERROR_SERVER, "%.*s", SLICE_PRINT(text));
	}
	if (call->wants_json)
		printf("%.*s", SLICE_PRINT(call->reply.body));
	else if (call->verb->report != NULL)
		call->verb->report(arena, answer);
	return NULL;
}

int
admin_main(int argc, char **argv)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct admin_call call = {.arena = &arena, .verb = find_verb(argv[0])};
	struct error *error = read_arguments(&call, argc, argv);
	if (error == NULL && call.wants_help)
		printf("%s\n\n  %s\n", usage_of(&arena, call.verb), call.verb->help);
	else if (error == NULL)
		error = run_call(&call);
	if (error == NULL)
		return EXIT_SUCCESS;
	fprintf(stderr, "manto %s: %s\n", call.verb->name, error->message);
	return error->code == ERROR_INVALID ? EXIT_BAD_USAGE : EXIT_FAILURE;
}
