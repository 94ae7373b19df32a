/* batch.h: many seeds, each in a process of its own, since a simulated crash leaks its heap. */
#pragma once
#include "sim/scenario.h"

struct batch_options {
	const char *scenario_name;
	enum scenario scenario;
	uint64_t first_seed;
	uint64_t count;
	uint64_t seconds; /* No seed starts later than this. */
	uint64_t jobs;
	bool logs;
	bool twice; /* Play each seed twice, and fail unless every step is the same. */
};

struct batch_totals {
	uint64_t seeds;
	uint64_t failures;
	uint64_t operations;
	uint64_t simulated_ns;
	double wall_seconds;
	double cpu_seconds;
	VEC(struct sim_tally) tallies;
};

/** Prints how to replay each seed that fails, and gives up after a few. Free the tallies. */
struct batch_totals batch_run(const struct batch_options *options);
/** Print @totals. False if something that so many seeds should reach never came up. */
bool batch_report(const struct batch_options *options, struct batch_totals *totals);
/** The count for @name, which is added if it is missing. */
uint64_t *batch_tally(struct batch_totals *totals, const char *name);
