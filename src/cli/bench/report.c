#include "cli/bench/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtime/clock.h"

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

void
report_print_heading(const struct bench_options *options)
{
	if (options->json)
		return;
	printf("%-13s %8s %11s %11s %8s %8s %9s %8s %7s %6s\n", "workload", "seconds", "requests/s",
	       "rows/s", "p50 ms", "p99 ms", "p99.9 ms", "max ms", "errors", "wrong");
}

static void
print_row(const struct bench_options *options, const char *name, const struct run_report *report)
{
	printf("%-13s %8.1f %11.0f %11.0f %8.3f %8.3f %9.3f %8.1f %7" PRIu64 " %6" PRIu64 "\n",
	       name, (double)report->elapsed_ns / SECOND, per_second(report->requests, report),
	       per_second(report->rows, report), latency_ms(report, 0.5), latency_ms(report, 0.99),
	       latency_ms(report, 0.999), latency_ms(report, 1), report->errors, report->wrong);
	if (options->deadline_ns > 0)
		printf("%-13s and %" PRIu64 " late, %" PRIu64 " Overloaded, %" PRIu64 " unsent\n",
		       "", report->late, report->overloaded, report->unsent);
	if (report->recall >= 0)
		printf("%-13s with a recall of %.4f\n", "", report->recall);
}

void
report_print(const struct bench_options *options, const char *workload,
	     const struct run_report *report)
{
	if (options->json)
		print_json(workload, report);
	else
		print_row(options, workload, report);
	fflush(stdout);
	if (report->retries > 0)
		fprintf(stderr,
			"manto bench: %s: %" PRIu64 " retries after timeouts or overloads\n",
			workload, report->retries);
	if (report->errors > 0)
		fprintf(stderr, "manto bench: %s: first error: %s\n", workload,
			report->first_error);
	if (report->wrong > 0)
		fprintf(stderr, "manto bench: %s: first wrong answer: %s\n", workload,
			report->first_wrong);
}
