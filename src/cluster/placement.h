/*
 * placement.h: which nodes hold each range of a keyspace. Worked out once, so look-ups are cheap.
 */
#pragma once
#include "cluster/ring.h"
#include "schema/options.h"

struct replica_set {
	/* The replicas in Cassandra's order, then those that are about to become replicas. */
	const node_id *nodes;
	uint16_t count;
	uint16_t pending_count;
	/* NULL unless the set is changing. For each of nodes, whether it is in the set to be. */
	const bool *remains;
};

/** Among the replicas, or those to be. */
static inline bool
replica_set_has(const struct replica_set *set, node_id node)
{
	for (size_t i = 0; i < set->count + set->pending_count; i++)
		if (set->nodes[i] == node)
			return true;
	return false;
}

struct placement {
	size_t references;
	struct arena arena;

	const struct ring *ring;
	struct option_map replication;
	bool by_datacenter;	     /* NetworkTopologyStrategy. */
	uint32_t replication_factor; /* As declared, over all data centres. */
	/* As declared, for each of ring->datacenters; all are replication_factor otherwise. */
	const uint32_t *datacenter_factors;

	bool is_changing;	      /* Some range is about to gain or lose a replica. */
	const struct placement *next; /* If so, what this will become. */
	const struct ring *next_ring;
	struct option_map next_replication;

	const struct replica_set *everywhere; /* If one set serves the whole ring. */
	/* Otherwise one for each of bounds, the last of which is followed by the first. */
	const struct replica_set *sets;
	const struct ring *bounds; /* The tokens of both ring and next_ring. */
};

/**
 * With one reference. Replicas that only @next_replication on @next_ring has are pending; pass the
 * same two again if nothing is changing.
 */
const struct placement *placement_new(const struct ring *ring, struct option_map replication,
				      const struct ring *next_ring,
				      struct option_map next_replication);
const struct placement *placement_ref(const struct placement *placement);
void placement_unref(const struct placement *placement);
/** What is_changing would be. */
bool placement_would_change(const struct ring *ring, struct option_map replication,
			    const struct ring *next_ring, struct option_map next_replication);

/** The declared factor for a data centre, which may be newer than the placement. */
static inline uint32_t
placement_factor_in(const struct placement *placement, size_t datacenter)
{
	if (!placement->by_datacenter)
		return placement->replication_factor;
	return datacenter < placement->ring->datacenter_count
		       ? placement->datacenter_factors[datacenter]
		       : 0;
}

/** The replicas of a partition or token. The set may be empty. */
static inline const struct replica_set *
placement_replicas(const struct placement *placement, struct slice partition)
{
	if (placement->everywhere != NULL)
		return placement->everywhere;
	const struct ring *bounds = placement->bounds;
	size_t index = ring_search(bounds, partition_token(bounds->partitioner, partition));
	return &placement->sets[index < bounds->token_count ? index : 0];
}

/**
 * The replicas of @key, which starts a key_range, and in *@end the first key after it that other
 * nodes may hold: null if there is none.
 */
const struct replica_set *placement_range(const struct placement *placement, struct arena *arena,
					  struct slice key, struct slice *end);
