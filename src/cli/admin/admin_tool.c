#include "cli/admin/admin_tool.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/admin/arguments.h"
#include "cli/admin/http_client.h"
#include "cli/client/tool_tls.h"
#include "cli/verbs.h"
#include "http/report.h"
#include "runtime/host.h"
#include "runtime/random.h"

#define PROGRESS_INTERVAL (250 * MILLISECOND)

struct request {
	struct arena *arena;
	const struct admin_verb *verb;
	struct admin_arguments arguments;
	struct http_node node;
	uint64_t job;
	struct event answered;
	struct http_reply reply;
	struct error *error;
};

bool
admin_has_verb(const char *name)
{
	return admin_find_verb(name) != NULL;
}

void
admin_print_verbs(FILE *out)
{
	for (const struct admin_verb *const *verb = admin_verbs; *verb != NULL; verb++)
		fprintf(out, "  %-16s %s\n", (*verb)->name, (*verb)->help);
}

static void
describe_progress(struct buffer *line, const struct request *request)
{
	struct arena *arena = line->arena;
	struct http_reply reply;
	const struct json *answer;
	if (http_call(arena, &request->node, "GET",
		      arena_printf(arena, "/progress?job=%" PRIx64, request->job), SLICE_EMPTY,
		      &reply) != NULL ||
	    json_parse(arena, reply.body, &answer) != NULL)
		return;
	double total = report_number(answer, "total");
	double done = MIN(report_number(answer, "done"), total);
	const char *unit = request->verb->unit ?: "steps";
	if (total > 0 && strcmp(unit, "bytes") == 0)
		buffer_printf(line, ", %.0f%% (%s of %s)", 100 * done / total,
			      report_size(arena, done), report_size(arena, total));
	else if (total > 0)
		buffer_printf(line, ", %.0f%% (%.0f of %.0f %s)", 100 * done / total, done, total,
			      unit);
	if (!report_has_value(answer, "step", ""))
		buffer_printf(line, ", %s", report_text(arena, answer, "step"));
}

static void
show_progress(void *arg)
{
	struct request *request = arg;
	uint64_t start = clock_monotonic_ns();
	while (!event_wait_until(&request->answered, deadline_after(PROGRESS_INTERVAL))) {
		SCOPED(arena_free) struct arena arena = {0};
		struct buffer line = buffer_in(&arena);
		buffer_printf(&line, "%s: %" PRIu64 " s", request->verb->name,
			      (clock_monotonic_ns() - start) / SECOND);
		describe_progress(&line, request);
		/* A line that wraps could not be written over. */
		struct winsize window = {0};
		ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
		fprintf(stderr, "\r%.*s\033[K", window.ws_col - 1, buffer_string(&line));
	}
	fputs("\r\033[K", stderr);
}

static void
send_request(void *arg)
{
	struct request *request = arg;
	const struct admin_verb *verb = request->verb;
	random_bytes(&request->job, sizeof(request->job));
	struct wait_group progress = {0};
	if (isatty(STDERR_FILENO))
		wait_group_spawn(&progress, FIBER_FOREGROUND, show_progress, request);
	const char *target = arena_printf(request->arena, "/admin/%s?%sjob=%" PRIx64, verb->name,
					  request->arguments.query, request->job);
	request->error = http_call(request->arena, &request->node, verb->changes ? "POST" : "GET",
				   target, SLICE_EMPTY, &request->reply);
	event_set(&request->answered);
	wait_group_wait(&progress);
}

static struct error *
ask(struct request *request, const struct json **answer)
{
	struct arena *arena = request->arena;
	const struct admin_arguments *arguments = &request->arguments;
	TRY(tool_resolve(arena, request->node.tls, arguments->host, arguments->port,
			 &request->node.address));
	host_run(&(struct host_options){.cores = 1, .without_io_uring = true}, send_request,
		 request);
	TRY(request->error);
	if (json_parse(arena, request->reply.body, answer) != NULL ||
	    (*answer)->kind != JSON_OBJECT)
		return error_new(arena, ERROR_PROTOCOL,
				 "the answer from %s (HTTP 200) is not Manto's",
				 address_format(request->node.address).text);
	return NULL;
}

static struct error *
run_request(struct request *request, int argc, char **argv, bool *is_ok)
{
	TRY(tool_tls_take(request->arena, &argc, argv, "", &request->node.tls));
	TRY(login_take(request->arena, &argc, argv, "", &request->node.login));
	TRY(admin_arguments_read(request->arena, request->verb, argc, argv, &request->arguments));
	if (request->arguments.wants_help) {
		admin_print_help(request->arena, request->verb);
		fputs("\n" LOGIN_USAGE TOOL_TLS_HELP, stdout);
		return NULL;
	}
	const struct json *answer;
	TRY(ask(request, &answer));
	if (request->arguments.wants_json)
		printf("%.*s", SLICE_PRINT(request->reply.body));
	else if (request->verb->report != NULL)
		request->verb->report(request->arena, answer);
	*is_ok = !report_has_value(answer, "ok", "false");
	return NULL;
}

int
admin_main(int argc, char **argv)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct request request = {.arena = &arena, .verb = admin_find_verb(argv[0])};
	bool is_ok = true;
	struct error *error = run_request(&request, argc, argv, &is_ok);
	tls_close(request.node.tls);
	if (error == NULL)
		return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
	fprintf(stderr, "manto %s: %s\n", request.verb->name, error->message);
	return error->code == ERROR_INVALID ? EXIT_BAD_USAGE : EXIT_FAILURE;
}
