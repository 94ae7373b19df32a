/* state.h: what the metadata log adds up to at one position. Immutable, and private to a shard. */
#pragma once
#include "cluster/placement.h"
#include "schema/schema.h"

/** A change of placement that has begun. There is at most one. */
struct transition {
	uint64_t position;    /* Where it began; 0 if there is none. */
	node_id owner;	      /* The joining member, or the one that alters the keyspace. */
	const char *keyspace; /* NULL for a join. */
	struct option_map replication;
};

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
	struct transition transition;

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
