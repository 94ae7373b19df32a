/* scenario.h: a whole run, from a seed. */
#pragma once
#include "sim/run.h"

enum scenario {
	SCENARIO_NODE,
	SCENARIO_CLUSTER,
	SCENARIO_DISKS,	      /* Played by disks/disks.h. */
	SCENARIO_CONSISTENCY, /* A cluster whose members stay, with the workloads of consistency. */
	SCENARIO_STORIES,     /* Played by stories/stories.h. */
	SCENARIO_COUNT,
};

/** Returns only if every check held. The caller sets the seed and logs, and reads the results. */
void scenario_play(struct run *run, enum scenario scenario);
