/*
 * barrier.h: making sure that each acknowledged write is in some member's snapshot. The members
 * take theirs at different moments, so a write that passes between two of them could be in neither.
 */
#pragma once
#include "replica/snapshots/remote.h"

struct coordinator;

/** Answer the requests below. On shard 0. */
void barrier_serve(struct coordinator *coordinator);

/** Wait, for two minutes at most, until @nodes have given each other their hints so far. Yields. */
MUST_USE struct error *barrier_await_hints(struct cluster *cluster, struct arena *arena,
					   node_vec nodes);
/** A number that changes when one of @nodes begins to delete what it has handed over. Yields. */
MUST_USE struct error *barrier_count_hand_overs(struct cluster *cluster, struct arena *arena,
						node_vec nodes, uint64_t *count);
