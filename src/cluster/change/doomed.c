/* doomed.c: whether a transition can still end, once some nodes are known to be gone for good. */
#include "cluster/change/overlap.h"
#include "cluster/change/parts.h"

static bool
range_needs_gone(const struct placement *placement, const struct replica_set *set,
		 const struct transition *current, const struct transition *successor,
		 bool *present)
{
	bool loses_one = false;
	for (size_t i = 0; i < set->count + set->pending_count; i++) {
		bool was_counted_on = !transition_removes(current, set->nodes[i]);
		present[i] = was_counted_on && !transition_removes(successor, set->nodes[i]);
		loses_one |= was_counted_on && !present[i];
	}
	return loses_one && !(overlap_has_sources(placement, set, present) &&
			      overlap_has_targets(placement, set, present));
}

static bool
copying_needs_gone(const struct cluster_state *state, const struct transition *successor)
{
	SCOPED(arena_free) struct arena arena = {0};
	bool *present = arena_array(&arena, bool, state->ring->member_count);
	placement_vec moving = cluster_state_moving_placements(state, &arena);
	for (size_t i = 0; i < moving.count; i++) {
		const struct placement *placement = moving.items[i];
		for (size_t range = 0; range < placement->bounds->token_count; range++) {
			const struct replica_set *set = &placement->sets[range];
			if (set->remains != NULL &&
			    range_needs_gone(placement, set, &state->transition, successor,
					     present))
				return true;
		}
	}
	return false;
}

bool
change_is_doomed(const struct cluster_state *state, const struct transition *successor)
{
	const struct transition *current = &state->transition;
	if (current->position == 0 || successor->gone_count == 0)
		return false;
	if (transition_removes(successor, current->owner))
		return true;
	bool needs_newcomer = false;
	for (size_t i = 0; i < successor->gone_count; i++)
		needs_newcomer |= state->acquisitions[successor->gone[i]] == current->position;
	/* A replacement begins only with its newcomers up, so it is not cancelled in turn. */
	if (needs_newcomer && successor->kind == TRANSITION_REPLACE)
		return true;
	/* Or the replacements of two dead nodes could cancel each other for ever. */
	for (size_t i = 0; i < current->gone_count; i++)
		if (!transition_removes(successor, current->gone[i]))
			return false;
	return needs_newcomer || copying_needs_gone(state, successor);
}
