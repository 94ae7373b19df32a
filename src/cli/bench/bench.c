#include "cli/bench/bench.h"

#include <stdio.h>

#include "cli/bench/run.h"
#include "cli/client/tool_tls.h"
#include "cli/verbs.h"
#include "runtime/host.h"

struct bench {
	struct bench_options options;
	int status;
};

/* Whether it ran without an error or a wrong answer. */
static bool
run_and_print(const struct bench_options *options, size_t index)
{
	const struct workload *workload = options->workloads.items[index];
	SCOPED(arena_free) struct arena arena = {0};
	struct run_report *report = arena_new(&arena, struct run_report);
	struct error *error = run_workload(&arena, options, workload, report);
	if (error != NULL) {
		fprintf(stderr, "manto bench: %s: %s\n", workload->name, error->message);
		return false;
	}
	if (index == 0)
		report_print_heading(options);
	report_print(options, workload->name, report);
	return report->errors == 0 && report->wrong == 0;
}

static void
run_all(void *arg)
{
	struct bench *bench = arg;
	for (size_t i = 0; i < bench->options.workloads.count && bench->status == EXIT_SUCCESS; i++)
		if (!run_and_print(&bench->options, i))
			bench->status = EXIT_FAILURE;
}

int
bench_main(int argc, char **argv)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct bench bench = {.status = EXIT_SUCCESS};
	struct error *error = bench_options_parse(&arena, argc, argv, &bench.options);
	SCOPED(tool_tls_release) struct tls *tls = bench.options.client.tls;
	if (error != NULL) {
		fprintf(stderr, "manto bench: %s\nSee manto bench --help.\n", error->message);
		return EXIT_BAD_USAGE;
	}
	if (bench.options.help)
		bench_print_usage();
	else
		host_run(&(struct host_options){.cores = 1, .log_level = LOG_LEVEL_WARN}, run_all,
			 &bench);
	return bench.status;
}
