/* gate.h: the port between nodes. It lets members through to their shard, and drops the rest. */
#pragma once
#include "cluster/local.h"

/** Its fibers count among @node's. */
MUST_USE struct error *gate_open(struct local_node *node, struct arena *arena, struct gate **gate);
void gate_shut(struct gate *gate);
/** Once its fibers have ended. NULL is ignored. */
void gate_free(struct gate *gate);
