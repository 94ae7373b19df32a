/*
 * recover.c: going on without a majority of the acceptors.
 *
 * One survivor takes the longest log that any survivor has, and adds an entry that nobody votes on.
 * The others take that state when it next connects to them, because its incarnation is higher.
 */
#include "cluster/change/parts.h"
#include "cluster/entry.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define ROLL_CALL_TIMEOUT (10 * SECOND)

static bool
survives(const struct ring *ring, const node_vec *lost, node_id node)
{
	return !member_is_cut_off(&ring->members[node]) && !node_vec_has(lost, node);
}

/* Every survivor's answer tells how far its log goes. */
static struct error *
call_roll(struct cluster *cluster, struct arena *arena, const node_vec *lost)
{
	uint64_t deadline = deadline_after(ROLL_CALL_TIMEOUT);
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, arena, VERB_LOG_LEARN, SLICE_LITERAL("\0"), deadline};
	for (node_id node = 0; node < cluster->state->ring->member_count; node++)
		if (survives(cluster->state->ring, lost, node))
			canvass_ask(&canvass, node);
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;)
		if (answer->error != NULL)
			return error_new(arena, ERROR_UNAVAILABLE,
					 "%s does not answer. Start it, or name it among the lost",
					 cluster_member_name(cluster, answer->node).text);
	TRY(cluster_refresh(cluster, arena, deadline));
	metadata_log_settle(cluster->shard->node->log);
	return NULL;
}

static struct error *
check_need(const struct cluster *cluster, struct arena *arena, const node_vec *lost)
{
	const struct ring *ring = cluster->state->ring;
	vec_for_each(node, lost)
		TRY(change_check_is_down(cluster, arena, *node, ", so it is not lost"));
	size_t left = 0;
	for (size_t i = 0; i < ring->acceptor_count; i++)
		left += survives(ring, lost, ring->acceptors[i]);
	if (left * 2 > ring->acceptor_count)
		return error_new(arena, ERROR_CONFIG,
				 "%zu of the %zu nodes that keep the schema and ring are left, "
				 "which is enough; use `manto removenode`",
				 left, ring->acceptor_count);
	/* Two recoveries at once would give two histories one incarnation. */
	for (node_id node = 0; node < ring->member_count; node++) {
		if (ring->members[node].state != MEMBER_NORMAL || !survives(ring, lost, node))
			continue;
		if (node == cluster->self)
			return NULL;
		return error_new(arena, ERROR_CONFIG, "run this on the oldest survivor, %s",
				 cluster_member_name(cluster, node).text);
	}
	return error_new(arena, ERROR_CONFIG, "no node of the ring survives");
}

static struct error *
begin_incarnation(struct cluster *cluster, struct arena *arena, const node_vec *lost, bool force,
		  struct transition *removal)
{
	struct metadata_log *log = cluster->shard->node->log;
	const struct ring *ring = log->state->ring;
	node_vec gone = {0};
	for (node_id node = 0; node < ring->member_count; node++)
		if (ring->members[node].state == MEMBER_NORMAL && !survives(ring, lost, node))
			vec_push(arena, &gone, node);
	*removal = (struct transition){.kind = TRANSITION_REMOVE,
				       .owner = cluster->self,
				       .gone = gone.items,
				       .gone_count = gone.count};
	struct buffer entry = buffer_in(arena), snapshot = buffer_in(arena);
	entry_begin(&entry, 0, cluster->self);
	entry_recover(&entry, lost->items, lost->count);
	entry_begin_transition(&entry, removal);
	SCOPED(cluster_state_release) const struct cluster_state *next = NULL;
	TRY(entry_apply(arena, log->state, buffer_slice(&entry), &next));
	if (!force)
		TRY(change_check_recovery(arena, next));
	removal->position = next->position;
	cluster_state_write(&snapshot, next);
	TRY(metadata_log_restore(log, arena, buffer_slice(&snapshot)));
	log_warn("the cluster is now in incarnation %llu, without %zu lost members",
		 (unsigned long long)next->incarnation, lost->count);
	metadata_log_spread(log);
	return NULL;
}

struct error *
cluster_recover(struct cluster *cluster, struct arena *arena, const char *names, bool force,
		struct transition *begun)
{
	SCOPED(mutex_release) struct mutex *held = mutex_lock(&cluster->shard->node->proposing);
	node_vec lost;
	uint64_t position;
	do {
		position = cluster->state->position;
		TRY(members_parse(arena, cluster->state->ring, names, cluster->self, &lost));
		TRY(call_roll(cluster, arena, &lost));
	} while (cluster->state->position != position);
	TRY(check_need(cluster, arena, &lost));
	return begin_incarnation(cluster, arena, &lost, force, begun);
}
