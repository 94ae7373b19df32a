/* state.h: what the metadata log adds up to at one position. Immutable, and private to a shard. */
#pragma once
#include "base/error.h"
#include "base/vec.h"
#include "cluster/placement.h"
#include "cluster/transition.h"

/** Hold a reference across a yield. */
struct cluster_state {
	size_t references;
	struct arena arena;

	uint64_t position; /* 0 before the node belongs to a cluster. */
	struct uuid cluster_id;
	uint64_t incarnation;
	const char *cluster_name;
	const struct schema *schema;
	const struct ring *ring;
	struct transition transition; /* There is at most one. */
	const struct ring *next_ring; /* What that makes of ring. */

	/* For each member, the id of its last entry: how a proposer learns that it succeeded. */
	uint64_t *last_proposals;
	/* For each member, the latest transition that had data to give it; 0 if none has. */
	uint64_t *acquisitions;

	uint64_t placement_position;	     /* Where the replicas of any range last changed. */
	const struct placement **placements; /* By keyspace slot. */
	size_t placement_count;
};

static inline const struct cluster_state *
cluster_state_ref(const struct cluster_state *state)
{
	((struct cluster_state *)state)->references++;
	return state;
}

void cluster_state_free(const struct cluster_state *state);

static inline void
cluster_state_unref(const struct cluster_state *state)
{
	if (unlikely(--((struct cluster_state *)state)->references == 0))
		cluster_state_free(state);
}

/** For SCOPED; the state may be NULL. */
static inline void
cluster_state_release(const struct cluster_state **state)
{
	if (*state != NULL)
		cluster_state_unref(*state);
}

/** For a table of the cluster's schema. If it has been dropped, NULL or another keyspace's. */
static inline const struct placement *
cluster_state_placement(const struct cluster_state *state, const struct table *table)
{
	return table->keyspace_slot < state->placement_count
		       ? state->placements[table->keyspace_slot]
		       : NULL;
}

/**
 * Whether @table may hold data that the transition under way must copy. Old traces are not worth
 * waiting for, and a newer table has been written to both sets of replicas from the start.
 */
static inline bool
cluster_state_moves(const struct cluster_state *state, const struct table *table)
{
	return cluster_state_placement(state, table)->is_changing &&
	       table->generation < state->transition.position &&
	       !keyspace_is_system(table->keyspace);
}

typedef VEC(const struct placement *) placement_vec;

/** The placements of those tables, each once. */
placement_vec cluster_state_moving_placements(const struct cluster_state *state,
					      struct arena *arena);

/** Position 0, with one reference. */
struct cluster_state *cluster_state_new(enum partitioner partitioner);
/** The position after @state's, and otherwise the same, but with no placements yet. */
struct cluster_state *cluster_state_successor(const struct cluster_state *state);
/** Finish @state by working out its placements. Those of @previous are shared where they fit. */
void cluster_state_place(struct cluster_state *state, const struct cluster_state *previous);

void cluster_state_write(struct buffer *out, const struct cluster_state *state);
/** *@state has one reference, and shares what it can with @known. */
MUST_USE struct error *cluster_state_read(struct arena *arena, struct slice bytes,
					  const struct cluster_state *known,
					  const struct cluster_state **state);
