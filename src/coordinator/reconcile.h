/* reconcile.h: one answer from replicas that disagree, and the repair of those that are behind. */
#pragma once
#include "coordinator/read.h"

/**
 * The live rows of @parts, the answers of @nodes with their tombstones. Unless the table says
 * otherwise, each of @nodes holds all of them when this returns. May shorten @parts.
 *
 * They may lack tombstones with a timestamp below @omitted_below. If one of those could cover a
 * value that only some parts have, it does nothing but set @needs_all. Yields.
 */
MUST_USE struct error *reconcile(const struct replica_read *read, const node_id *nodes,
				 struct read_result *parts, size_t count, int64_t omitted_below,
				 bool *needs_all, struct read_result *result);
