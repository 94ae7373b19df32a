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
		return placement_factor_in(placement, datacenter_of(cluster, cluster->self)) / 2 +
		       1;
	case CONSISTENCY_ALL:
		return MAX(placement->replication_factor, 1);
	default:
		return 1;
	}
}

static inline bool
counts_each_datacenter(const struct placement *placement, enum consistency consistency)
{
	return consistency == CONSISTENCY_EACH_QUORUM && placement->by_datacenter;
}

static inline size_t
group_count(const struct cluster *cluster, const struct placement *placement,
	    enum consistency consistency)
{
	return counts_each_datacenter(placement, consistency)
		       ? cluster->state->ring->datacenter_count
		       : 1;
}

static inline uint16_t
group_of(const struct cluster *cluster, const struct placement *placement,
	 enum consistency consistency, node_id node)
{
	if (counts_each_datacenter(placement, consistency))
		return datacenter_of(cluster, node);
	return is_local(consistency) && node_distance(cluster, node) > 1 ? GROUP_NONE : 0;
}

/* Fills @needed, which is zeroed, by group. Returns the sum. */
static inline uint32_t
set_needs(const struct cluster *cluster, const struct placement *placement,
	  enum consistency consistency, uint32_t *needed)
{
	uint32_t sum = 0;
	for (size_t i = 0; counts_each_datacenter(placement, consistency) &&
			   i < cluster->state->ring->datacenter_count;
	     i++) {
		uint32_t factor = placement_factor_in(placement, i);
		needed[i] = factor > 0 ? factor / 2 + 1 : 0;
		sum += needed[i];
	}
	if (sum == 0)
		sum = needed[0] = answers_needed(cluster, placement, consistency);
	return sum;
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

/* One that counts twice spares another's answer, and a newcomer's would need repairing. */
static unsigned
joint_cost(const struct target *target)
{
	return (target->group == GROUP_NONE ? 2U : target->next_group == 0) << 16;
}

static void
sort_by_cost(struct coordinator *coordinator, struct arena *arena, struct replica_plan *plan)
{
	unsigned *costs = arena_alloc(arena, plan->count * sizeof(*costs));
	for (size_t i = 0; i < plan->count; i++) {
		struct target target = plan->targets[i];
		unsigned cost = read_cost(coordinator, target.node);
		if (unlikely(plan->is_joint))
			cost |= joint_cost(&target);
		size_t at = i;
		for (; at > 0 && costs[at - 1] > cost; at--) {
			costs[at] = costs[at - 1];
			plan->targets[at] = plan->targets[at - 1];
		}
		costs[at] = cost;
		plan->targets[at] = target;
	}
}

static inline void
add_target(struct replica_plan *plan, enum plan_kind kind, struct target target)
{
	if (kind == PLAN_WRITE ||
	    (target.alive && (target.group != GROUP_NONE || target.next_group != 0)))
		plan->targets[plan->count++] = target;
}

/* The new replicas are never asked for more than they are, so a change refuses no level. */
static NOINLINE void
plan_jointly(struct replica_plan *plan, const struct cluster *cluster, struct arena *arena,
	     enum plan_kind kind, const struct placement *placement, const struct replica_set *set)
{
	enum consistency consistency = plan->consistency;
	size_t first = plan->group_count,
	       added = group_count(cluster, placement->next, consistency);
	uint32_t *needed = arena_array(arena, uint32_t, first + added);
	uint32_t *sizes = arena_array(arena, uint32_t, added);
	memcpy(needed, plan->needed, first * sizeof(*needed));
	set_needs(cluster, placement->next, consistency, needed + first);
	for (size_t i = 0; i < set->count + set->pending_count; i++) {
		node_id node = set->nodes[i];
		struct target target = {node, GROUP_NONE, .alive = cluster->peers[node].alive};
		if (i < set->count)
			target.group = group_of(cluster, placement, consistency, node);
		uint16_t next = group_of(cluster, placement->next, consistency, node);
		if (set->remains[i] && next != GROUP_NONE) {
			target.next_group = (uint16_t)(first + next);
			sizes[next]++;
		}
		add_target(plan, kind, target);
	}
	uint32_t required = 0;
	for (size_t i = 0; i < added; i++)
		required += needed[first + i] = MIN(needed[first + i], sizes[i]);
	plan->needed = needed;
	plan->group_count += added;
	plan->required = MAX(plan->required, required);
	plan->is_joint = true;
}

struct replica_plan
plan_of_set(struct coordinator *coordinator, struct arena *arena, enum plan_kind kind,
	    const struct placement *placement, const struct replica_set *set,
	    enum consistency consistency)
{
	const struct cluster *cluster = coordinator->cluster;
	struct replica_plan plan = {.consistency = consistency,
				    .group_count = group_count(cluster, placement, consistency),
				    .placement_position = cluster->state->placement_position};
	plan.needed = arena_array(arena, uint32_t, plan.group_count);
	plan.required = set_needs(cluster, placement, consistency, plan.needed);
	plan.targets =
		arena_alloc(arena, (set->count + set->pending_count) * sizeof(*plan.targets));
	if (unlikely(set->remains != NULL))
		plan_jointly(&plan, cluster, arena, kind, placement, set);
	for (size_t i = 0; set->remains == NULL && i < set->count; i++) {
		node_id node = set->nodes[i];
		add_target(&plan, kind,
			   (struct target){node, group_of(cluster, placement, consistency, node),
					   .alive = cluster->peers[node].alive});
	}
	if (kind == PLAN_READ)
		sort_by_cost(coordinator, arena, &plan);
	return plan;
}

/* The first group with too few live replicas, or GROUP_NONE. A hint will do for ANY. */
static size_t
short_group(const struct replica_plan *plan, uint32_t *alive)
{
	for (size_t group = 0; group < plan->group_count; group++) {
		*alive = 0;
		for (size_t i = 0; i < plan->count; i++)
			*alive += target_is_in(&plan->targets[i], group) &&
				  (plan->targets[i].alive || plan->consistency == CONSISTENCY_ANY);
		if (*alive < plan->needed[group])
			return group;
	}
	return GROUP_NONE;
}

bool
plan_is_available(const struct replica_plan *plan)
{
	uint32_t alive;
	return short_group(plan, &alive) == GROUP_NONE;
}

struct error *
plan_check(const struct replica_plan *plan, struct arena *arena)
{
	uint32_t alive;
	size_t group = short_group(plan, &alive);
	if (likely(group == GROUP_NONE))
		return NULL;
	RARE_PATH("coordinator: unavailable");
	struct error *error = error_new(
		arena, ERROR_UNAVAILABLE,
		"Cannot achieve consistency level %s: it needs %u replicas%s and %u are alive%s",
		consistency_name(plan->consistency), plan->needed[group],
		plan->is_joint		? " among both the old and the new ones,"
		: plan->group_count > 1 ? " in one of the data centres,"
					: "",
		alive,
		alive == 0 && is_local(plan->consistency)
			? ". Does the keyspace have any in this node's data centre?"
			: "");
	error->consistency = plan->consistency;
	error->required = (int32_t)plan->needed[group];
	error->received = (int32_t)alive;
	return error;
}

struct error *
plan_partition(struct coordinator *coordinator, struct arena *arena, enum plan_kind kind,
	       const struct table *table, struct slice partition, enum consistency consistency,
	       struct replica_plan *plan)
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
tally_begin(struct arena *arena, const struct replica_plan *plan)
{
	uint32_t *needed = arena_alloc(arena, plan->group_count * sizeof(*needed));
	uint32_t missing = 0;
	for (size_t i = 0; i < plan->group_count; i++)
		missing += needed[i] = plan->needed[i];
	return (struct tally){needed, missing};
}

bool
tally_is_within_reach(const struct tally *tally, const struct replica_plan *plan,
		      bool (*awaited)(const void *context, size_t target), const void *context)
{
	for (size_t group = 0; group < plan->group_count; group++) {
		uint32_t possible = 0;
		for (size_t i = 0; i < plan->count; i++)
			possible += target_is_in(&plan->targets[i], group) && awaited(context, i);
		if (possible < tally->needed[group])
			return false;
	}
	return true;
}

static inline bool
count_in(struct tally *tally, uint16_t group)
{
	if (tally->needed[group] == 0)
		return false;
	tally->needed[group]--;
	tally->missing--;
	return true;
}

bool
tally_add(struct tally *tally, const struct target *target)
{
	bool helps_next = unlikely(target->next_group != 0) && count_in(tally, target->next_group);
	if (target->group == GROUP_NONE)
		return helps_next;
	tally->received++;
	return count_in(tally, target->group) || helps_next;
}
