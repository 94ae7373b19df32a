/* inbound.c: a connection from one shard of a peer: requests in, each to a fiber, replies out. */
#include "cluster/net/hub.h"

#include "runtime/trace.h"

/* How long a full shard holds its peers back before it starts refusing their requests. */
#define PATIENCE (100 * MILLISECOND)

enum {
	JOBS_PER_HOST_MAX = 6144,
	/* So that a node under load still gossips and votes. */
	JOBS_KEPT_FOR_THE_CLUSTER = 128,
};

struct inbound {
	struct messaging *messaging;
	node_id sender;
	uint16_t sender_shard;
	struct link link;
	struct wait_group jobs;
	struct list in_messaging;
};

struct job {
	struct job *next_idle;
	struct arena arena;
	struct inbound *inbound;
	struct frame frame;
};

void
messaging_register(struct cluster *cluster, unsigned verb, unsigned flags,
		   message_handler_fn *handler, void *context)
{
	ASSERT(verb < VERB_COUNT);
	cluster->messaging->handlers[verb] = (struct handler){handler, context, flags};
}

static inline struct error *
run_handler(struct messaging *messaging, struct arena *arena, const struct frame *frame,
	    const struct message *message, struct buffer *reply)
{
	struct cluster *cluster = messaging->cluster;
	const struct handler *handler = &messaging->handlers[frame->verb % VERB_COUNT];
	if (unlikely(message->position > cluster->state->position) &&
	    !(handler->flags & HANDLER_ANY_POSITION)) {
		RARE_PATH("messaging: receiver catches up");
		TRY(cluster_wait_for(cluster, arena, message->position, message->deadline));
	}
	if (unlikely(handler->run == NULL || frame->verb >= VERB_COUNT || cluster->shard->stopping))
		return error_stopping(arena);
	if (unlikely(frame->shard_count != 0 && frame->shard_count != core_count()))
		return error_os(arena, ESTALE, "this node now has %u shards", core_count());
	if (!(handler->flags & HANDLER_NEEDS_PLACEMENT))
		return handler->run(handler->context, arena, message, reply);
	if (unlikely(message->position < cluster->state->placement_position))
		return error_stale_placement(arena);
	uint64_t hold = cluster_hold(cluster);
	struct error *error = handler->run(handler->context, arena, message, reply);
	cluster_let_go(cluster, hold);
	return error;
}

static NOINLINE struct error *
run_traced(struct messaging *messaging, struct arena *arena, const struct frame *frame,
	   const struct message *message, struct buffer *reply, struct slice *steps)
{
	struct trace trace;
	trace_begin(&trace);
	struct error *error = run_handler(messaging, arena, frame, message, reply);
	if (error != NULL)
		TRACE("Failed: %s", error->message);
	*steps = trace_hand_over(&trace, arena);
	return error;
}

struct error *
inbound_dispatch(struct messaging *messaging, struct arena *arena, const struct frame *frame,
		 const struct message *message, struct buffer *reply, struct slice *steps)
{
	return unlikely(frame->traced) ? run_traced(messaging, arena, frame, message, reply, steps)
				       : run_handler(messaging, arena, frame, message, reply);
}

static void
send_reply(struct inbound *inbound, struct arena *arena, uint64_t id, struct slice reply,
	   const struct error *error, struct slice steps)
{
	if (id == 0)
		return;
	struct frame frame = {FRAME_REPLY, .id = id, .payload = reply,
			      .position = inbound->messaging->cluster->state->position};
	if (unlikely(error == NULL && reply.len > MESSAGE_MAX_BYTES))
		error = error_os(arena, EMSGSIZE, "a reply has %zu bytes", reply.len);
	if (unlikely(error != NULL)) {
		struct buffer reason = buffer_in(arena);
		wire_put_error(&reason, error);
		frame.kind = FRAME_ERROR;
		frame.payload = buffer_slice(&reason);
	}
	if (unlikely(steps.len > 0 &&
		     steps.len + VARINT_MAX_BYTES + frame.payload.len <= MESSAGE_MAX_BYTES)) {
		struct buffer both = buffer_in(arena);
		buffer_put_sized(&both, steps);
		buffer_put(&both, frame.payload);
		frame.payload = buffer_slice(&both);
		frame.traced = true;
	}
	link_put(&inbound->link, &frame);
}

static void
run_job(void *arg)
{
	struct job *job = arg;
	struct inbound *inbound = job->inbound;
	struct messaging *messaging = inbound->messaging;
	struct message message = {inbound->sender, job->frame.position,
				  deadline_after(job->frame.timeout_ms * MILLISECOND),
				  arena_copy(&job->arena, job->frame.payload), job->frame.epoch};
	struct buffer reply = buffer_in(&job->arena);
	struct slice steps = SLICE_NULL;
	struct error *error =
		inbound_dispatch(messaging, &job->arena, &job->frame, &message, &reply, &steps);
	send_reply(inbound, &job->arena, job->frame.id, buffer_slice(&reply), error, steps);

	arena_reset(&job->arena);
	job->next_idle = messaging->idle_jobs;
	messaging->idle_jobs = job;
	messaging->job_bytes -= message.payload.len;
	messaging->is_shedding = false;
	wait_queue_wake_all(&messaging->job_finished);
	wait_group_done(&inbound->jobs);
	wait_group_done(&messaging->jobs);
}

static bool
has_room(const struct messaging *messaging, unsigned verb)
{
	size_t limit = MIN(JOBS_PER_HOST_MAX / core_count(), budget_requests_max());
	if (verb < VERB_FIRST_FREE)
		return messaging->jobs.pending < limit + JOBS_KEPT_FOR_THE_CLUSTER;
	return messaging->jobs.pending < limit && messaging->job_bytes < backlog_max_bytes();
}

static bool
wait_for_room(struct messaging *messaging, unsigned verb)
{
	uint64_t deadline = deadline_after(PATIENCE);
	while (!has_room(messaging, verb) && !messaging->is_shedding)
		messaging->is_shedding = !wait_queue_wait_until(&messaging->job_finished, deadline);
	return has_room(messaging, verb);
}

static void
start_job(struct inbound *inbound, const struct frame *frame)
{
	struct messaging *messaging = inbound->messaging;
	struct job *job = messaging->idle_jobs;
	if (job != NULL)
		messaging->idle_jobs = job->next_idle;
	else
		job = xcalloc(1, sizeof(*job));
	job->inbound = inbound;
	job->frame = *frame;
	messaging->job_bytes += frame->payload.len;
	wait_group_add(&messaging->jobs);
	wait_group_add(&inbound->jobs);
	fiber_start(run_job, job);
}

static struct error *
read_requests(struct inbound *inbound, struct arena *arena)
{
	struct messaging *messaging = inbound->messaging;
	for (;;) {
		if (unlikely(link_backlog(&inbound->link) > backlog_max_bytes())) {
			fiber_yield();
			wait_group_wait(&inbound->link.writer);
		}
		struct frame frame;
		TRY(link_read(&inbound->link, arena, &frame));
		if (frame.kind != FRAME_REQUEST)
			return error_corrupt(arena, "a frame is of kind %u", frame.kind);
		shard_hear_position(messaging->cluster, inbound->sender, frame.position);
		if (likely(wait_for_room(messaging, frame.verb))) {
			start_job(inbound, &frame);
		} else {
			struct error *error = error_os(arena, ENOBUFS, "the replica is overloaded");
			error->code = ERROR_OVERLOADED;
			send_reply(inbound, arena, frame.id, SLICE_NULL, error, SLICE_NULL);
			arena_reset(arena);
			messaging->requests_shed++;
		}
		fiber_maybe_yield();
	}
}

static void
serve(void *arg)
{
	struct inbound *inbound = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = read_requests(inbound, &arena);
	if (error->os_error == EBADMSG)
		log_warn("dropped the connection from %s: %s",
			 address_format(socket_peer_address(inbound->link.socket)).text,
			 error->message);
	link_shut(&inbound->link);
	list_remove(&inbound->in_messaging);
	wait_group_wait(&inbound->jobs);
	link_close(&inbound->link);
	free(inbound);
}

void
inbound_adopt(struct messaging *messaging, struct socket *socket, const struct hello *hello)
{
	struct cluster *cluster = messaging->cluster;
	if (cluster->shard->stopping || member_is_cut_off(cluster_member(cluster, hello->sender))) {
		socket_close(socket);
		return;
	}
	/* A shard keeps one connection to another, so an earlier one is dead, if silently. */
	list_for_each(link, &messaging->inbound) {
		struct inbound *earlier = container_of(link, struct inbound, in_messaging);
		if (earlier->sender == hello->sender &&
		    earlier->sender_shard == hello->sender_shard)
			link_shut(&earlier->link);
	}
	struct inbound *inbound = xcalloc(1, sizeof(*inbound));
	*inbound = (struct inbound){messaging, hello->sender, hello->sender_shard,
				    .link = {socket, wire_seed(cluster->state)}};
	link_start(&inbound->link);
	list_push_back(&messaging->inbound, &inbound->in_messaging);
	wait_group_spawn(&cluster->shard->fibers, FIBER_FOREGROUND, serve, inbound);
}

void
messaging_cut_off(struct messaging *messaging, const struct cluster_state *before)
{
	const struct cluster *cluster = messaging->cluster;
	bool all = cluster->state->incarnation != before->incarnation;
	list_for_each(link, &messaging->inbound) {
		struct inbound *inbound = container_of(link, struct inbound, in_messaging);
		if (all || member_is_cut_off(cluster_member(cluster, inbound->sender)))
			link_shut(&inbound->link);
	}
	for (size_t node = 0; node < before->ring->member_count; node++)
		if (all || member_is_cut_off(cluster_member(cluster, (node_id)node)))
			channels_reset(messaging, (node_id)node, UINT64_MAX);
}

void
inbound_stop(struct messaging *messaging)
{
	wait_group_wait(&messaging->jobs);
	/* The last replies leave in a hook. */
	fiber_yield();
	list_for_each(link, &messaging->inbound)
		link_shut(&container_of(link, struct inbound, in_messaging)->link);
	wait_group_wait(&messaging->cluster->shard->fibers);
	while (messaging->idle_jobs != NULL) {
		struct job *job = messaging->idle_jobs;
		messaging->idle_jobs = job->next_idle;
		arena_free(&job->arena);
		free(job);
	}
}
