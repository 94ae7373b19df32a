/* scan.h: a range read over all of a node's shards, in token order. */
#pragma once
#include "row/read.h"

struct replica;

/** The result does not depend on the number of shards, unless the byte limit cuts it. Yields. */
MUST_USE struct error *replica_scan(struct replica *replica, struct arena *arena,
				    const struct table *table, const struct read_command *command,
				    struct read_result *result);
