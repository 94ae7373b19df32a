#include "coordinator/repair/areas.h"

#include <errno.h>

#include "replica/read_parts.h"
#include "replica/repair/place.h"

struct planner {
	const struct cluster *cluster;
	struct arena *arena;
	const struct placement *placement;
	const struct repair_request *request;
	bool refills;
	area_vec *areas;
};

static struct error *
add_area(const struct planner *planner, const struct replica_set *set, struct key_range keys)
{
	const struct cluster *cluster = planner->cluster;
	const struct repair_request *request = planner->request;
	struct arena *arena = planner->arena;
	node_vec nodes = {0};
	for (size_t i = 0; i < set->count; i++) {
		node_id node = set->nodes[i];
		if (request->nodes != NULL && !node_vec_has(request->nodes, node))
			continue;
		/* Its removal may be waiting for the damaged node. */
		if (planner->refills && transition_removes(&cluster->state->transition, node))
			continue;
		if (cluster->peers[node].alive)
			vec_push(arena, &nodes, node);
		else if (!request->skips_dead_nodes)
			return error_new(arena, ERROR_SERVER, "%s is down%s",
					 cluster_member_name(cluster, node).text,
					 planner->refills
						 ? ""
						 : "; --force repairs among the other replicas");
	}
	if (planner->refills && nodes.count == node_vec_has(&nodes, cluster->self))
		return error_new(arena, ERROR_SERVER, "there is no other replica");
	vec_push(arena, planner->areas, (struct area){keys, nodes});
	return NULL;
}

/* One set may stand for every range, so the ring says where this one ends and who comes first. */
static node_id
cut_at_token(const struct planner *planner, const struct replica_set *set, struct slice start,
	     struct slice *end)
{
	const struct ring *ring = planner->placement->ring;
	if (planner->placement->everywhere == NULL)
		return set->nodes[0];
	size_t at = ring_search(ring, partition_token(ring->partitioner, start));
	bool wraps = at == ring->token_count;
	*end = wraps ? SLICE_NULL
		     : token_successor(ring->partitioner, planner->arena, ring->tokens[at].token);
	return ring->tokens[wraps ? 0 : at].node;
}

static struct error *
plan_keys(const struct planner *planner, struct key_range keys)
{
	node_id self = planner->cluster->self;
	while (place_is_before(place_of_key(keys.start), place_of_key(keys.end))) {
		struct slice end;
		const struct replica_set *set =
			placement_range(planner->placement, planner->arena, keys.start, &end);
		bool is_wanted = replica_set_has(set, self);
		/* The old replicas have all that a newcomer must. What nobody owns has no other
		 * copy. */
		if (planner->refills)
			is_wanted |= set->count == 0;
		else if (is_wanted)
			is_wanted = cut_at_token(planner, set, keys.start, &end) == self ||
				    !planner->request->primary_only;
		end = key_end_min(end, keys.end);
		if (is_wanted)
			TRY(add_area(planner, set, (struct key_range){keys.start, end}));
		keys.start = end;
	}
	return NULL;
}

struct error *
areas_plan(const struct cluster *cluster, struct arena *arena, const struct table *table,
	   const struct repair_request *request, bool refills, area_vec *areas)
{
	*areas = (area_vec){0};
	struct planner planner = {cluster, arena,   cluster_state_placement(cluster->state, table),
				  request, refills, areas};
	if (planner.placement == NULL)
		return replica_table_gone(arena);
	/* A change may be waiting for the damaged node, so healing cannot wait for the change. */
	if (planner.placement->is_changing && !refills)
		return error_os(arena, EAGAIN, "its ranges are moving");
	if (request->key_range_count == 0)
		return plan_keys(&planner, KEY_RANGE_ALL);
	for (size_t i = 0; i < request->key_range_count; i++)
		TRY(plan_keys(&planner, request->keys[i]));
	return NULL;
}
