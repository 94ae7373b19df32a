/* main.c: finds the verb and hands over to it. */
#include <stdio.h>

#include "cli/admin/admin_tool.h"
#include "cli/bench/bench.h"
#include "cli/client/cql_tool.h"
#include "cli/client/login.h"
#include "cli/client/tool_tls.h"
#include "cli/verbs.h"
#include "query/system/system_tables.h"

static const struct verb {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *help;
} verbs[] = {
	{"serve", serve_main, "run a node in the foreground"},
	{"cluster", local_cluster_main, "run several nodes on this machine"},
	{"cql", cql_main, "run CQL from the command line, a file or standard input"},
	{"import", transfer_main, "load CSV or JSON Lines, or copy another cluster"},
	{"export", transfer_main, "write a table as CSV or JSON Lines"},
	{"bench", bench_main, "put load on any CQL server, and check its answers"},
	{"backup", backup_main, "back a whole cluster up to a directory"},
	{"restore", restore_main, "restore a backup or a snapshot"},
	{"sstabledump", sstabledump_main, "print an SSTable as JSON"},
};

/* Steps of Cassandra's run books, and what takes their place. */
static const char *const needless_verbs[][2] = {
	{"assassinate", "use removenode --force"},
	{"bootstrap", "a join goes on by itself when the node is started again"},
	{"cleanup", "a node deletes by itself what it no longer owns"},
	{"rebuild", "ALTER KEYSPACE copies the data to the new replicas"},
};

static const char *
advice_on_verb(const char *name, const char *otherwise)
{
	for (size_t index = 0; index < ARRAY_SIZE(needless_verbs); index++) {
		if (strcmp(name, needless_verbs[index][0]) == 0)
			return needless_verbs[index][1];
	}
	return otherwise;
}

static void
print_usage(FILE *out)
{
	fputs("usage: manto [-h HOST] VERB [ARGUMENT]...\n\n", out);
	for (size_t index = 0; index < ARRAY_SIZE(verbs); index++)
		fprintf(out, "  %-16s %s\n", verbs[index].name, verbs[index].help);
	fputs("\nFor a running node, as in nodetool:\n", out);
	admin_print_verbs(out);
	fputs("\n`manto VERB --help` says more; `manto --version` prints the version.\n", out);
}

static bool
is_one_of(const char *word, const char *first, const char *second)
{
	return strcmp(word, first) == 0 || strcmp(word, second) == 0;
}

/** Options may come before the verb, as with nodetool. Moves the verb ahead of them. */
static bool
move_verb_first(int argc, char **argv)
{
	int at = 1;
	for (; at < argc && argv[at][0] == '-'; at++) {
		if (strcmp(argv[at], "-h") == 0)
			argv[at] = "--host";
		at += is_one_of(argv[at], "--host", "--port") || strcmp(argv[at], "-p") == 0 ||
		      tool_tls_takes_value(argv[at]) || login_takes_value(argv[at]);
	}
	if (at >= argc)
		return false;
	char *verb = argv[at];
	memmove((void *)(argv + 2), (void *)(argv + 1), (size_t)(at - 1) * sizeof(*argv));
	argv[1] = verb;
	return true;
}

static int
run(int argc, char **argv)
{
	if (argc == 2 && is_one_of(argv[1], "version", "--version")) {
		puts("manto " MANTO_VERSION);
		return EXIT_SUCCESS;
	}
	if (argc == 2 && (is_one_of(argv[1], "help", "--help") || strcmp(argv[1], "-h") == 0)) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (argc == 3 && strcmp(argv[1], "help") == 0)
		argv[1] = "--help";
	if (!move_verb_first(argc, argv)) {
		print_usage(stderr);
		return EXIT_BAD_USAGE;
	}
	for (size_t index = 0; index < ARRAY_SIZE(verbs); index++) {
		if (strcmp(argv[1], verbs[index].name) == 0)
			return verbs[index].main(argc - 1, argv + 1);
	}
	if (admin_has_verb(argv[1]))
		return admin_main(argc - 1, argv + 1);
	fprintf(stderr, "manto: there is no verb '%s'; %s\n", argv[1],
		advice_on_verb(argv[1], "see manto --help"));
	return EXIT_BAD_USAGE;
}

/* It has only the verbs for a running node, and scripts written for it name the port of JMX. */
static int
run_as_nodetool(int argc, char **argv)
{
	for (int at = 1; at < argc; at++) {
		if (strcmp(argv[at], "--ssl") == 0)
			argv[at] = "--tls";
		if (is_one_of(argv[at - 1], "-p", "--port") && strcmp(argv[at], "7199") == 0)
			argv[at] = "8181";
	}
	if (argc == 3 && strcmp(argv[1], "help") == 0)
		argv[1] = "--help";
	if (!move_verb_first(argc, argv) || strcmp(argv[1], "help") == 0) {
		puts("usage: nodetool [-h HOST] [-p PORT] VERB [ARGUMENT]...\n");
		admin_print_verbs(stdout);
		return argc <= 2 ? EXIT_SUCCESS : EXIT_BAD_USAGE;
	}
	if (admin_has_verb(argv[1]))
		return admin_main(argc - 1, argv + 1);
	if (strcmp(argv[1], "version") == 0) {
		puts("ReleaseVersion: " RELEASE_VERSION);
		return EXIT_SUCCESS;
	}
	fprintf(stderr, "nodetool: Manto has no verb '%s'; %s\n", argv[1],
		advice_on_verb(argv[1], "see nodetool help"));
	return EXIT_BAD_USAGE;
}

int
main(int argc, char **argv)
{
	bool is_nodetool = strcmp(program_invocation_short_name, "nodetool") == 0;
	int status = is_nodetool ? run_as_nodetool(argc, argv) : run(argc, argv);
	if (status != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout)) ||
	    (argc > 1 && strcmp(argv[1], "serve") == 0))
		return status;
	fputs("manto: cannot write the output\n", stderr);
	return EXIT_FAILURE;
}
