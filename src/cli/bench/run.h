/* run.h: drives one workload, in a closed loop or at a fixed rate. */
#pragma once
#include "cli/bench/report.h"
#include "cli/bench/workload.h"

/** Fill the zeroed @report. Fails only if the run cannot begin. Yields. */
MUST_USE struct error *run_workload(struct arena *arena, const struct bench_options *options,
				    const struct workload *workload, struct run_report *report);
