/* report.c: the totals of a batch, and what it should have reached. */
#include <stdio.h>

#include "sim/batch/batch.h"

/** After how many seeds of each scenario a zero fails. 0 if the scenario cannot reach it. */
struct goal {
	const char *name;
	uint64_t seeds[2];
};

static const struct goal goals[] = {
	{"fault: crash", {10, 10}},
	{"fault: power cut", {10, 10}},
};

static int
compare_names(const void *a, const void *b)
{
	return strcmp(((const struct sim_tally *)a)->name, ((const struct sim_tally *)b)->name);
}

bool
batch_report(const struct batch_options *options, struct batch_totals *totals)
{
	for (size_t i = 0; i < ARRAY_SIZE(goals); i++)
		if (goals[i].seeds[options->scenario] > 0)
			batch_tally(totals, goals[i].name);
	qsort(totals->tallies.items, totals->tallies.count, sizeof(struct sim_tally),
	      compare_names);
	vec_for_each(tally, &totals->tallies)
		printf("%12" PRIu64 "  %s\n", tally->count, tally->name);

	bool is_covered = true;
	for (size_t i = 0; i < ARRAY_SIZE(goals); i++) {
		uint64_t due = goals[i].seeds[options->scenario];
		if (due > 0 && totals->seeds - totals->failures >= due &&
		    *batch_tally(totals, goals[i].name) == 0) {
			printf("FAILED: no seed reached \"%s\"\n", goals[i].name);
			is_covered = false;
		}
	}
	printf("%s: %" PRIu64 " seeds from %" PRIu64 ", %" PRIu64 " failed; %" PRIu64
	       " operations in %.1f simulated hours; %.1f s, %.1f s of CPU\n",
	       options->scenario_name, totals->seeds, options->first_seed, totals->failures,
	       totals->operations, seconds(totals->simulated_ns) / 3600, totals->wall_seconds,
	       totals->cpu_seconds);
	return is_covered;
}
