/* lane.c: the requests and replies of one connection. */
#include <inttypes.h>

#include "cli/bench/run_state.h"

enum {
	PAGE_ROWS = 5000,
	ATTEMPTS_MAX = 20,
};

static void
send_request(struct lane *lane, struct slot *slot)
{
	struct run *run = lane->run;
	struct operation *operation = &slot->operation;
	struct bound_values values;
	values.count = 0;
	values.timestamp = 0;
	if (run->workload->bind != NULL)
		run->workload->bind(&run->state, operation, &values);
	struct client_request request = {
		.statement = &lane->session.statements[operation->statement],
		.consistency = run->options->consistency,
		.values = values.values,
		.value_count = values.count,
		.skip_metadata = true,
		.page_size = PAGE_ROWS,
		.timestamp = values.timestamp,
	};
	if (operation->paging_state.len > 0)
		request.paging_state = buffer_slice(&operation->paging_state);
	client_put(lane->session.client, (int16_t)(slot - lane->slots), &request);
}

void
lane_start_operation(struct lane *lane, uint64_t start_ns)
{
	struct slot *slot = lane->idle.items[--lane->idle.count];
	slot->operation.number = lane->run->started++;
	slot->operation.paging_state.len = 0;
	slot->start_ns = start_ns;
	slot->attempts = 1;
	slot->in_flight = true;
	send_request(lane, slot);
}

static void
note_error(struct run *run, const struct error *error)
{
	if (run->report->errors++ == 0)
		run->report->first_error = arena_strdup(run->state.arena, error->message);
}

static void
note_incomplete(struct run *run, const struct operation *operation)
{
	run->report->completed_prefix = MIN(run->report->completed_prefix, operation->number);
}

/* A pass must be complete to be of use, so it tries again. Returns whether it did. */
static bool
handle_error(struct lane *lane, struct slot *slot, const struct error *error)
{
	struct run *run = lane->run;
	slot->operation.follows_error = true;
	if (error->code == ERROR_OVERLOADED && run_is_overloading(run)) {
		run->report->overloaded += run_is_measuring(run, clock_monotonic_ns());
		note_incomplete(run, &slot->operation);
		return false;
	}
	bool passing = error->code == ERROR_OVERLOADED || error->code == ERROR_WRITE_TIMEOUT ||
		       error->code == ERROR_READ_TIMEOUT;
	if (passing && run->state.pass_length > 0 && slot->attempts++ < ATTEMPTS_MAX) {
		run->report->retries++;
		send_request(lane, slot);
		return true;
	}
	note_error(run, error);
	note_incomplete(run, &slot->operation);
	return false;
}

/* Returns whether the operation goes on to another page. */
static bool
handle_result(struct lane *lane, struct slot *slot, const struct reply *reply, uint64_t now)
{
	struct run *run = lane->run;
	struct run_report *report = run->report;
	struct operation *operation = &slot->operation;
	run->state.rows = 0;
	const char *fault = run->workload->check(&run->state, operation, reply);
	operation->follows_error = false;
	if (unlikely(fault != NULL)) {
		if (report->wrong++ == 0)
			report->first_wrong = arena_printf(run->state.arena, "key %" PRId64 ": %s",
							   (int64_t)operation->key, fault);
		note_incomplete(run, operation);
		return false;
	}
	if (now >= run->measure_ns)
		histogram_add(&report->latency_ns, now - slot->start_ns);
	if (run_is_overloading(run) && now - slot->start_ns > run->options->deadline_ns) {
		report->late += run_is_measuring(run, now);
	} else if (run_is_measuring(run, now)) {
		report->requests++;
		report->rows += run->state.rows;
	}
	if (likely(slice_is_null(reply->paging_state)))
		return false;
	buffer_set(&operation->paging_state, reply->paging_state);
	slot->start_ns = now;
	slot->attempts = 1;
	send_request(lane, slot);
	return true;
}

static struct error *
take_reply(struct lane *lane, struct arena *arena)
{
	struct run *run = lane->run;
	struct reply reply;
	TRY(client_receive(lane->session.client, arena, &reply));
	if (unlikely((size_t)reply.stream >= run->depth || !lane->slots[reply.stream].in_flight))
		return reply.error ? reply.error
				   : error_new(arena, ERROR_PROTOCOL,
					       "an answer came on stream %d, which has no request",
					       reply.stream);
	struct slot *slot = &lane->slots[reply.stream];
	uint64_t now = clock_monotonic_ns(); /* Reading from the socket has refreshed it. */
	if (reply.error ? handle_error(lane, slot, reply.error)
			: handle_result(lane, slot, &reply, now))
		return NULL;
	slot->in_flight = false;
	lane->idle.items[lane->idle.count++] = slot;
	if (run->options->rate > 0)
		wait_queue_wake_one(&run->slot_freed);
	else if (run_has_more(run, now))
		lane_start_operation(lane, now);
	return NULL;
}

static void
abort_run(struct run *run, const struct error *error)
{
	if (run->aborted)
		return;
	run->aborted = true;
	note_error(run, error);
	for (size_t i = 0; i < run->options->connections; i++)
		client_shutdown(run->lanes[i].session.client);
	wait_queue_wake_all(&run->slot_freed);
}

void
lane_drive(void *arg)
{
	struct lane *lane = arg;
	struct run *run = lane->run;
	SCOPED(arena_free) struct arena arena = {0};
	while (run->options->rate == 0 && lane->idle.count > 0 &&
	       run_has_more(run, clock_refresh()))
		lane_start_operation(lane, clock_monotonic_ns());
	while (!run->aborted && (lane->idle.count < run->depth || run->pacing)) {
		if (lane->idle.count == run->depth) {
			wait_queue_wait(&lane->has_work);
			continue;
		}
		struct error *error = take_reply(lane, &arena);
		if (unlikely(error != NULL))
			abort_run(run, error);
		if (arena.bytes_held > 0)
			arena_reset(&arena);
		fiber_maybe_yield();
	}
	for (size_t i = 0; i < run->depth; i++)
		if (lane->slots[i].in_flight)
			note_incomplete(run, &lane->slots[i].operation);
}
