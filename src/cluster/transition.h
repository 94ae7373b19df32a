/*
 * transition.h: changing where data belongs. Core 0 only.
 *
 * One entry begins the change: from then on writes also go to the future replicas. Every member
 * then confirms that it holds no earlier data that would have to move, and another entry ends it.
 */
#pragma once
#include "cluster/log/propose.h"

/**
 * Commit what @begin gives; if that begins a transition, check it, and commit what @finish gives
 * along with its end. On any failure it is cancelled. @begin is called only when no other
 * transition is under way. A Config error means that data is in the way. Yields.
 */
MUST_USE struct error *transition_run(struct local_node *node, struct arena *arena, entry_fn *begin,
				      entry_fn *finish, void *context);
/**
 * An error if a member holds data in a keyspace that @state, which need not be committed, is
 * moving. Yields.
 */
MUST_USE struct error *transition_check(struct local_node *node, struct arena *arena,
					const struct cluster_state *state);
/** Cancel the transition that began at @position, if it is still under way. Yields. */
MUST_USE struct error *transition_cancel(struct local_node *node, struct arena *arena,
					 uint64_t position);
/** Answer other members' checks, once this node's stores are open. */
void transition_serve(struct local_node *node);
