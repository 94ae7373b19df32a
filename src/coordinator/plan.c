#include "coordinator/plan.h"

static bool
is_local(enum consistency consistency)
{
	return consistency == CONSISTENCY_LOCAL_ONE || consistency == CONSISTENCY_LOCAL_QUORUM ||
	       consistency == CONSISTENCY_LOCAL_SERIAL;
}

static uint16_t
datacenter_of(const struct cluster *cluster, node_id node)
{
	return cluster_member(cluster, node)->datacenter_index;
}

unsigned
node_distance(const struct cluster *cluster, node_id node)
{
	if (node == cluster->self)
		return 0;
	return datacenter_of(cluster, node) == datacenter_of(cluster, cluster->self) ? 1 : 2;
}

struct destination
plan_destination(const struct cluster *cluster, node_id node, struct slice partition)
{
	if (!slice_is_null(partition))
		return destination_of(cluster, node, partition);
	uint16_t shards = cluster->peers[node].shard_count;
	return (struct destination){node, (uint16_t)(core_index() % shards), shards};
}

/* A data centre may be newer than the placement, and then has no replicas. */
static uint32_t
factor_in(const struct placement *placement, size_t datacenter)
{
	if (!placement->by_datacenter)
		return placement->replication_factor;
	return datacenter < placement->ring->datacenter_count
		       ? placement->datacenter_factors[datacenter]
		       : 0;
}

static uint32_t
answers_needed(const struct cluster *cluster, const struct placement *placement,
	       enum consistency consistency)
{
	switch (consistency) {
	case CONSISTENCY_TWO:
		return 2;
	case CONSISTENCY_THREE:
		return 3;
	case CONSISTENCY_QUORUM:
	case CONSISTENCY_EACH_QUORUM:
	case CONSISTENCY_SERIAL:
		return placement->replication_factor / 2 + 1;
	case CONSISTENCY_LOCAL_QUORUM:
	case CONSISTENCY_LOCAL_SERIAL:
		return factor_in(placement, datacenter_of(cluster, cluster->self)) / 2 + 1;
	case CONSISTENCY_ALL:
		return MAX(placement->replication_factor, 1);
	default:
		return 1;
	}
}

/* Returns whether each data centre is a group. */
static bool
set_needs(const struct cluster *cluster, struct arena *arena, const struct placement *placement,
	  struct plan *plan)
{
	bool each = plan->consistency == CONSISTENCY_EACH_QUORUM && placement->by_datacenter;
	plan->group_count = each ? cluster->state->ring->datacenter_count : 1;
	plan->needed = arena_array(arena, uint32_t, plan->group_count);
	for (size_t i = 0; each && i < plan->group_count; i++) {
		uint32_t factor = factor_in(placement, i);
		plan->needed[i] = factor > 0 ? factor / 2 + 1 : 0;
		plan->required += plan->needed[i];
	}
	if (plan->required == 0)
		plan->required = plan->needed[0] =
			answers_needed(cluster, placement, plan->consistency);
	return each;
}

/* Lower is better. Latencies within a factor of two are alike, so the choice is steady. */
static unsigned
read_cost(struct coordinator *coordinator, node_id node)
{
	const struct cluster *cluster = coordinator->cluster;
	if (node == cluster->self)
		return 0;
	uint64_t latency = coordinator_peer(coordinator, node)->read_latency_ns / MILLISECOND;
	unsigned slowness = 64 - (unsigned)__builtin_clzll(latency | 1);
	bool other_rack = strcmp(cluster_member(cluster, node)->rack,
				 cluster_member(cluster, cluster->self)->rack) != 0;
	return node_distance(cluster, node) << 8 | slowness << 1 | other_rack;
}

static void
sort_by_cost(struct coordinator *coordinator, struct arena *arena, struct plan *plan)
{
	unsigned *costs = arena_alloc(arena, plan->count * sizeof(*costs));
	for (size_t i = 0; i < plan->count; i++) {
		struct target target = plan->targets[i];
		unsigned cost = read_cost(coordinator, target.node);
		size_t at = i;
		for (; at > 0 && costs[at - 1] > cost; at--) {
			costs[at] = costs[at - 1];
			plan->targets[at] = plan->targets[at - 1];
		}
		costs[at] = cost;
		plan->targets[at] = target;
	}
}

/*
 * A write may come after its table was found empty, and then nothing moves it. So whichever way the
 * change ends, every replica must have it.
 */
static void
need_everyone(struct plan *plan, size_t count)
{
	plan->group_count = 1;
	plan->required = plan->needed[0] = MAX(plan->required, (uint32_t)count);
}

struct plan
plan_of_set(struct coordinator *coordinator, struct arena *arena, enum plan_kind kind,
	    const struct placement *placement, const struct replica_set *set,
	    enum consistency consistency)
{
	const struct cluster *cluster = coordinator->cluster;
	struct plan plan = {.consistency = consistency};
	bool each = set_needs(cluster, arena, placement, &plan);
	size_t count = set->count + (kind == PLAN_READ ? 0 : set->pending_count);
	bool everyone =
		placement->is_changing && kind != PLAN_READ && consistency != CONSISTENCY_ANY;
	if (unlikely(everyone))
		need_everyone(&plan, count);
	plan.targets = arena_alloc(arena, count * sizeof(*plan.targets));
	for (size_t i = 0; i < count; i++) {
		node_id node = set->nodes[i];
		struct target target = {node, each ? datacenter_of(cluster, node) : 0,
					cluster->peers[node].alive};
		if (unlikely(everyone))
			target.group = 0;
		else if (is_local(consistency) && node_distance(cluster, node) > 1)
			target.group = GROUP_NONE;
		if (kind == PLAN_WRITE || (target.alive && target.group != GROUP_NONE))
			plan.targets[plan.count++] = target;
	}
	if (kind == PLAN_READ)
		sort_by_cost(coordinator, arena, &plan);
	return plan;
}

/* The first group with too few live replicas, or GROUP_NONE. A hint will do for ANY. */
static size_t
short_group(const struct plan *plan, uint32_t *alive)
{
	for (size_t group = 0; group < plan->group_count; group++) {
		*alive = 0;
		for (size_t i = 0; i < plan->count; i++)
			*alive += plan->targets[i].group == group &&
				  (plan->targets[i].alive || plan->consistency == CONSISTENCY_ANY);
		if (*alive < plan->needed[group])
			return group;
	}
	return GROUP_NONE;
}

bool
plan_is_available(const struct plan *plan)
{
	uint32_t alive;
	return short_group(plan, &alive) == GROUP_NONE;
}

struct error *
plan_check(const struct plan *plan, struct arena *arena)
{
	uint32_t alive;
	size_t group = short_group(plan, &alive);
	if (likely(group == GROUP_NONE))
		return NULL;
	RARE_PATH("coordinator: unavailable");
	struct error *error = error_new(
		arena, ERROR_UNAVAILABLE,
		"Cannot achieve consistency level %s: it needs %u replicas%s and %u are alive",
		consistency_name(plan->consistency), plan->needed[group],
		plan->group_count > 1 ? " in one of the data centres," : "", alive);
	error->consistency = plan->consistency;
	error->required = (int32_t)plan->needed[group];
	error->received = (int32_t)alive;
	return error;
}

struct error *
plan_partition(struct coordinator *coordinator, struct arena *arena, enum plan_kind kind,
	       const struct table *table, struct slice partition, enum consistency consistency,
	       struct plan *plan)
{
	const struct placement *placement =
		cluster_state_placement(coordinator->cluster->state, table);
	if (placement == NULL)
		return replica_table_gone(arena);
	*plan = plan_of_set(coordinator, arena, kind, placement,
			    placement_replicas(placement, partition), consistency);
	plan->partition = partition;
	return NULL;
}

struct tally
tally_begin(struct arena *arena, const struct plan *plan)
{
	uint32_t *needed = arena_alloc(arena, plan->group_count * sizeof(*needed));
	for (size_t i = 0; i < plan->group_count; i++)
		needed[i] = plan->needed[i];
	return (struct tally){needed, plan->required};
}

bool
tally_add(struct tally *tally, const struct target *target)
{
	if (target->group == GROUP_NONE)
		return false;
	tally->received++;
	if (tally->needed[target->group] == 0)
		return false;
	tally->needed[target->group]--;
	tally->missing--;
	return true;
}
