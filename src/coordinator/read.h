/* read.h: reading one partition or key range from a plan's replicas. */
#pragma once
#include "coordinator/plan.h"

struct replica_read {
	struct coordinator *coordinator;
	struct arena *arena;
	const struct table *table;
	const struct read_command *command; /* For live rows. */
	struct replica_plan plan;
	uint64_t deadline;
};

/** The live rows, from as many of the plan's replicas as it requires. Yields. */
MUST_USE struct error *read_from_replicas(struct replica_read *read, struct read_result *result);
