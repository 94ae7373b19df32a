/* inventory.h: which tables a node holds anything of, so that copying can pass over the rest. */
#pragma once
#include "cluster/cluster.h"

struct replica;

/** As of when the node had finished the writes of earlier placements. */
struct inventory {
	struct slice ids; /* Ascending; null if they are not known. */
};

/** Answer inventory_fetch(). */
void inventory_serve(struct replica *replica);
/** ESTALE once placement has changed. Yields. */
MUST_USE struct error *inventory_fetch(struct replica *replica, struct arena *arena, node_id node,
				       struct inventory *inventory);
/** @stored is the id of a table, or of its Paxos table. */
bool inventory_lacks(const struct inventory *inventory, struct uuid stored);
