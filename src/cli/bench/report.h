/* report.h: what came of running a workload, and how it is printed. */
#pragma once
#include "cli/bench/histogram.h"
#include "cli/bench/options.h"

struct run_report {
	/* Of the measured time, which leaves the warm-up out. */
	uint64_t elapsed_ns;
	uint64_t requests; /* That succeeded. */
	uint64_t rows;
	struct histogram latency_ns;
	/* With a deadline, these are neither successes nor errors. */
	uint64_t late;
	uint64_t overloaded;
	uint64_t unsent; /* Due while every connection was full. */

	/* Of the whole run. */
	uint64_t errors;
	uint64_t retries; /* Within a pass, after a timeout or an overload. */
	uint64_t wrong;
	double recall; /* Negative unless the workload has one. */
	const char *first_error;
	const char *first_wrong;
	uint64_t completed_prefix; /* Every operation numbered below this succeeded. */
};

/** The columns of report_print(), unless that prints JSON. */
void report_print_heading(const struct bench_options *options);
/** The figures go to standard output, and what went wrong to standard error. */
void report_print(const struct bench_options *options, const char *workload,
		  const struct run_report *report);
