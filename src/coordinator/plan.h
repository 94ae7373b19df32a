/* plan.h: which replicas a request may go to, and how many of them must answer. */
#pragma once
#include "coordinator/state.h"

enum {
	GROUP_NONE = UINT16_MAX /* Its answer does not count. */
};

struct target {
	node_id node;
	uint16_t group;	     /* Its data centre for EACH_QUORUM, and otherwise 0. */
	uint16_t next_group; /* In a joint plan, its group among the replicas to be. 0 for none. */
	bool alive;
};

/** While its replicas are changing, a plan is joint: the level must be met in both sets. */
struct replica_plan {
	enum consistency consistency;
	struct slice partition; /* Null for a range read. */
	struct target *targets;
	size_t count;
	uint32_t *needed; /* By group. */
	size_t group_count;
	uint32_t required; /* In all; in a joint plan, in the set that needs more. */
	bool is_joint;
	uint64_t placement_position; /* That it was made under; 0 if it does not matter. */
};

static inline bool
target_is_in(const struct target *target, size_t group)
{
	return target->group == group || (group != 0 && target->next_group == group);
}

/** A message sent for it now would claim a later placement than it has. */
static inline bool
plan_is_stale(const struct replica_plan *plan, const struct cluster *cluster)
{
	return plan->placement_position != cluster->state->placement_position &&
	       plan->placement_position != 0;
}

enum plan_kind {
	PLAN_READ,  /* The live replicas that count, best first. */
	PLAN_WRITE, /* Every replica, in ring order. */
	PLAN_PAXOS, /* Of those, the live ones that count. */
};

/** The plain level that needs the same replicas as @serial. */
static inline enum consistency
consistency_quorum_of(enum consistency serial)
{
	return serial == CONSISTENCY_SERIAL ? CONSISTENCY_QUORUM : CONSISTENCY_LOCAL_QUORUM;
}

/** Whether one replica's answer satisfies @consistency, if that replica is this node. */
static inline bool
own_answer_suffices(const struct placement *placement, enum consistency consistency)
{
	const unsigned one =
		1 << CONSISTENCY_ANY | 1 << CONSISTENCY_ONE | 1 << CONSISTENCY_LOCAL_ONE;
	const unsigned quorum = 1 << CONSISTENCY_QUORUM | 1 << CONSISTENCY_LOCAL_QUORUM |
				1 << CONSISTENCY_EACH_QUORUM | 1 << CONSISTENCY_ALL;
	return (placement->replication_factor == 1 ? one | quorum : one) >> consistency & 1;
}

/** Whether a write to @partition goes to this node and no other. */
static inline bool
write_stays_here(const struct cluster *cluster, const struct table *table, struct slice partition,
		 enum consistency consistency)
{
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	if (unlikely(placement == NULL))
		return false;
	const struct replica_set *set = placement_replicas(placement, partition);
	return set->count == 1 && set->pending_count == 0 && set->nodes[0] == cluster->self &&
	       own_answer_suffices(placement, consistency);
}

/** A plan for the replicas in @set, however few are alive. */
struct replica_plan plan_of_set(struct coordinator *coordinator, struct arena *arena,
				enum plan_kind kind, const struct placement *placement,
				const struct replica_set *set, enum consistency consistency);
bool plan_is_available(const struct replica_plan *plan);
/** Unavailable, unless enough replicas are alive. */
MUST_USE struct error *plan_check(const struct replica_plan *plan, struct arena *arena);
/** The plan for @partition, unchecked. Fails only if the table is gone. */
MUST_USE struct error *plan_partition(struct coordinator *coordinator, struct arena *arena,
				      enum plan_kind kind, const struct table *table,
				      struct slice partition, enum consistency consistency,
				      struct replica_plan *plan);

/** 0 for this node, 1 within its data centre, 2 beyond. */
unsigned node_distance(const struct cluster *cluster, node_id node);
/** The shard of @node that takes @partition, or a range read if that is null. */
struct destination plan_destination(const struct cluster *cluster, node_id node,
				    struct slice partition);

/** The answers that a plan still needs. */
struct tally {
	uint32_t *needed; /* By group. */
	uint32_t missing;
	uint32_t received;
};

struct tally tally_begin(struct arena *arena, const struct replica_plan *plan);
/** Whether the answers of the targets that are @awaited would be enough. */
bool tally_is_within_reach(const struct tally *tally, const struct replica_plan *plan,
			   bool (*awaited)(const void *context, size_t target),
			   const void *context);
/** Whether @target's answer was one of those needed. */
bool tally_add(struct tally *tally, const struct target *target);
