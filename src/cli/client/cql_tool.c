#include "cli/client/cql_tool.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/client/client.h"
#include "cli/client/print_rows.h"
#include "cli/client/tool_tls.h"
#include "cli/verbs.h"
#include "cql/script.h"
#include "runtime/host.h"
#include "types/type_name.h"

#define REPLY_TIMEOUT (600 * SECOND)

enum {
	PAGE_ROWS = 5000
};

static const char usage[] =
	"usage: manto cql [-h HOST[:PORT]] [-k KEYSPACE] [-e STATEMENTS]... [-f FILE]...\n"
	"\n"
	"Runs CQL from -e and -f in the order given, or else from standard input, and stops at\n"
	"the first error. For an interactive shell, use cqlsh.\n"
	"\n"
	"  -h, --host HOST[:PORT]    the server (127.0.0.1:9042)\n"
	"  -k, --keyspace NAME       the keyspace of names that give none\n"
	"  -e, --execute STATEMENTS  CQL to run\n"
	"  -f, --file FILE           a script to run; - is standard input\n"
	"  --consistency LEVEL       ONE, QUORUM, ALL ... (ONE)\n"
	"  --json                    print each row as a JSON object on a line\n" LOGIN_USAGE
		TOOL_TLS_HELP;

struct script_source {
	const char *name;
	struct slice text;
};

struct cql_tool {
	struct arena *arena;
	const char *host;
	const char *keyspace;
	enum consistency consistency;
	enum row_style style;
	VEC(struct script_source) sources;
	struct tls *tls;
	struct login login;
	struct address server;
	struct error *error;
};

static struct error *
add_file(struct cql_tool *tool, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	FILE *file = is_stdin ? stdin : fopen(path, "r");
	if (file == NULL)
		return error_os(tool->arena, errno, "cannot open %s", path);
	struct buffer text = buffer_in(tool->arena);
	while (!feof(file) && !ferror(file)) {
		uint8_t *space = buffer_reserve(&text, BUFSIZ);
		text.len += fread(space, 1, BUFSIZ, file);
	}
	int os_error = ferror(file) ? errno : 0;
	if (!is_stdin)
		fclose(file);
	if (os_error != 0)
		return error_os(tool->arena, os_error, "cannot read %s", path);
	struct slice script = buffer_slice(&text);
	struct slice byte_order_mark = SLICE_LITERAL("\xef\xbb\xbf");
	if (slice_starts_with(script, byte_order_mark))
		script = slice_skip(script, byte_order_mark.len);
	vec_push(tool->arena, &tool->sources, {is_stdin ? "<stdin>" : path, script});
	return NULL;
}

static struct error *
write_output(struct arena *arena, struct slice text)
{
	if (fwrite(text.ptr, 1, text.len, stdout) < text.len || fflush(stdout) != 0)
		return error_os(arena, errno, "cannot write the output");
	return NULL;
}

/* Pages are printed as they come, so memory does not grow with the result. */
static struct error *
run_statement(struct cql_tool *tool, struct client *client, struct arena *arena, struct slice text)
{
	SCOPED(buffer_free) struct buffer paging_state = {0};
	struct client_request request = {
		.statement = &(struct client_statement){.text = text},
		.consistency = tool->consistency,
		.page_size = PAGE_ROWS,
	};
	for (size_t rows = 0;;) {
		arena_reset(arena);
		struct reply reply;
		TRY(client_call(client, arena, &request, &reply));
		vec_for_each(warning, &reply.warnings)
			fprintf(stderr, "warning: %s\n", *warning);
		if (reply.kind != WIRE_RESULT_ROWS)
			return NULL;
		struct buffer out = buffer_in(arena);
		TRY(print_rows(&out, arena, &reply, tool->style,
			       slice_is_null(request.paging_state)));
		rows += reply.row_count;
		bool last = slice_is_null(reply.paging_state);
		if (last && tool->style == ROWS_AS_TABLE && !rows_are_statements(&reply))
			buffer_printf(&out, "(%zu row%s)\n\n", rows, rows == 1 ? "" : "s");
		TRY(write_output(arena, buffer_slice(&out)));
		if (last)
			return NULL;
		buffer_set(&paging_state, reply.paging_state);
		request.paging_state = buffer_slice(&paging_state);
	}
}

static struct error *
run_sources(struct cql_tool *tool, struct arena *arena)
{
	struct client_options options = {.version = PROTOCOL_VERSION_MAX,
					 .timeout_ns = REPLY_TIMEOUT,
					 .tls = tool->tls,
					 .login = tool->login};
	SCOPED(client_close) struct client *client = NULL;
	TRY(client_connect(arena, tool->server, &options, &client));
	if (tool->keyspace != NULL) {
		const char *use = arena_printf(tool->arena, "USE %s",
					       identifier_quote(tool->arena, tool->keyspace));
		TRY(run_statement(tool, client, arena, slice_of_string(use)));
	}
	vec_for_each(source, &tool->sources) {
		struct cql_script script = {.rest = source->text, .line = 1};
		for (struct cql_script_statement statement; cql_script_next(&script, &statement);) {
			struct error *error = run_statement(tool, client, arena, statement.text);
			if (error != NULL)
				return error_prefix(arena, error, "%s:%zu", source->name,
						    statement.line);
		}
	}
	return NULL;
}

static void
run_in_fiber(void *arg)
{
	struct cql_tool *tool = arg;
	SCOPED(arena_free) struct arena arena = {0};
	tool->error = error_copy(tool->arena, run_sources(tool, &arena));
}

static struct error *
run_tool(struct cql_tool *tool)
{
	if (tool->sources.count == 0) {
		if (isatty(STDIN_FILENO))
			fputs("Type CQL, then Ctrl-D to run it. For a shell, use cqlsh.\n", stderr);
		TRY(add_file(tool, "-"));
	}
	TRY(tool_resolve(tool->arena, tool->tls, tool->host, PROTOCOL_PORT, &tool->server));
	host_run(&(struct host_options){.cores = 1, .log_level = LOG_LEVEL_WARN}, run_in_fiber,
		 tool);
	return tool->error;
}

int
cql_main(int argc, char **argv)
{
	static const struct option options[] = {
		{"host", required_argument, NULL, 'h'},
		{"keyspace", required_argument, NULL, 'k'},
		{"execute", required_argument, NULL, 'e'},
		{"file", required_argument, NULL, 'f'},
		{"consistency", required_argument, NULL, 'C'},
		{"json", no_argument, NULL, 'J'},
		{"help", no_argument, NULL, 'H'},
		{0},
	};
	SCOPED(arena_free) struct arena arena = {0};
	struct cql_tool tool = {
		.arena = &arena, .host = "127.0.0.1", .consistency = CONSISTENCY_ONE};
	SCOPED(tool_tls_release) struct tls *tls = NULL;
	struct error *error = tool_tls_take(&arena, &argc, argv, "", &tls)
				      ?: login_take(&arena, &argc, argv, "", &tool.login);
	tool.tls = tls;
	int option;
	optind = 0;
	while (!error && (option = getopt_long(argc, argv, "h:k:e:f:", options, NULL)) != -1) {
		switch (option) {
		case 'h':
			tool.host = optarg;
			break;
		case 'k':
			tool.keyspace = optarg;
			break;
		case 'e':
			vec_push(&arena, &tool.sources, {"-e", slice_of_string(optarg)});
			break;
		case 'f':
			error = add_file(&tool, optarg);
			break;
		case 'C':
			if (client_parse_consistency(optarg, &tool.consistency))
				break;
			fprintf(stderr, "manto cql: %s is not a consistency level\n", optarg);
			return EXIT_BAD_USAGE;
		case 'J':
			tool.style = ROWS_AS_JSON;
			break;
		default:
			fputs(usage, option == 'H' ? stdout : stderr);
			return option == 'H' ? EXIT_SUCCESS : EXIT_BAD_USAGE;
		}
	}
	if (error == NULL && optind < argc) {
		fprintf(stderr, "manto cql: unexpected argument %s\n%s", argv[optind], usage);
		return EXIT_BAD_USAGE;
	}
	if (error == NULL)
		error = run_tool(&tool);
	if (error != NULL)
		fprintf(stderr, "manto cql: %s\n", error->message);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
