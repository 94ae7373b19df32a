#include "coordinator/batch.h"

#include "coordinator/exchange.h"
#include "coordinator/write.h"
#include "replica/epoch.h"
#include "replica/parallel.h"

#define REPLAY_INTERVAL (500 * MILLISECOND)

enum {
	BATCH_ID_BYTES = 16,
	BATCH_MAX_BYTES = MUTATION_MAX_BYTES - 1024, /* It is stored as one mutation. */
	REPLAYS_AT_ONCE = 16,
};

static struct slice
new_batch_key(const struct cluster *cluster, struct arena *arena)
{
	size_t size = partitioner_prefix_size(cluster->partitioner) + BATCH_ID_BYTES;
	uint8_t *key = arena_alloc(arena, size);
	random_bytes(key + size - BATCH_ID_BYTES, BATCH_ID_BYTES);
	partition_store_token(cluster->partitioner, key, size);
	return slice_of(key, size);
}

/*
 * A live node of this data centre, in another rack if possible. Failing that, one of another, if
 * the level waits for those anyway; or else this node.
 */
static node_id
choose_companion(const struct cluster *cluster, enum consistency consistency)
{
	const struct ring *ring = cluster->state->ring;
	bool may_be_far = consistency == CONSISTENCY_QUORUM ||
			  consistency == CONSISTENCY_EACH_QUORUM || consistency == CONSISTENCY_ALL;
	size_t first = random_below(ring->member_count);
	node_id chosen = cluster->self;
	for (size_t i = 0; i < ring->member_count; i++) {
		node_id node = (node_id)((first + i) % ring->member_count);
		if (!cluster->peers[node].alive || ring->members[node].state != MEMBER_NORMAL)
			continue;
		bool is_near = node_distance(cluster, node) == 1;
		if (is_near &&
		    strcmp(ring->members[node].rack, ring->members[cluster->self].rack) != 0)
			return node;
		if (is_near || (may_be_far && chosen == cluster->self))
			chosen = node;
	}
	return chosen;
}

static struct replica_plan
plan_holders(const struct cluster *cluster, struct arena *arena, enum consistency consistency)
{
	struct replica_plan plan = {consistency, new_batch_key(cluster, arena),
				    arena_array(arena, struct target, 2)};
	plan.targets[0].node = cluster->self;
	plan.targets[1].node = choose_companion(cluster, consistency);
	plan.count = plan.required = plan.targets[1].node == cluster->self ? 1 : 2;
	return plan;
}

static struct error *
log_batch(struct coordinator *coordinator, struct arena *arena, const struct write_request *request,
	  const struct replica_plan *holders, uint64_t deadline)
{
	struct buffer message = message_begin(arena, REPLICA_BATCH_STORE, 0);
	buffer_put_sized(&message, holders->partition);
	mutations_write(&message, request->mutations, request->count);
	if (message.len > BATCH_MAX_BYTES)
		return error_invalid(arena,
				     "Batch too large: a logged batch holds at most %d bytes, and "
				     "this one has %zu. Split it, or make it UNLOGGED",
				     BATCH_MAX_BYTES, message.len);

	SCOPED(exchange_end)
	struct exchange exchange = exchange_begin(coordinator, arena, holders, deadline);
	for (size_t i = 0; i < holders->count; i++)
		exchange_send(&exchange, i, buffer_slice(&message));
	uint32_t stored = 0;
	for (struct call *call; (call = exchange_next(&exchange, NO_DEADLINE)) != NULL;)
		stored += call->state == CALL_ANSWERED;
	return stored == holders->count
		       ? NULL
		       : faults_error(&exchange.faults, arena, holders, stored, "BATCH_LOG");
}

struct error *
batch_write(struct coordinator *coordinator, struct arena *arena,
	    const struct write_request *request)
{
	struct cluster *cluster = coordinator->cluster;
	uint64_t deadline = deadline_after_ms(coordinator->config.write_request_timeout_ms);
	struct replica_plan holders = plan_holders(cluster, arena, request->consistency);
	SCOPED(work_end) struct work work;
	work_begin(coordinator->replica, &work);
	struct error *error;
	do
		error = log_batch(coordinator, arena, request, &holders, deadline);
	while (faults_allow_replan(coordinator, arena, error, deadline));
	if (error != NULL) {
		RARE_PATH("batch: not logged on both nodes");
		return error;
	}
	TRY(write_apply(coordinator, arena, request));

	/* If these are lost the batch is applied again, which changes nothing. */
	struct buffer removal = message_begin(arena, REPLICA_BATCH_REMOVE, 0);
	buffer_put_sized(&removal, holders.partition);
	for (size_t i = 0; i < holders.count; i++)
		messaging_send(cluster,
			       destination_of(cluster, holders.targets[i].node, holders.partition),
			       VERB_REPLICA, buffer_slice(&removal),
			       deadline_after_ms(coordinator->config.write_request_timeout_ms));
	return NULL;
}

/* A majority of the replicas there are, which may be fewer than the keyspace asks for. */
static enum consistency
replay_consistency(const struct cluster_state *state, const struct write_request *request)
{
	for (size_t i = 0; i < request->count; i++) {
		const struct placement *placement =
			cluster_state_placement(state, request->tables[i]);
		if (placement_replicas(placement, request->mutations[i].partition)->count <=
		    placement->replication_factor / 2)
			return CONSISTENCY_ONE;
	}
	return CONSISTENCY_QUORUM;
}

static struct error *
apply_logged(struct coordinator *coordinator, struct arena *arena, struct slice bytes)
{
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_ref(coordinator->cluster->state);
	struct write_request request = {.kind = WRITE_LOGGED_BATCH};
	TRY(write_parse(state, arena, bytes, &request));
	request.consistency = replay_consistency(state, &request);
	struct error *lacks_quorum = write_check(coordinator, arena, &request);
	if (lacks_quorum != NULL) {
		/* This may be its only copy, so no part goes out until all can. */
		request.consistency = CONSISTENCY_ONE;
		TRY(write_check(coordinator, arena, &request));
	}
	TRY(write_apply(coordinator, arena, &request));
	return lacks_quorum;
}

struct replay {
	struct coordinator *coordinator;
	struct slice keys[REPLAYS_AT_ONCE];
	size_t count;
	struct error *error; /* One batch that fails does not hold the others up. */
};

static struct error *
replay_batch(struct coordinator *coordinator, struct arena *arena, struct slice key)
{
	SCOPED(work_end) struct work work;
	work_begin(coordinator->replica, &work);
	struct batch_log *log = &coordinator->replica->batches;
	struct slice bytes;
	TRY(batch_log_get(log, arena, key, &bytes));
	if (!slice_is_null(bytes)) {
		TRY(apply_logged(coordinator, arena, bytes));
		RARE_PATH("batch: replayed");
		coordinator->statistics.batches_replayed++;
	}
	return batch_log_remove(log, arena, key);
}

static struct error *
replay_step(void *context, struct arena *arena, size_t index)
{
	struct replay *replay = context;
	struct error *error = replay_batch(replay->coordinator, arena, replay->keys[index]);
	if (error != NULL)
		replay->error = error;
	return NULL;
}

static void
choose_due(struct replay *replay, struct arena *arena)
{
	struct coordinator *coordinator = replay->coordinator;
	/* Its coordinator gets one timeout to log it and one to apply it. */
	uint64_t patience = 2 * MILLISECOND * coordinator->config.write_request_timeout_ms;
	uint64_t now = clock_monotonic_ns();
	list_for_each(link, &coordinator->replica->batches.open) {
		struct logged_batch *batch = container_of(link, struct logged_batch, link);
		if (replay->count == REPLAYS_AT_ONCE ||
		    (batch->stored_at != 0 && now - batch->stored_at < patience))
			break;
		if (batch->tried_at != 0 && now - batch->tried_at < patience)
			continue;
		batch->tried_at = now;
		replay->keys[replay->count++] =
			arena_copy(arena, slice_of(batch->key, batch->key_size));
	}
}

struct error *
batches_replay_due(struct coordinator *coordinator, struct arena *arena)
{
	while (!coordinator->stopping.is_set) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct replay replay = {coordinator};
		choose_due(&replay, &scratch);
		if (replay.count == 0)
			break;
		TRY(parallel_run(coordinator->replica, &scratch, replay.count, replay_step,
				 &replay));
		TRY(error_copy(arena, replay.error));
	}
	return NULL;
}

void
batches_replay(void *arg)
{
	struct coordinator *coordinator = arg;
	while (!event_wait_until(&coordinator->stopping, deadline_after(REPLAY_INTERVAL))) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = batches_replay_due(coordinator, &arena);
		if (error != NULL)
			log_debug("Cannot finish a logged batch yet: %s", error->message);
	}
}
