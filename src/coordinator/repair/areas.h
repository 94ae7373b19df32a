/* areas.h: which ranges a repair on request covers, and among which nodes. */
#pragma once
#include "coordinator/repair/state.h"

struct area {
	struct key_range keys;
	node_vec nodes; /* All are up. */
};

typedef VEC(struct area) area_vec;

/**
 * Under the present placement. If @refills, they are those that the other replicas are to send to
 * this node, which is damaged. Otherwise none goes past a token of the ring.
 */
MUST_USE struct error *areas_plan(const struct cluster *cluster, struct arena *arena,
				  const struct table *table, const struct repair_request *request,
				  bool refills, area_vec *areas);
