/* outbound.c: sending requests, and matching them with replies, failures and deadlines. */
#include "cluster/net/hub.h"

#include "runtime/trace.h"

#define SWEEP_INTERVAL (10 * MILLISECOND)

enum {
	PLACE_BITS = 20,
	PLACE_MASK = (1 << PLACE_BITS) - 1,
};

static void
forget(struct messaging *messaging, struct outgoing *request)
{
	uint32_t place = request->id & PLACE_MASK;
	messaging->awaited.items[place] = NULL;
	vec_push(NULL, &messaging->free_places, place);
	request->id = 0;
}

void
messaging_cancel(struct cluster *cluster, struct outgoing *request)
{
	if (request->id != 0)
		forget(cluster->messaging, request);
}

static struct outgoing *
find_awaited(const struct messaging *messaging, uint64_t id)
{
	size_t place = id & PLACE_MASK;
	struct outgoing *request =
		place < messaging->awaited.count ? messaging->awaited.items[place] : NULL;
	return request != NULL && request->id == id ? request : NULL;
}

void
messaging_take_steps(struct messaging *messaging, uint64_t id, node_id node, struct slice steps)
{
	const struct outgoing *request = find_awaited(messaging, id);
	struct trace *trace = request ? trace_find(request->trace) : NULL;
	if (trace != NULL)
		trace_merge(trace, node, steps);
}

void
messaging_complete(struct messaging *messaging, uint64_t id, struct slice reply,
		   const struct error *error)
{
	struct outgoing *request = find_awaited(messaging, id);
	if (request == NULL)
		return;
	forget(messaging, request);
	request->on_reply(request, reply, error);
}

static void
sweep_by(struct messaging *messaging, uint64_t deadline)
{
	if (deadline >= messaging->next_sweep)
		return;
	messaging->next_sweep = deadline;
	fiber_wake(messaging->sweeper);
}

static void
fail_soon(struct messaging *messaging, struct outgoing *request, int os_error)
{
	request->failure = os_error;
	request->deadline = 0;
	request->channel = NULL;
	sweep_by(messaging, 0);
}

void
messaging_fail_channel(struct messaging *messaging, const struct channel *channel, int os_error)
{
	vec_for_each(request, &messaging->awaited)
		if (*request != NULL && (*request)->channel == channel)
			fail_soon(messaging, *request, os_error);
}

static struct error *
failure_error(struct arena *arena, int os_error)
{
	struct error *error = error_os(arena, os_error, "a request to another node failed");
	if (os_error == ENOBUFS)
		error->code = ERROR_OVERLOADED;
	return error;
}

static void
expire_requests(struct messaging *messaging)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint64_t now = clock_monotonic_ns(), earliest = NO_DEADLINE;
	messaging->next_sweep = NO_DEADLINE;
	for (size_t place = 0; place < messaging->awaited.count; place++) {
		struct outgoing *request = messaging->awaited.items[place];
		if (request != NULL && request->deadline > now) {
			earliest = MIN(earliest, request->deadline);
		} else if (request != NULL) {
			messaging_complete(messaging, request->id, SLICE_NULL,
					   failure_error(&arena, request->failure));
			arena_reset(&arena);
		}
	}
	sweep_by(messaging, MAX(earliest, now + SWEEP_INTERVAL));
}

/* One scan now and then costs less than a timer for each request. */
static void
sweep(void *arg)
{
	struct messaging *messaging = arg;
	while (!messaging->is_closing) {
		if (clock_monotonic_ns() < messaging->next_sweep) {
			fiber_park_until(messaging->next_sweep);
			continue;
		}
		expire_requests(messaging);
		fiber_yield();
	}
}

/* Returns 0, or the errno for why it was not sent. */
static int
transmit(struct cluster *cluster, struct destination to, unsigned verb, struct slice payload,
	 struct outgoing *request)
{
	ASSERT(verb < VERB_COUNT && to.node < cluster->state->ring->member_count);
	if (unlikely(cluster->shard->stopping))
		return ECONNREFUSED;
	if (unlikely(payload.len > MESSAGE_MAX_BYTES))
		return EMSGSIZE;
	uint64_t now = clock_monotonic_ns();
	uint64_t left_ms =
		request->deadline > now ? (request->deadline - now) / MILLISECOND + 1 : 0;
	struct frame frame = {FRAME_REQUEST,
			      (uint8_t)verb,
			      to.shard_count,
			      request->id,
			      cluster->state->position,
			      (uint32_t)MIN(left_ms, UINT32_MAX),
			      payload,
			      request->trace != 0,
			      cluster->epoch};
	if (to.node == cluster->self)
		return loopback_send(cluster->messaging, to.shard, &frame, request->deadline)
			       ? 0
			       : ENOBUFS;
	struct link *link = channel_open(cluster->messaging, to, &request->channel);
	if (unlikely(link_backlog(link) > backlog_max_bytes()))
		return ENOBUFS;
	link_put(link, &frame);
	return 0;
}

void
messaging_request(struct cluster *cluster, struct destination to, unsigned verb,
		  struct slice payload, uint64_t deadline, struct outgoing *request)
{
	struct messaging *messaging = cluster->messaging;
	size_t place = messaging->awaited.count;
	if (likely(messaging->free_places.count > 0))
		place = messaging->free_places.items[--messaging->free_places.count];
	else
		vec_push(NULL, &messaging->awaited, NULL);
	ASSERT(place <= PLACE_MASK);
	messaging->awaited.items[place] = request;
	*request = (struct outgoing){request->on_reply,
				     ++messaging->requests_sent << PLACE_BITS | place, deadline,
				     .failure = ETIMEDOUT};
	if (unlikely(trace_current() != NULL))
		request->trace = trace_current()->id;
	/* Refused well before the places run out, since a refusal takes one for a moment too. */
	bool is_crowded = messaging->awaited.count - messaging->free_places.count > PLACE_MASK / 2;
	int failure = is_crowded ? ENOBUFS : transmit(cluster, to, verb, payload, request);
	if (unlikely(failure != 0))
		fail_soon(messaging, request, failure);
	sweep_by(messaging, deadline);
}

void
messaging_send(struct cluster *cluster, struct destination to, unsigned verb, struct slice payload,
	       uint64_t deadline)
{
	transmit(cluster, to, verb, payload, &(struct outgoing){.deadline = deadline});
}

struct call {
	struct outgoing request;
	struct arena *arena;
	struct slice reply;
	struct error *error;
	struct event done;
};

static void
finish_call(struct outgoing *request, struct slice reply, const struct error *error)
{
	struct call *call = container_of(request, struct call, request);
	call->reply = arena_copy(call->arena, reply);
	call->error = error_copy(call->arena, error);
	event_set(&call->done);
}

struct error *
messaging_call(struct cluster *cluster, struct arena *arena, struct destination to, unsigned verb,
	       struct slice payload, uint64_t deadline, struct slice *reply)
{
	struct call call = {{finish_call}, arena};
	messaging_request(cluster, to, verb, payload, deadline, &call.request);
	event_wait(&call.done);
	*reply = call.reply;
	return call.error;
}

struct messaging *
messaging_new(struct cluster *cluster)
{
	struct messaging *messaging = xcalloc(1, sizeof(*messaging));
	messaging->cluster = cluster;
	messaging->next_sweep = NO_DEADLINE;
	list_init(&messaging->inbound);
	messaging->sweeper =
		wait_group_spawn(&messaging->sweeping, FIBER_FOREGROUND, sweep, messaging);
	counters_add(core_counters(), "internode_requests_sent", COUNTER_TOTAL,
		     &messaging->requests_sent);
	counters_add(core_counters(), "internode_requests_shed", COUNTER_TOTAL,
		     &messaging->requests_shed);
	return messaging;
}

void
messaging_stop(struct messaging *messaging)
{
	for (size_t node = 0; node < messaging->channels.count; node++)
		channels_reset(messaging, (node_id)node, UINT64_MAX);
	inbound_stop(messaging);
}

void
messaging_free(struct messaging *messaging)
{
	messaging->is_closing = true;
	fiber_wake(messaging->sweeper);
	wait_group_wait(&messaging->sweeping);
	loopback_free(messaging);
	counters_remove(core_counters(), messaging, sizeof(*messaging));
	vec_for_each(of_node, &messaging->channels)
		vec_free(of_node);
	vec_free(&messaging->channels);
	vec_free(&messaging->awaited);
	vec_free(&messaging->free_places);
	free(messaging);
}
