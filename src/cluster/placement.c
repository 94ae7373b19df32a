#include "cluster/placement.h"

#include "base/vec.h"
#include "schema/schema.h"

/* Nodes among which a number of replicas is spread: a data centre, or the whole ring. */
struct group {
	uint32_t factor;
	uint32_t node_count;
	uint32_t rack_count;
	/* While the replicas of one range are being chosen. */
	uint32_t missing;
	uint32_t rack_repeats_left;
};

/* One replication setting on one ring. */
struct strategy {
	const struct ring *ring;
	bool by_datacenter;
	struct group *groups;
	size_t group_count;
	uint32_t replica_count; /* The same for every range. */
	node_id *racks;		/* For each member, the first normal one in its rack. */
};

static uint32_t
declared_factor(struct option_map replication, const char *key)
{
	const char *text = option_map_get(replication, key);
	unsigned long factor = text ? strtoul(text, NULL, 10) : 0;
	return (uint32_t)MIN(factor, (unsigned long)INT32_MAX);
}

static bool
is_by_datacenter(struct option_map replication)
{
	const char *class = option_map_get(replication, "class");
	return class != NULL && strcmp(class, NETWORK_TOPOLOGY_STRATEGY) == 0;
}

static struct group *
group_of(const struct strategy *strategy, size_t node)
{
	return &strategy->groups[strategy->by_datacenter
					 ? strategy->ring->members[node].datacenter_index
					 : 0];
}

static node_id
first_in_rack(const struct ring *ring, size_t node)
{
	const struct member *member = &ring->members[node], *other = ring->members;
	while (other->state != MEMBER_NORMAL ||
	       other->datacenter_index != member->datacenter_index ||
	       strcmp(other->rack, member->rack) != 0)
		other++;
	return (node_id)(other - ring->members);
}

static struct strategy
strategy_new(struct arena *arena, const struct ring *ring, struct option_map replication)
{
	struct strategy strategy = {ring, is_by_datacenter(replication)};
	strategy.group_count = strategy.by_datacenter ? ring->datacenter_count : 1;
	strategy.groups = arena_array(arena, struct group, strategy.group_count);
	strategy.racks = arena_array(arena, node_id, ring->member_count);
	for (size_t node = 0; node < ring->member_count; node++) {
		if (ring->members[node].state != MEMBER_NORMAL)
			continue;
		/* SimpleStrategy knows no racks, which is as if each node had its own. */
		strategy.racks[node] =
			strategy.by_datacenter ? first_in_rack(ring, node) : (node_id)node;
		group_of(&strategy, node)->node_count++;
		group_of(&strategy, node)->rack_count += strategy.racks[node] == node;
	}
	for (size_t i = 0; i < strategy.group_count; i++) {
		struct group *group = &strategy.groups[i];
		group->factor =
			declared_factor(replication, strategy.by_datacenter ? ring->datacenters[i]
									    : "replication_factor");
		strategy.replica_count += MIN(group->factor, group->node_count);
	}
	return strategy;
}

static bool
contains(const node_id *nodes, size_t count, node_id node)
{
	for (size_t i = 0; i < count; i++)
		if (nodes[i] == node)
			return true;
	return false;
}

/* Walk clockwise from @token. A rack is used twice only as often as there are too few racks. */
static size_t
choose_replicas(const struct strategy *strategy, struct slice token, node_id *chosen)
{
	const struct ring *ring = strategy->ring;
	for (size_t i = 0; i < strategy->group_count; i++) {
		struct group *group = &strategy->groups[i];
		group->missing = MIN(group->factor, group->node_count);
		group->rack_repeats_left = group->factor - MIN(group->factor, group->rack_count);
	}
	size_t count = 0, start = ring_search(ring, token);
	for (size_t step = 0; step < ring->token_count && count < strategy->replica_count; step++) {
		node_id node = ring->tokens[(start + step) % ring->token_count].node;
		struct group *group = group_of(strategy, node);
		if (group->missing == 0 || contains(chosen, count, node))
			continue;
		bool repeats_rack = false;
		for (size_t i = 0; i < count; i++)
			repeats_rack |= strategy->racks[chosen[i]] == strategy->racks[node];
		if (repeats_rack && group->rack_repeats_left == 0)
			continue;
		group->rack_repeats_left -= repeats_rack;
		group->missing--;
		chosen[count++] = node;
	}
	return count;
}

static struct replica_set
choose_set(struct arena *arena, const struct strategy *now, const struct strategy *next,
	   struct slice token, node_id *future)
{
	size_t room = now->replica_count + (next ? next->replica_count : 0);
	node_id *nodes = arena_array(arena, node_id, room);
	size_t count = choose_replicas(now, token, nodes), total = count;
	size_t future_count = next ? choose_replicas(next, token, future) : 0;
	for (size_t i = 0; i < future_count; i++)
		if (!contains(nodes, count, future[i]))
			nodes[total++] = future[i];
	struct replica_set set = {nodes, (uint16_t)count, (uint16_t)(total - count)};
	if (next == NULL || (total == count && future_count == count))
		return set;
	bool *remains = arena_array(arena, bool, total);
	for (size_t i = 0; i < total; i++)
		remains[i] = contains(future, future_count, nodes[i]);
	set.remains = remains;
	return set;
}

static bool
same_set(const struct replica_set *a, const struct replica_set *b)
{
	size_t total = a->count + a->pending_count;
	return a->count == b->count && a->pending_count == b->pending_count &&
	       memcmp(a->nodes, b->nodes, total * sizeof(node_id)) == 0 &&
	       (a->remains && b->remains ? memcmp(a->remains, b->remains, total) == 0
					 : a->remains == b->remains);
}

static void
place_ranges(struct placement *placement)
{
	SCOPED(arena_free) struct arena scratch = {0};
	const struct ring *bounds = placement->bounds;
	struct strategy now = strategy_new(&scratch, placement->ring, placement->replication);
	struct strategy next =
		strategy_new(&scratch, placement->next_ring, placement->next_replication);
	bool may_change = placement->ring != placement->next_ring ||
			  !option_map_equal(placement->replication, placement->next_replication);
	node_id *future = arena_array(&scratch, node_id, next.replica_count);
	struct replica_set *sets =
		arena_array(&placement->arena, struct replica_set, bounds->token_count + 1);
	bool all_same = true;
	for (size_t i = 0; i < bounds->token_count; i++) {
		sets[i] = choose_set(&placement->arena, &now, may_change ? &next : NULL,
				     bounds->tokens[i].token, future);
		placement->is_changing |= sets[i].remains != NULL;
		all_same = all_same && same_set(&sets[i], &sets[0]);
	}
	placement->sets = sets;
	placement->everywhere = all_same ? sets : NULL;
}

static void
note_factors(struct placement *placement)
{
	const struct ring *ring = placement->ring;
	struct option_map replication = placement->replication;
	placement->by_datacenter = is_by_datacenter(replication);
	uint64_t total = 0;
	for (size_t i = 0; i < replication.count; i++)
		total += declared_factor(replication, replication.items[i].key);
	placement->replication_factor = (uint32_t)MIN(total, (uint64_t)INT32_MAX);
	uint32_t *factors = arena_array(&placement->arena, uint32_t, ring->datacenter_count);
	for (size_t i = 0; i < ring->datacenter_count; i++)
		factors[i] = placement->by_datacenter
				     ? declared_factor(replication, ring->datacenters[i])
				     : placement->replication_factor;
	placement->datacenter_factors = factors;
}

const struct placement *
placement_new(const struct ring *ring, struct option_map replication, const struct ring *next_ring,
	      struct option_map next_replication)
{
	struct placement *placement = xcalloc(1, sizeof(*placement));
	placement->references = 1;
	placement->ring = ring_ref(ring);
	placement->next_ring = ring_ref(next_ring);
	placement->bounds = ring_union(ring, next_ring);
	placement->replication = option_map_copy(&placement->arena, replication);
	placement->next_replication = option_map_copy(&placement->arena, next_replication);
	note_factors(placement);
	place_ranges(placement);
	if (placement->is_changing)
		placement->next =
			placement_new(next_ring, next_replication, next_ring, next_replication);
	return placement;
}

const struct placement *
placement_ref(const struct placement *placement)
{
	((struct placement *)placement)->references++;
	return placement;
}

void
placement_unref(const struct placement *placement)
{
	struct placement *owned = (struct placement *)placement;
	if (owned == NULL || --owned->references > 0)
		return;
	ring_unref(owned->ring);
	ring_unref(owned->next_ring);
	ring_unref(owned->bounds);
	placement_unref(owned->next);
	arena_free(&owned->arena);
	free(owned);
}

bool
placement_would_change(const struct ring *ring, struct option_map replication,
		       const struct ring *next_ring, struct option_map next_replication)
{
	const struct placement *placement =
		placement_new(ring, replication, next_ring, next_replication);
	bool is_changing = placement->is_changing;
	placement_unref(placement);
	return is_changing;
}

const struct replica_set *
placement_range(const struct placement *placement, struct arena *arena, struct slice key,
		struct slice *end)
{
	*end = SLICE_NULL;
	if (placement->everywhere != NULL)
		return placement->everywhere;
	const struct ring *bounds = placement->bounds;
	size_t index = ring_search(bounds, partition_token(bounds->partitioner, key));
	if (index == bounds->token_count)
		return &placement->sets[0];
	*end = token_successor(bounds->partitioner, arena, bounds->tokens[index].token);
	return &placement->sets[index];
}
