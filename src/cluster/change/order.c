/* order.c: beginning and cancelling what an operator asks for. */
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"

bool
change_is_under_way(const struct cluster_state *state, const struct transition *transition)
{
	const struct transition *current = &state->transition;
	if (current->position == 0 || current->kind != transition->kind)
		return false;
	if (current->keyspace != NULL)
		return strcmp(current->keyspace, transition->keyspace) == 0 &&
		       option_map_equal(current->replication, transition->replication);
	return transition_has_effect(transition, state->next_ring, state->schema);
}

struct error *
error_change_under_way(const struct cluster *cluster, struct arena *arena)
{
	const struct transition *current = &cluster->state->transition;
	return error_new(arena, ERROR_OVERLOADED,
			 "Another change to the ring is under way: %s. `manto netstats` shows it",
			 current->position ? cluster_describe_change(cluster, arena, current)
					   : "it is just ending");
}

struct error *
change_check_is_down(const struct cluster *cluster, struct arena *arena, node_id node,
		     const char *advice)
{
	if (!cluster->peers[node].alive)
		return NULL;
	return error_new(arena, ERROR_CONFIG, "%s is up%s", cluster_member_name(cluster, node).text,
			 advice);
}

void
change_dismiss(struct buffer *entry, const struct cluster_state *state, node_id node)
{
	if (state->transition.position != 0 && state->transition.owner == node)
		entry_end_transition(entry, false);
	entry_dismiss(entry, node);
}

struct attempt {
	struct cluster *cluster;
	const struct change_order *order;
	struct transition *transition;
};

/* Those that are not in the ring have no ranges to move, and go at once. */
static struct error *
plan_removal(const struct attempt *attempt, struct arena *arena, const struct cluster_state *state,
	     struct buffer *entry, bool *has_turn)
{
	node_vec named, gone = {0};
	TRY(members_parse(arena, state->ring, attempt->order->members, attempt->cluster->self,
			  &named));
	vec_for_each(node, &named) {
		TRY(change_check_is_down(attempt->cluster, arena, *node,
					 "; run `manto decommission` on it instead"));
		if (state->ring->members[*node].state == MEMBER_NORMAL) {
			vec_push(arena, &gone, *node);
			continue;
		}
		change_dismiss(entry, state, *node);
		*has_turn |= *node == state->transition.owner;
	}
	attempt->transition->gone = gone.items;
	attempt->transition->gone_count = gone.count;
	return NULL;
}

static struct error *
compose_order(void *context, struct arena *arena, const struct cluster_state *state,
	      struct buffer *entry)
{
	const struct attempt *attempt = context;
	struct cluster *cluster = attempt->cluster;
	struct transition *transition = attempt->transition;
	*transition = (struct transition){.kind = attempt->order->kind, .owner = cluster->self};
	bool has_turn = state->transition.position == 0;
	if (transition->kind == TRANSITION_REMOVE)
		TRY(plan_removal(attempt, arena, state, entry, &has_turn));
	if (transition->kind == TRANSITION_MOVE) {
		struct member moved = {0};
		TRY(tokens_parse(arena, state->ring, attempt->order->tokens, cluster->self,
				 &moved));
		transition->tokens = moved.tokens;
		transition->token_count = moved.token_count;
	}
	if (transition_has_effect(transition, state->ring, state->schema))
		return NULL;
	bool has_begun = change_is_under_way(state, transition);
	transition->position = has_begun ? state->transition.position : state->position + 1;
	if (has_begun)
		return NULL;
	if (!has_turn && !change_is_doomed(state, transition))
		return error_change_under_way(cluster, arena);
	if (!has_turn)
		entry_end_transition(entry, false);
	return change_begin(cluster, arena, state, entry, transition, attempt->order->force);
}

static struct error *
commit(struct cluster *cluster, struct arena *arena, entry_fn *compose, void *context)
{
	TRY(propose(cluster->shard->node, arena, compose, context));
	metadata_log_spread(cluster->shard->node->log);
	return NULL;
}

struct error *
cluster_begin_change(struct cluster *cluster, struct arena *arena, const struct change_order *order,
		     struct transition *begun)
{
	return commit(cluster, arena, compose_order, &(struct attempt){cluster, order, begun});
}

bool
cluster_await_end(struct cluster *cluster, uint64_t position, uint64_t deadline)
{
	while (position != 0 && cluster->state->transition.position == position)
		if (cluster->shard->stopping ||
		    !wait_queue_wait_until(&cluster->shard->advanced, deadline))
			return false;
	metadata_log_settle(cluster->shard->node->log);
	return true;
}

static struct error *
compose_cancel(void *context, struct arena *arena, const struct cluster_state *state,
	       struct buffer *entry)
{
	struct transition *cancelled = context;
	const struct transition *current = &state->transition;
	/* The one that the operator saw, not one that has begun since. */
	if (current->position == 0 ||
	    (cancelled->position != 0 && cancelled->position != current->position))
		return error_invalid(arena, "no change to the ring is under way");
	*cancelled = transition_copy(arena, current);
	if (state->ring->members[current->owner].state == MEMBER_JOINING)
		change_dismiss(entry, state, current->owner);
	else
		entry_end_transition(entry, false);
	return NULL;
}

struct error *
cluster_cancel_change(struct cluster *cluster, struct arena *arena, struct transition *cancelled)
{
	*cancelled = (struct transition){0};
	if (cluster->state->position == 0)
		return error_invalid(arena, "this node is in no cluster yet, so just stop it");
	TRY(commit(cluster, arena, compose_cancel, cancelled));
	log_info("cancelled %s", cluster_describe_change(cluster, arena, cancelled));
	return NULL;
}

static struct error *
compose_departure(void *context, __attribute__((unused)) struct arena *arena,
		  const struct cluster_state *state, struct buffer *entry)
{
	const struct cluster *cluster = context;
	if (state->ring->members[cluster->self].state == MEMBER_LEAVING)
		entry_dismiss(entry, cluster->self);
	return NULL;
}

struct error *
cluster_depart(struct cluster *cluster, struct arena *arena)
{
	return commit(cluster, arena, compose_departure, cluster);
}

bool
cluster_is_out(const struct cluster *cluster)
{
	return cluster->shard->node->is_expelled ||
	       member_is_cut_off(cluster_member(cluster, cluster->self));
}
