#include "coordinator/delivery.h"

#include "replica/relay.h"
#include "runtime/trace.h"

enum {
	SPARE_DELIVERIES_MAX = 1024,
	DELIVERY_OVERHEAD_BYTES = 4096, /* An arena's first chunk. */
};

#define DELIVERY_BYTES_LEAST_LIMIT (32 * MIB)

/** The sender's side. */
struct watcher {
	struct arena *arena;
	struct fiber *fiber;
	const struct replica_plan *plan;
	struct delivery *delivery; /* NULL once it has finished. */
	struct tally tally;
	struct faults faults;
	bool doomed;
};

static size_t
weight_of(struct slice message)
{
	return message.len + DELIVERY_OVERHEAD_BYTES;
}

void
delivery_finish(struct delivery *delivery, bool hinted)
{
	struct coordinator *coordinator = delivery->coordinator;
	struct watcher *watcher = delivery->watcher;
	if (watcher != NULL) {
		if (hinted && watcher->plan->consistency == CONSISTENCY_ANY)
			watcher->tally.missing = 0;
		watcher->delivery = NULL;
		fiber_wake(watcher->fiber);
	}
	work_end(&delivery->work);
	coordinator->delivery_bytes -= weight_of(delivery->message);
	if (coordinator->spare_deliveries.count < SPARE_DELIVERIES_MAX) {
		arena_reset(&delivery->arena);
		vec_push(NULL, &coordinator->spare_deliveries, delivery);
	} else {
		arena_free(&delivery->arena);
		free(delivery);
	}
	wait_group_done(&coordinator->deliveries);
}

static struct slice
ticket_key(const uint64_t *ticket)
{
	return slice_of(ticket, sizeof(*ticket));
}

/* Drop one of the holds on @delivery: an unfinished leg's, or that of code walking its legs. */
static void
let_go(struct delivery *delivery)
{
	if (--delivery->unfinished > 0)
		return;
	struct coordinator *coordinator = delivery->coordinator;
	list_remove(&delivery->straggler_link);
	if (delivery->ticket != 0) {
		hash_map_remove(&coordinator->relayed_by_ticket, ticket_key(&delivery->ticket));
		list_remove(&delivery->link);
	}
	for (size_t i = 0; i < delivery->leg_count; i++) {
		if (delivery->legs[i].state == LEG_MISSED) {
			list_push_back(&coordinator->unhinted, &delivery->link);
			wait_queue_wake_one(&coordinator->hint_writer);
			return;
		}
	}
	delivery_finish(delivery, false);
}

static bool
is_awaited(const void *delivery, size_t leg)
{
	return ((const struct delivery *)delivery)->legs[leg].state < LEG_DONE;
}

static bool
can_still_succeed(const struct delivery *delivery)
{
	const struct watcher *watcher = delivery->watcher;
	return watcher->plan->consistency == CONSISTENCY_ANY ||
	       tally_is_within_reach(&watcher->tally, watcher->plan, is_awaited, delivery);
}

static void
finish_leg(struct leg *leg, const struct error *error)
{
	struct delivery *delivery = leg->delivery;
	struct watcher *watcher = delivery->watcher;
	/* What a replica refuses as invalid it would refuse as a hint too. */
	leg->state = error == NULL || error->code == ERROR_INVALID ? LEG_DONE : LEG_MISSED;
	if (watcher != NULL) {
		if (likely(error == NULL)) {
			tally_add(&watcher->tally, &leg->target);
		} else {
			faults_add(&watcher->faults, watcher->arena, delivery->coordinator->cluster,
				   leg->target.node, error);
			watcher->doomed |= !can_still_succeed(delivery);
		}
		if (watcher->tally.missing == 0 || watcher->doomed)
			fiber_wake(watcher->fiber);
	}
	let_go(delivery);
}

static void on_reply(struct outgoing *outgoing, struct slice reply, const struct error *error);

static void
send_leg(struct leg *leg, unsigned verb, struct slice payload)
{
	struct delivery *delivery = leg->delivery;
	struct cluster *cluster = delivery->coordinator->cluster;
	leg->state = LEG_SENT;
	leg->outgoing.on_reply = on_reply;
	TRACE("Sending a %s to %s%s", replica_verb_name(delivery->message.ptr[0]),
	      cluster_member_name(cluster, leg->target.node).text,
	      verb == VERB_RELAY ? ", to pass on within its data centre" : "");
	messaging_request(cluster, destination_of(cluster, leg->target.node, delivery->token), verb,
			  payload, delivery->deadline, &leg->outgoing);
}

static bool
share_datacenter(const struct leg *a, const struct leg *b)
{
	const struct cluster *cluster = a->delivery->coordinator->cluster;
	return cluster_member(cluster, a->target.node)->datacenter_index ==
	       cluster_member(cluster, b->target.node)->datacenter_index;
}

static void
bypass_relay(const struct leg *relay)
{
	struct delivery *delivery = relay->delivery;
	static const struct error stale = {ERROR_SERVER, "the ring has changed", ESTALE};
	/* A message sent now would claim a later placement than its plan has. */
	bool is_stale = delivery->placement_position !=
			delivery->coordinator->cluster->state->placement_position;
	for (size_t i = 0; i < delivery->leg_count; i++) {
		struct leg *leg = &delivery->legs[i];
		if (leg->state != LEG_RELAYED || !share_datacenter(leg, relay))
			continue;
		if (is_stale) {
			finish_leg(leg, &stale);
		} else {
			RARE_PATH("write: relay bypassed");
			send_leg(leg, VERB_REPLICA, delivery->message);
		}
	}
}

static void
on_reply(struct outgoing *outgoing, __attribute__((unused)) struct slice reply,
	 const struct error *error)
{
	struct leg *leg = container_of(outgoing, struct leg, outgoing);
	if (unlikely(error != NULL) && leg->is_relay && error->os_error != ETIMEDOUT)
		bypass_relay(leg);
	finish_leg(leg, error);
}

static struct error *
on_relay_answer(void *context, struct arena *arena, const struct message *message,
		__attribute__((unused)) struct buffer *reply)
{
	struct coordinator *coordinator = context;
	struct reader in = reader_of(message->payload);
	uint64_t ticket = reader_le64(&in);
	bool durable = reader_u8(&in) == 1;
	if (!reader_finished(&in))
		return message_malformed(arena);
	struct delivery *delivery =
		hash_map_get(&coordinator->relayed_by_ticket, ticket_key(&ticket));
	for (size_t i = 0; delivery != NULL && i < delivery->leg_count; i++) {
		struct leg *leg = &delivery->legs[i];
		if (leg->state == LEG_RELAYED && leg->target.node == message->sender) {
			finish_leg(leg,
				   durable ? NULL
					   : error_new(arena, ERROR_SERVER,
						       "the write failed; see that node's log"));
			break;
		}
	}
	return NULL;
}

static void
give_up(struct delivery *delivery)
{
	static const struct error timeout = {ERROR_SERVER, "no answer", ETIMEDOUT};
	delivery->unfinished++;
	for (size_t i = 0; i < delivery->leg_count; i++) {
		struct leg *leg = &delivery->legs[i];
		if (leg->state == LEG_SENT)
			messaging_cancel(delivery->coordinator->cluster, &leg->outgoing);
		if (leg->state < LEG_DONE)
			finish_leg(leg, &timeout);
	}
	let_go(delivery);
}

void
deliveries_expire(struct coordinator *coordinator)
{
	list_for_each_safe(link, &coordinator->relayed) {
		struct delivery *delivery = container_of(link, struct delivery, link);
		if (delivery->deadline <= clock_monotonic_ns())
			give_up(delivery);
	}
}

/*
 * A replica that has gone silent would have every write kept until its timeout. So past half the
 * limit each new write turns the oldest stragglers into hints.
 */
static bool
make_room(struct coordinator *coordinator, struct slice message)
{
	size_t limit = MAX(coordinator->replica->memory_bytes / 8, DELIVERY_BYTES_LEAST_LIMIT);
	if (likely(coordinator->delivery_bytes <= limit / 2))
		return true;
	for (size_t freed = 0;
	     freed < weight_of(message) && !list_is_empty(&coordinator->stragglers);) {
		RARE_PATH("write: straggler hinted early");
		struct delivery *oldest =
			container_of(coordinator->stragglers.next, struct delivery, straggler_link);
		freed += weight_of(oldest->message);
		give_up(oldest);
	}
	return coordinator->delivery_bytes <= limit;
}

/* Send to @first and to the legs after it in its data centre, which no message has reached yet. */
static void
send_to_datacenter(struct leg *first)
{
	struct delivery *delivery = first->delivery;
	struct coordinator *coordinator = delivery->coordinator;
	VEC(node_id) others = {0};
	for (struct leg *leg = first + 1; leg < delivery->legs + delivery->leg_count; leg++) {
		if (leg->state == LEG_SENT && share_datacenter(leg, first)) {
			leg->state = LEG_RELAYED;
			vec_push(&delivery->arena, &others, leg->target.node);
		}
	}
	if (others.count == 0) {
		send_leg(first, VERB_REPLICA, delivery->message);
		return;
	}
	if (delivery->ticket == 0) {
		delivery->ticket = ++coordinator->next_ticket;
		hash_map_put(&coordinator->relayed_by_ticket, ticket_key(&delivery->ticket),
			     delivery);
		list_push_back(&coordinator->relayed, &delivery->link);
	}
	struct buffer payload = buffer_in(delivery->watcher->arena);
	relay_write(&payload,
		    &(struct relay){delivery->ticket, coordinator->cluster->self,
				    (uint16_t)core_index(), delivery->token, others.items,
				    others.count, delivery->message, coordinator->cluster->epoch});
	first->is_relay = true;
	send_leg(first, VERB_RELAY, buffer_slice(&payload));
}

static struct delivery *
delivery_new(struct coordinator *coordinator, const struct write_order *order,
	     struct watcher *watcher, uint64_t deadline)
{
	struct delivery *delivery =
		coordinator->spare_deliveries.count > 0
			? coordinator->spare_deliveries.items[--coordinator->spare_deliveries.count]
			: xcalloc(1, sizeof(*delivery));
	struct arena *arena = &delivery->arena;
	delivery->coordinator = coordinator;
	delivery->leg_count = watcher->plan->count;
	delivery->legs = arena_array(arena, struct leg, delivery->leg_count);
	delivery->token = arena_copy(
		arena, partition_token(coordinator->cluster->partitioner, order->partition));
	delivery->message = arena_copy(arena, order->message);
	delivery->unfinished = 1;
	delivery->deadline = deadline;
	delivery->placement_position = coordinator->cluster->state->placement_position;
	delivery->ticket = 0;
	list_init(&delivery->straggler_link);
	work_begin(coordinator->replica, &delivery->work);
	delivery->watcher = watcher;
	watcher->delivery = delivery;
	coordinator->delivery_bytes += weight_of(order->message);
	wait_group_add(&coordinator->deliveries);
	return delivery;
}

static void
start(struct delivery *delivery, const struct write_order *order)
{
	struct watcher *watcher = delivery->watcher;
	for (size_t i = 0; i < delivery->leg_count; i++) {
		struct leg *leg = &delivery->legs[i];
		leg->delivery = delivery;
		leg->target = watcher->plan->targets[i];
		if (order->has_it != NULL && *order->has_it == leg->target.node) {
			leg->state = LEG_DONE;
			tally_add(&watcher->tally, &leg->target);
		} else if (!leg->target.alive) {
			TRACE("Replica %s is down",
			      cluster_member_name(delivery->coordinator->cluster, leg->target.node)
				      .text);
			leg->state = LEG_MISSED;
		} else {
			delivery->unfinished++;
		}
	}
	for (size_t i = 0; i < delivery->leg_count; i++) {
		struct leg *leg = &delivery->legs[i];
		if (leg->state != LEG_SENT)
			continue;
		if (node_distance(delivery->coordinator->cluster, leg->target.node) > 1)
			send_to_datacenter(leg);
		else
			send_leg(leg, VERB_REPLICA, delivery->message);
	}
	let_go(delivery);
}

static struct error *
attempt(struct coordinator *coordinator, struct arena *arena, const struct write_order *order,
	uint64_t deadline, bool is_first)
{
	struct replica_plan plan;
	TRY(plan_partition(coordinator, arena, PLAN_WRITE, order->table, order->partition,
			   order->consistency, &plan));
	/* Unavailable says that nothing was written, and an earlier attempt may have been. */
	if (is_first && !order->even_if_unavailable)
		TRY(plan_check(&plan, arena));
	struct watcher watcher = {arena, fiber_self(), &plan, .tally = tally_begin(arena, &plan)};
	if (unlikely(!make_room(coordinator, order->message))) {
		RARE_PATH("write: too many unanswered");
		watcher.faults.overload = error_new(
			arena, ERROR_OVERLOADED, "Too many writes are waiting for slow replicas");
	} else {
		start(delivery_new(coordinator, order, &watcher, deadline), order);
	}

	while (watcher.tally.missing > 0 && !watcher.doomed && watcher.delivery != NULL)
		fiber_park();
	if (watcher.delivery != NULL) {
		watcher.delivery->watcher = NULL;
		if (watcher.delivery->unfinished > 0)
			list_push_back(&coordinator->stragglers, &watcher.delivery->straggler_link);
	}
	TRACE("%u replicas have acknowledged; %s needs %u", watcher.tally.received,
	      consistency_name(order->consistency), plan.required);
	if (likely(watcher.tally.missing == 0))
		return NULL;
	return faults_error(&watcher.faults, arena, &plan, watcher.tally.received,
			    order->write_type);
}

struct error *
delivery_send(struct coordinator *coordinator, struct arena *arena, const struct write_order *order)
{
	const struct coordinator_config *config = &coordinator->config;
	uint64_t deadline =
		deadline_after_ms(order->is_counter ? config->counter_write_request_timeout_ms
						    : config->write_request_timeout_ms);
	SCOPED(work_end) struct work work;
	work_begin(coordinator->replica, &work);
	struct error *error = attempt(coordinator, arena, order, deadline, true);
	while (faults_allow_replan(coordinator, arena, error, deadline))
		error = attempt(coordinator, arena, order, deadline, false);
	return error;
}

void
deliveries_init(struct coordinator *coordinator)
{
	list_init(&coordinator->stragglers);
	list_init(&coordinator->relayed);
	list_init(&coordinator->unhinted);
	/* An answer meant for an earlier run must match no ticket. */
	coordinator->next_ticket = random_u64() >> 1;
	messaging_register(coordinator->cluster, VERB_RELAY_ANSWER, 0, on_relay_answer,
			   coordinator);
}

void
deliveries_destroy(struct coordinator *coordinator)
{
	vec_for_each(spare, &coordinator->spare_deliveries) {
		arena_free(&(*spare)->arena);
		free(*spare);
	}
	vec_free(&coordinator->spare_deliveries);
	hash_map_free(&coordinator->relayed_by_ticket);
}
