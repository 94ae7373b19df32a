/* exchange.c: how members vote on entries, hand them on and fetch those that they missed. */
#include "cluster/gossip.h"
#include "cluster/log/log.h"
#include "cluster/net/canvass.h"

#define SPREAD_TIMEOUT (3 * SECOND)
#define FETCH_TIMEOUT (2 * SECOND)
#define FETCH_PAUSE (20 * MILLISECOND)

static struct error *
malformed(struct arena *arena)
{
	return error_corrupt(arena, "a malformed message about the metadata log");
}

/* position, ballot, and for an accept the value. */
static struct error *
handle_vote(void *context, struct arena *arena, const struct message *message, struct buffer *reply)
{
	struct reader in = reader_of(message->payload);
	uint64_t position = reader_varint(&in);
	struct paxos_ballot ballot = paxos_ballot_read(&in);
	struct slice value = reader_left(&in) ? reader_bytes(&in, reader_left(&in)) : SLICE_NULL;
	return in.failed ? malformed(arena)
			 : metadata_log_vote(context, arena, position, ballot, value, reply);
}

/* position, and its entry if the sender still has that. */
static struct error *
handle_learn(void *context, struct arena *arena, const struct message *message,
	     __attribute__((unused)) struct buffer *reply)
{
	struct metadata_log *log = context;
	struct reader in = reader_of(message->payload);
	uint64_t position = reader_varint(&in);
	if (reader_left(&in) > 0)
		TRY(metadata_log_learn(log, arena, position, reader_bytes(&in, reader_left(&in))));
	TRY(cluster_wait_for(log->node->cluster, arena, position, message->deadline));
	metadata_log_settle(log);
	return NULL;
}

bool
metadata_log_spread(struct metadata_log *log)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct cluster *cluster = log->node->cluster;
	struct buffer payload = buffer_in(&arena);
	buffer_put_varint(&payload, log->state->position);
	if (log->recent.count > 0)
		buffer_put(&payload, log->recent.items[log->recent.count - 1]);
	SCOPED(canvass_end)
	struct canvass canvass = {cluster, &arena, VERB_LOG_LEARN, buffer_slice(&payload),
				  deadline_after(SPREAD_TIMEOUT)};
	bool all_have_it = true;
	for (size_t node = 0; node < cluster->state->ring->member_count; node++) {
		if (!cluster->peers[node].alive)
			all_have_it &=
				cluster_member(cluster, (node_id)node)->state != MEMBER_NORMAL;
		else if (node != cluster->self)
			canvass_ask(&canvass, (node_id)node);
	}
	for (const struct answer *answer; (answer = canvass_next(&canvass)) != NULL;)
		all_have_it &= answer->error == NULL;
	/* A driver now asks some shard of some node whether all agree, and sleeps if not. */
	gossip_share(log->node->gossip);
	return all_have_it;
}

/* The asker's position. The reply is 1 and a snapshot, or 0 and the entries after that position. */
static struct error *
handle_fetch(void *context, struct arena *arena, const struct message *message,
	     struct buffer *reply)
{
	struct metadata_log *log = context;
	struct reader in = reader_of(message->payload);
	uint64_t position = reader_varint(&in);
	if (!reader_finished(&in))
		return malformed(arena);
	metadata_log_settle(log);
	uint64_t missing = log->state->position - MIN(position, log->state->position);
	buffer_put_u8(reply, missing > log->recent.count);
	if (missing > log->recent.count) {
		RARE_PATH("metadata log: snapshot sent");
		cluster_state_write(reply, log->state);
		return NULL;
	}
	for (size_t i = log->recent.count - missing; i < log->recent.count; i++)
		buffer_put_sized(reply, log->recent.items[i]);
	return NULL;
}

static struct error *
fetch_from(struct metadata_log *log, struct arena *arena, node_id source)
{
	uint64_t position = log->state->position;
	struct buffer payload = buffer_in(arena);
	buffer_put_varint(&payload, position);
	struct slice reply;
	TRY(messaging_call(log->node->cluster, arena, (struct destination){source}, VERB_LOG_FETCH,
			   buffer_slice(&payload), deadline_after(FETCH_TIMEOUT), &reply));
	struct reader in = reader_of(reply);
	if (reader_u8(&in))
		return metadata_log_restore(log, arena, reader_bytes(&in, reader_left(&in)));
	while (reader_left(&in) > 0 && !log->node->stopping.is_set)
		TRY(metadata_log_learn(log, arena, ++position, reader_sized(&in)));
	return NULL;
}

/*
 * At random, but seldom one that is down or not known to be ahead, and never @spared. -1 if there
 * is no other peer.
 */
static int
pick_peer(const struct cluster *cluster, int spared)
{
	int source = -1;
	uint64_t total = 0;
	for (size_t node = 0; node < cluster->state->ring->member_count; node++) {
		const struct peer *peer = &cluster->peers[node];
		if (node == cluster->self || (int)node == spared ||
		    member_is_cut_off(cluster_member(cluster, (node_id)node)))
			continue;
		uint64_t weight = (peer->position > cluster->state->position ? 256UL : 1) *
				  (peer->alive ? 16 : 1);
		total += weight;
		if (random_below(total) < weight)
			source = (int)node;
	}
	return source;
}

/* Not the one that has just @failed, if another is up. */
static int
choose_source(const struct cluster *cluster, int failed)
{
	int source = pick_peer(cluster, failed);
	bool is_up = source >= 0 && cluster->peers[source].alive;
	return is_up || failed < 0 ? source : pick_peer(cluster, -1);
}

static void
catch_up(void *arg)
{
	struct metadata_log *log = arg;
	struct local_node *node = log->node;
	int failed = -1;
	for (unsigned failures = 0, errors = 0; !node->stopping.is_set;) {
		/* The entry is often on its way to the disk already. */
		mutex_unlock(mutex_lock(&log->changing));
		uint64_t position = log->state->position;
		if (log->wanted_position <= position && !node->stopping.is_set) {
			failed = -1;
			event_reset(&log->is_behind);
			event_wait(&log->is_behind);
			continue;
		}
		SCOPED(arena_free) struct arena arena = {0};
		int source = choose_source(node->cluster, failed);
		struct error *error = source >= 0 ? fetch_from(log, &arena, (node_id)source) : NULL;
		failed = error != NULL ? source : -1;
		failures = log->state->position > position ? 0 : failures + 1;
		errors = failures > 0 ? errors + (error != NULL) : 0;
		if (error != NULL && errors % 64 == 8)
			log_warn("cannot catch up with the metadata log: %s", error->message);
		if (failures > 0)
			event_wait_until(&node->stopping,
					 deadline_after(FETCH_PAUSE * MIN(failures, 25U)));
	}
}

void
metadata_log_want(struct metadata_log *log, uint64_t position)
{
	log->wanted_position = MAX(log->wanted_position, position);
	event_set(&log->is_behind);
}

void
metadata_log_serve(struct metadata_log *log)
{
	struct cluster *cluster = log->node->cluster;
	messaging_register(cluster, VERB_LOG_VOTE, 0, handle_vote, log);
	messaging_register(cluster, VERB_LOG_LEARN, HANDLER_ANY_POSITION, handle_learn, log);
	messaging_register(cluster, VERB_LOG_FETCH, HANDLER_ANY_POSITION, handle_fetch, log);
	wait_group_spawn(&log->node->fibers, FIBER_FOREGROUND, catch_up, log);
}
