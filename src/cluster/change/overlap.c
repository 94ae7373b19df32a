#include "cluster/change/overlap.h"

#define EVERYWHERE SIZE_MAX

static bool
is_in(const struct placement *placement, node_id node, size_t datacenter)
{
	return datacenter == EVERYWHERE ||
	       placement->ring->members[node].datacenter_index == datacenter;
}

/* Of @replicas, which may be fewer than the keyspace declares. */
static size_t
quorum_of(const struct placement *placement, size_t datacenter, size_t replicas)
{
	size_t factor = datacenter == EVERYWHERE ? placement->replication_factor
						 : placement_factor_in(placement, datacenter);
	return MIN(factor / 2 + 1, replicas);
}

/* How many of the old replicas a quorum can do without. */
static size_t
spare_replicas(const struct placement *placement, const struct replica_set *set, size_t datacenter)
{
	size_t replicas = 0;
	for (size_t i = 0; i < set->count; i++)
		replicas += is_in(placement, set->nodes[i], datacenter);
	return replicas - quorum_of(placement, datacenter, replicas);
}

static bool
has_sources_in(const struct placement *placement, const struct replica_set *set,
	       const bool *sources, size_t datacenter)
{
	size_t replicas = 0, present = 0;
	for (size_t i = 0; i < set->count; i++) {
		replicas += is_in(placement, set->nodes[i], datacenter);
		present += is_in(placement, set->nodes[i], datacenter) && sources[i];
	}
	return replicas == 0 || present > spare_replicas(placement, set, datacenter);
}

bool
overlap_has_sources(const struct placement *placement, const struct replica_set *set,
		    const bool *sources)
{
	for (size_t i = 0; placement->by_datacenter && i < placement->ring->datacenter_count; i++)
		if (!has_sources_in(placement, set, sources, i))
			return false;
	return has_sources_in(placement, set, sources, EVERYWHERE);
}

static bool
has_targets_in(const struct placement *placement, const struct replica_set *set,
	       const bool *targets, size_t datacenter)
{
	/* An old replica that every quorum included has nothing to merge. */
	bool old_ones_have_all =
		spare_replicas(placement, set, EVERYWHERE) == 0 ||
		(placement->by_datacenter && spare_replicas(placement, set, datacenter) == 0);
	size_t replicas = 0, holders = 0;
	for (size_t i = 0; i < set->count + set->pending_count; i++) {
		if (!set->remains[i] || !is_in(placement, set->nodes[i], datacenter))
			continue;
		replicas++;
		holders += targets[i] || (i < set->count && old_ones_have_all);
	}
	return holders >= quorum_of(placement->next, datacenter, replicas);
}

bool
overlap_has_targets(const struct placement *placement, const struct replica_set *set,
		    const bool *targets)
{
	for (size_t i = 0; i < set->pending_count; i++)
		if (!targets[set->count + i])
			return false;
	const struct placement *next = placement->next;
	for (size_t i = 0; next->by_datacenter && i < next->ring->datacenter_count; i++)
		if (!has_targets_in(placement, set, targets, i))
			return false;
	return has_targets_in(placement, set, targets, EVERYWHERE);
}
