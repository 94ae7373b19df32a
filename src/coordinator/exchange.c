#include "coordinator/exchange.h"

#include "runtime/trace.h"

struct exchange
exchange_begin(struct coordinator *coordinator, struct arena *arena,
	       const struct replica_plan *plan, uint64_t deadline)
{
	struct call *calls = arena_alloc(arena, plan->count * sizeof(*calls));
	for (size_t i = 0; i < plan->count; i++)
		calls[i].state = CALL_UNSENT;
	return (struct exchange){coordinator, arena, plan, deadline, fiber_self(), calls};
}

/* A reply that never came took at least this long, which is what steers reads away from it. */
static void
note_latency(const struct call *call, bool answered)
{
	if ((call->verb != REPLICA_READ && call->verb != REPLICA_DIGEST) ||
	    slice_is_null(call->exchange->plan->partition))
		return;
	struct coordinator *coordinator = call->exchange->coordinator;
	uint64_t *average = &coordinator_peer(coordinator, call->target->node)->read_latency_ns;
	uint64_t taken = clock_monotonic_ns() - call->sent_at;
	if (answered)
		latency_add(&coordinator->read_latency, taken);
	else
		taken = MAX(taken, *average) * 2;
	*average = MIN(*average - *average / 8 + taken / 8, 10 * SECOND);
}

void
exchange_end(struct exchange *exchange)
{
	for (size_t i = 0; exchange->unreported > 0 && i < exchange->plan->count; i++) {
		struct call *call = &exchange->calls[i];
		if (call->state == CALL_PENDING) {
			messaging_cancel(exchange->coordinator->cluster, &call->outgoing);
			note_latency(call, false);
		}
	}
}

static void
fail(struct call *call, const struct error *error)
{
	struct exchange *exchange = call->exchange;
	call->state = CALL_FAILED;
	faults_add(&exchange->faults, exchange->arena, exchange->coordinator->cluster,
		   call->target->node, error);
}

void
exchange_reject(struct call *call)
{
	fail(call, message_malformed(call->exchange->arena));
}

static void
on_reply(struct outgoing *outgoing, struct slice reply, const struct error *error)
{
	struct call *call = container_of(outgoing, struct call, outgoing);
	note_latency(call, error == NULL);
	if (unlikely(error != NULL)) {
		fail(call, error);
	} else {
		call->state = CALL_ANSWERED;
		call->reply = arena_copy(call->exchange->arena, reply);
	}
	fiber_wake(call->exchange->waiter);
}

void
exchange_send(struct exchange *exchange, size_t target, struct slice message)
{
	struct cluster *cluster = exchange->coordinator->cluster;
	struct call *call = &exchange->calls[target];
	ASSERT(call->state == CALL_UNSENT);
	*call = (struct call){.outgoing.on_reply = on_reply,
			      .exchange = exchange,
			      .target = &exchange->plan->targets[target],
			      .state = CALL_PENDING,
			      .verb = message.ptr[0],
			      .sent_at = clock_monotonic_ns()};
	exchange->unreported++;
	if (unlikely(plan_is_stale(exchange->plan, cluster))) {
		fail(call, error_stale_placement(exchange->arena));
		return;
	}
	TRACE("Sending a %s to %s", replica_verb_name(call->verb),
	      cluster_member_name(cluster, call->target->node).text);
	messaging_request(cluster,
			  plan_destination(cluster, call->target->node, exchange->plan->partition),
			  VERB_REPLICA, message, exchange->deadline, &call->outgoing);
}

static bool
is_unreported(const void *exchange, size_t target)
{
	const struct call *call = &((const struct exchange *)exchange)->calls[target];
	return call->state != CALL_UNSENT && !call->reported;
}

bool
exchange_may_complete(const struct exchange *exchange, const struct tally *tally)
{
	return tally_is_within_reach(tally, exchange->plan, is_unreported, exchange);
}

struct call *
exchange_next(struct exchange *exchange, uint64_t until)
{
	for (bool in_time = true; exchange->unreported > 0;) {
		for (size_t i = 0; i < exchange->plan->count; i++) {
			struct call *call = &exchange->calls[i];
			if (call->state >= CALL_ANSWERED && !call->reported) {
				call->reported = true;
				exchange->unreported--;
				TRACE("%s from %s",
				      call->state == CALL_ANSWERED ? "Answer" : "No answer",
				      cluster_member_name(exchange->coordinator->cluster,
							  call->target->node)
					      .text);
				return call;
			}
		}
		if (!in_time)
			break;
		if (until == NO_DEADLINE)
			fiber_park();
		else
			in_time = fiber_park_until(until);
	}
	return NULL;
}
