#include "coordinator/backup/barrier.h"

#include "cluster/net/canvass.h"
#include "coordinator/hints.h"
#include "coordinator/repair/state.h"

#define PATIENCE (120 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

enum {
	VERB_AWAIT_HINTS = VERB_SNAPSHOTS + 1,
	VERB_COUNT_HAND_OVERS,
};

struct hint_wait {
	node_vec nodes;
	uint64_t deadline;
	uint64_t epoch;
};

static bool
is_among(node_vec nodes, node_id wanted)
{
	vec_for_each(node, &nodes)
		if (*node == wanted)
			return true;
	return false;
}

/* Those for a removed member go on to the new replicas. */
static struct error *
await_hints_for(struct repair *repair, struct arena *arena, const struct hint_wait *wait,
		node_id node)
{
	const struct cluster *cluster = repair->cluster;
	if (!is_among(wait->nodes, node) && cluster_member(cluster, node)->state != MEMBER_REMOVED)
		return NULL;
	while (!hints_are_delivered_to(repair->coordinator, node, wait->epoch)) {
		if (clock_monotonic_ns() >= wait->deadline)
			return error_os(arena, ETIMEDOUT, "it still has hints for %s",
					cluster_member_name(cluster, node).text);
		if (!repair_rest(repair, POLL_INTERVAL))
			return repair_stopped(arena);
	}
	return NULL;
}

static struct error *
await_on_shard(struct repair *repair, struct arena *arena, void *context)
{
	const struct hint_wait *wait = context;
	for (size_t node = 0; node < repair->cluster->state->ring->member_count; node++)
		TRY(await_hints_for(repair, arena, wait, (node_id)node));
	return NULL;
}

static struct error *
enter_epoch(struct repair *repair, __attribute__((unused)) struct arena *arena, void *context)
{
	repair->cluster->epoch = MAX(repair->cluster->epoch, ((struct hint_wait *)context)->epoch);
	return NULL;
}

static struct error *
add_forwarded(struct repair *repair, __attribute__((unused)) struct arena *arena, void *sum)
{
	*(_Atomic uint64_t *)sum += repair->coordinator->hints_forwarded;
	return NULL;
}

static struct error *
serve_hints(void *context, struct arena *arena, const struct message *message,
	    __attribute__((unused)) struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	struct hint_wait wait = {.deadline = deadline_after(PATIENCE)};
	struct reader in = reader_of(message->payload);
	while (reader_left(&in) >= sizeof(node_id))
		vec_push(arena, &wait.nodes, reader_le16(&in));
	/* A hint that went on to a partition's new replicas may have left new hints. */
	for (uint64_t before = UINT64_MAX;;) {
		_Atomic uint64_t forwarded = 0;
		TRY(repair_on_shards(repair, arena, add_forwarded, (void *)&forwarded));
		if (forwarded == before)
			return NULL;
		before = forwarded;
		wait.epoch = ++repair->cluster->epoch;
		TRY(repair_on_shards(repair, arena, enter_epoch, &wait));
		TRY(repair_on_shards(repair, arena, await_on_shard, &wait));
	}
}

static struct error *
add_hand_overs(struct repair *repair, __attribute__((unused)) struct arena *arena, void *sum)
{
	/* The run's id makes a restart count as a change. */
	*(_Atomic uint64_t *)sum += repair->coordinator->run_id + repair->coordinator->hand_overs;
	return NULL;
}

static struct error *
serve_count(void *context, struct arena *arena,
	    __attribute__((unused)) const struct message *message, struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	_Atomic uint64_t count = 0;
	TRY(repair_on_shards(repair, arena, add_hand_overs, (void *)&count));
	buffer_put_le64(reply, count);
	return NULL;
}

void
barrier_serve(struct coordinator *coordinator)
{
	struct cluster *cluster = coordinator->cluster;
	messaging_register(cluster, VERB_AWAIT_HINTS, 0, serve_hints, coordinator->repair);
	messaging_register(cluster, VERB_COUNT_HAND_OVERS, 0, serve_count, coordinator->repair);
}

static struct error *
ask_all(struct cluster *cluster, struct arena *arena, node_vec nodes, unsigned verb,
	struct slice payload, uint64_t *sum)
{
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, arena, verb, payload, deadline_after(PATIENCE / 4 * 5)};
	vec_for_each(node, &nodes)
		canvass_ask(&canvass, *node);
	*sum = 0;
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;) {
		if (answer->error != NULL)
			return error_prefix(arena, answer->error, "node %s",
					    cluster_member_name(cluster, answer->node).text);
		struct reader in = reader_of(answer->reply);
		*sum += reader_le64(&in);
	}
	return NULL;
}

struct error *
barrier_await_hints(struct cluster *cluster, struct arena *arena, node_vec nodes)
{
	struct buffer payload = buffer_in(arena);
	vec_for_each(node, &nodes)
		buffer_put_le16(&payload, *node);
	return ask_all(cluster, arena, nodes, VERB_AWAIT_HINTS, buffer_slice(&payload),
		       &(uint64_t){0});
}

struct error *
barrier_count_hand_overs(struct cluster *cluster, struct arena *arena, node_vec nodes,
			 uint64_t *count)
{
	return ask_all(cluster, arena, nodes, VERB_COUNT_HAND_OVERS, SLICE_EMPTY, count);
}
