/* gather.h: from the snapshots of all members to the plan of a backup. On shard 0. */
#pragma once
#include "cluster/cluster.h"
#include "coordinator/backup/plan.h"

struct backup_order {
	const char *tag;
	bool is_new;	       /* Take snapshots, in place of any with that tag. */
	const char *selection; /* Only a new backup of everything has the roles. */
	bool allows_gaps;
};

/** Yields. */
MUST_USE struct error *backup_gather(struct cluster *cluster, struct arena *arena,
				     const struct backup_order *order, struct backup_plan *plan);
