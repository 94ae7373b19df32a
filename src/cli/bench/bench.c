#include "cli/bench/bench.h"

#include <inttypes.h>
#include <stdio.h>

#include "cli/bench/run.h"
#include "cli/client/tool_tls.h"
#include "cli/verbs.h"
#include "runtime/host.h"

struct bench {
	struct bench_options options;
	int status;
};

static double
per_second(uint64_t count, const struct run_report *report)
{
	return report->elapsed_ns ? (double)count * SECOND / (double)report->elapsed_ns : 0;
}

static double
latency_ms(const struct run_report *report, double fraction)
{
	return (double)histogram_quantile(&report->latency_ns, fraction) / MILLISECOND;
}

static void
print_json(const char *name, const struct run_report *report)
{
	printf("{\"workload\": \"%s\", \"seconds\": %.3f, \"requests\": %" PRIu64
	       ", \"rows\": %" PRIu64
	       ", \"requests_per_second\": %.1f, \"rows_per_second\": %.1f, ",
	       name, (double)report->elapsed_ns / SECOND, report->requests, report->rows,
	       per_second(report->requests, report), per_second(report->rows, report));
	printf("\"p50_ms\": %.3f, \"p99_ms\": %.3f, \"p999_ms\": %.3f, \"max_ms\": %.3f, ",
	       latency_ms(report, 0.5), latency_ms(report, 0.99), latency_ms(report, 0.999),
	       latency_ms(report, 1));
	if (report->recall >= 0)
		printf("\"recall\": %.4f, ", report->recall);
	printf("\"late\": %" PRIu64 ", \"overloaded\": %" PRIu64 ", \"unsent\": %" PRIu64 ", ",
	       report->late, report->overloaded, report->unsent);
	printf("\"errors\": %" PRIu64 ", \"retries\": %" PRIu64 ", \"wrong\": %" PRIu64
	       ", \"completed_prefix\": %" PRIu64 "}\n",
	       report->errors, report->retries, report->wrong, report->completed_prefix);
}

static void
print_heading(void)
{
	printf("%-13s %8s %11s %11s %8s %8s %9s %8s %7s %6s\n", "workload", "seconds", "requests/s",
	       "rows/s", "p50 ms", "p99 ms", "p99.9 ms", "max ms", "errors", "wrong");
}

static void
print_row(const char *name, const struct run_report *report)
{
	printf("%-13s %8.1f %11.0f %11.0f %8.3f %8.3f %9.3f %8.1f %7" PRIu64 " %6" PRIu64 "\n",
	       name, (double)report->elapsed_ns / SECOND, per_second(report->requests, report),
	       per_second(report->rows, report), latency_ms(report, 0.5), latency_ms(report, 0.99),
	       latency_ms(report, 0.999), latency_ms(report, 1), report->errors, report->wrong);
}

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
	if (index == 0 && !options->json)
		print_heading();
	(options->json ? print_json : print_row)(workload->name, report);
	fflush(stdout);
	if (options->deadline_ns > 0 && !options->json)
		printf("%-13s and %" PRIu64 " late, %" PRIu64 " Overloaded, %" PRIu64 " unsent\n",
		       "", report->late, report->overloaded, report->unsent);
	if (report->recall >= 0 && !options->json)
		printf("%-13s with a recall of %.4f\n", "", report->recall);
	if (report->retries > 0)
		fprintf(stderr,
			"manto bench: %s: %" PRIu64 " retries after timeouts or overloads\n",
			workload->name, report->retries);
	if (report->errors > 0)
		fprintf(stderr, "manto bench: %s: first error: %s\n", workload->name,
			report->first_error);
	if (report->wrong > 0)
		fprintf(stderr, "manto bench: %s: first wrong answer: %s\n", workload->name,
			report->first_wrong);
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
