/* enter.c: how a member that has been admitted gets its tokens and its place in the ring. */
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/membership.h"
#include "cluster/token_allocation.h"

#define RETRY_PAUSE (250 * MILLISECOND)
#define REPORT_INTERVAL (10 * SECOND)

struct application
application_of(const struct local_node *node)
{
	const struct cluster_config *config = &node->config;
	return (struct application){config->num_tokens, config->initial_tokens, config->replaces};
}

struct error *
application_choose_tokens(const struct application *application, struct arena *arena,
			  const struct ring *ring, struct member *member)
{
	if (application->tokens[0] != '\0') {
		struct error *error =
			tokens_parse(arena, ring, application->tokens, SIZE_MAX, member);
		return error ? error_prefix(arena, error, "initial_token") : NULL;
	}
	tokens_allocate(arena, ring, member, application->token_count, random_u64());
	return NULL;
}

static struct error *
plan_replacement(const struct application *application, const struct cluster *cluster,
		 struct arena *arena, const struct ring *ring, struct transition *transition)
{
	node_vec named;
	TRY(members_parse(arena, ring, application->replaces, transition->owner, &named));
	const struct member *dead = &ring->members[named.items[0]];
	const struct member *heir = &ring->members[transition->owner];
	if (named.count > 1 || dead->state != MEMBER_NORMAL)
		return error_new(arena, ERROR_CONFIG,
				 "--replace takes one node that is in the ring, and '%s' is not",
				 application->replaces);
	if (dead->datacenter_index != heir->datacenter_index)
		return error_new(arena, ERROR_CONFIG,
				 "%s is in data centre '%s', and so must its replacement be",
				 application->replaces, dead->datacenter);
	if (!address_equal(dead->address, heir->address))
		TRY(change_check_is_down(cluster, arena, named.items[0],
					 ", and only a dead node can be replaced"));
	*transition = (struct transition){0,
					  TRANSITION_REPLACE,
					  transition->owner,
					  dead->tokens,
					  dead->token_count,
					  named.items,
					  1};
	return NULL;
}

static struct error *
plan_entry(const struct application *application, const struct cluster *cluster,
	   struct arena *arena, const struct ring *ring, node_id node,
	   struct transition *transition)
{
	*transition = (struct transition){.kind = TRANSITION_JOIN, .owner = node};
	if (application->replaces[0] != '\0')
		return plan_replacement(application, cluster, arena, ring, transition);
	struct member member = ring->members[node];
	if (ring_find_address(ring, member.address) != node)
		return error_new(arena, ERROR_CONFIG,
				 "another member has this node's address; start it with --replace");
	TRY(application_choose_tokens(application, arena, ring, &member));
	transition->tokens = member.tokens;
	transition->token_count = member.token_count;
	return NULL;
}

struct error *
application_rehearse(const struct application *application, struct cluster *cluster,
		     struct arena *arena, const struct cluster_state *state, node_id node)
{
	struct transition transition;
	TRY(plan_entry(application, cluster, arena, state->ring, node, &transition));
	if (state->transition.position != 0)
		return NULL;
	struct buffer entry = buffer_in(arena);
	entry_begin(&entry, 0, cluster->self);
	return change_begin(cluster, arena, state, &entry, &transition, false);
}

/* Whether the change under way would wait for ever for the node that this one replaces. */
static bool
goes_first(const struct local_node *node, const struct cluster_state *state)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct application application = application_of(node);
	struct transition transition = {.owner = node->cluster->self};
	if (application.replaces[0] == '\0' ||
	    plan_replacement(&application, node->cluster, &arena, state->ring, &transition) != NULL)
		return false;
	return change_is_doomed(state, &transition);
}

static struct error *
compose_entry(void *context, struct arena *arena, const struct cluster_state *state,
	      struct buffer *entry)
{
	struct local_node *node = context;
	struct cluster *cluster = node->cluster;
	if (state->ring->members[cluster->self].state != MEMBER_JOINING)
		return NULL;
	if (state->transition.position != 0) {
		if (!goes_first(node, state))
			return NULL;
		RARE_PATH("change: cancelled for a replacement");
		entry_end_transition(entry, false);
	}
	struct application application = application_of(node);
	struct transition transition;
	TRY(plan_entry(&application, cluster, arena, state->ring, cluster->self, &transition));
	return change_begin(cluster, arena, state, entry, &transition, false);
}

/* Nodes join in the order of their admission, but wait for none that is down. Heirs go at once. */
static bool
has_turn(const struct cluster *cluster)
{
	for (node_id node = 0; node < cluster->self && cluster->config->replaces[0] == '\0'; node++)
		if (cluster_member(cluster, node)->state == MEMBER_JOINING &&
		    cluster->peers[node].alive)
			return false;
	return cluster->state->transition.position == 0;
}

/* An error only for a refusal that waiting will not cure. */
static struct error *
try_to_begin(struct local_node *node, struct arena *arena, bool reports)
{
	struct cluster *cluster = node->cluster;
	const struct transition *current = &cluster->state->transition;
	if (current->position != 0 && current->owner == cluster->self)
		return NULL;
	SCOPED(arena_free) struct arena scratch = {0};
	if (!has_turn(cluster) && !goes_first(node, cluster->state)) {
		RARE_PATH("change: a join waits for its turn");
		if (reports && current->position != 0)
			log_info("waiting to join until %s has ended",
				 cluster_describe_change(cluster, &scratch, current));
		return NULL;
	}
	struct error *error = propose(node, &scratch, compose_entry, node);
	if (error == NULL)
		metadata_log_spread(node->log);
	else if (error->code == ERROR_CONFIG)
		return error_copy(arena, error);
	else if (reports)
		log_warn("cannot join yet: %s", error->message);
	return NULL;
}

struct error *
cluster_enter_ring(struct cluster *cluster, struct arena *arena)
{
	struct local_node *node = cluster->shard->node;
	bool was_joining = cluster_member(cluster, cluster->self)->state == MEMBER_JOINING;
	uint64_t next_report = 0;
	while (cluster_member(cluster, cluster->self)->state == MEMBER_JOINING &&
	       !cluster_is_out(cluster)) {
		if (node->joiner->is_interrupted)
			return error_stopping(arena);
		bool reports = clock_monotonic_ns() >= next_report;
		if (reports)
			next_report = deadline_after(REPORT_INTERVAL);
		uint64_t position = cluster->state->position;
		TRY(try_to_begin(node, arena, reports));
		if (cluster->state->position == position)
			wait_queue_wait_until(&cluster->shard->advanced,
					      deadline_after(RETRY_PAUSE));
		metadata_log_settle(node->log);
	}
	if (cluster_is_out(cluster))
		return error_removed(arena);
	/* A client that comes now finds this node in the ring, whichever member it asks. */
	if (was_joining)
		metadata_log_spread(node->log);
	return NULL;
}
