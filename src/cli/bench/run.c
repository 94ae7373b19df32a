#include "cli/bench/run.h"

#include <inttypes.h>
#include <time.h>

#include "cli/bench/session.h"
#include "runtime/runtime.h"

/* A sleeping fiber wakes late, so the pacer passes the last of each wait in short naps. */
#define NAPPING_TIME (2 * MILLISECOND)
#define NAP_TIME (20 * MICROSECOND)

enum {
	PAGE_ROWS = 5000,
	ATTEMPTS_MAX = 20,
	OPENERS = 64, /* Connections that are made side by side. */
};

/** Its index in the lane is its stream. */
struct slot {
	struct operation operation;
	uint64_t start_ns;
	unsigned attempts;
	bool in_flight;
};

/** One connection. */
struct lane {
	struct run *run;
	struct session session;
	struct slot *slots;
	VEC(struct slot *) idle;
	struct wait_queue has_work;
};

struct run {
	const struct bench_options *options;
	const struct workload *workload;
	struct workload_state state;
	struct run_report *report;
	struct lane *lanes;
	size_t depth;
	size_t lanes_opened;
	struct error *open_error;

	uint64_t started; /* Operations. */
	uint64_t limit;
	uint64_t start_ns;
	uint64_t measure_ns;
	uint64_t end_ns;
	bool pacing;
	bool aborted;
	struct wait_queue slot_freed;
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

static bool
has_more(const struct run *run, uint64_t now)
{
	return run->started < run->limit && now < run->end_ns && !run->aborted;
}

static void
start_operation(struct lane *lane, uint64_t start_ns)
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

static bool
is_overloading(const struct run *run)
{
	return run->options->deadline_ns > 0 && run->state.pass_length == 0;
}

static bool
is_measured(const struct run *run, uint64_t now)
{
	return now >= run->measure_ns && now < run->end_ns;
}

/* A pass must be complete to be of use, so it tries again. Returns whether it did. */
static bool
handle_error(struct lane *lane, struct slot *slot, const struct error *error)
{
	struct run *run = lane->run;
	slot->operation.follows_error = true;
	if (error->code == ERROR_OVERLOADED && is_overloading(run)) {
		run->report->overloaded += is_measured(run, clock_monotonic_ns());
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
	if (is_overloading(run) && now - slot->start_ns > run->options->deadline_ns) {
		report->late += is_measured(run, now);
	} else if (is_measured(run, now)) {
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
	else if (has_more(run, now))
		start_operation(lane, now);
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

static void
drive_lane(void *arg)
{
	struct lane *lane = arg;
	struct run *run = lane->run;
	SCOPED(arena_free) struct arena arena = {0};
	while (run->options->rate == 0 && lane->idle.count > 0 && has_more(run, clock_refresh()))
		start_operation(lane, clock_monotonic_ns());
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

static uint64_t
next_due_ns(const struct run *run)
{
	return run->start_ns +
	       (uint64_t)((unsigned __int128)run->started * SECOND / run->options->rate);
}

/* Deal the requests that are due to the lanes in turn. False if they are all full. */
static bool
start_due_operations(struct run *run, size_t *next_lane)
{
	size_t count = run->options->connections;
	size_t full = 0;
	uint64_t now = clock_refresh();
	while (full < count && has_more(run, now) && next_due_ns(run) <= now) {
		struct lane *lane = &run->lanes[(*next_lane)++ % count];
		full = lane->idle.count == 0 ? full + 1 : 0;
		if (full == 0) {
			start_operation(lane, next_due_ns(run));
			wait_queue_wake_one(&lane->has_work);
		}
	}
	/* As a driver does, when its connections are full. */
	for (; is_overloading(run) && has_more(run, now) && next_due_ns(run) <= now; run->started++)
		run->report->unsent += is_measured(run, now);
	for (size_t i = 0; i < count; i++)
		client_flush(run->lanes[i].session.client);
	return full < count;
}

/* Spinning would keep this core from the kernel's workers, which finish a local server's writes. */
static void
nap(void)
{
	nanosleep(&(struct timespec){.tv_nsec = NAP_TIME}, NULL);
	fiber_yield();
}

/* A request that must wait for a slot keeps its due time, so a stall shows in every latency. */
static void
pace(struct run *run)
{
	size_t next_lane = 0;
	while (has_more(run, clock_refresh())) {
		bool has_slots = start_due_operations(run, &next_lane);
		/* Sent one by one, the requests would cost more than the generator has. */
		if (is_overloading(run))
			fiber_sleep(MILLISECOND);
		else if (!has_slots)
			wait_queue_wait(&run->slot_freed);
		else if (next_due_ns(run) > clock_monotonic_ns() + NAPPING_TIME)
			fiber_sleep_until(next_due_ns(run) - NAPPING_TIME);
		else
			nap();
	}
	run->pacing = false;
	for (size_t i = 0; i < run->options->connections; i++)
		wait_queue_wake_one(&run->lanes[i].has_work);
}

static void
drive(struct run *run)
{
	const struct bench_options *options = run->options;
	struct run_report *report = run->report;
	run->limit = run->state.pass_length > 0 ? run->state.pass_length : options->requests;
	run->start_ns = run->measure_ns = clock_refresh();
	run->end_ns = NO_DEADLINE;
	if (run->limit == 0) {
		run->limit = UINT64_MAX;
		run->measure_ns += options->warm_up_ns;
		run->end_ns = run->measure_ns + options->duration_ns;
	}
	report->completed_prefix = UINT64_MAX;
	run->pacing = options->rate > 0;

	struct wait_group lanes = {0};
	for (size_t i = 0; i < options->connections; i++)
		wait_group_spawn(&lanes, FIBER_FOREGROUND, drive_lane, &run->lanes[i]);
	if (run->pacing)
		pace(run);
	wait_group_wait(&lanes);

	uint64_t now = clock_refresh();
	report->elapsed_ns = now > run->measure_ns ? MIN(now, run->end_ns) - run->measure_ns : 0;
	report->completed_prefix = MIN(report->completed_prefix, run->started);
	report->recall =
		run->state.sought ? (double)run->state.found / (double)run->state.sought : -1;
	if (run->workload->check_pass != NULL && report->errors == 0 && report->wrong == 0) {
		report->first_wrong = run->workload->check_pass(&run->state);
		report->wrong = report->first_wrong != NULL;
	}
}

static void
open_sessions(void *arg)
{
	struct run *run = arg;
	const struct bench_options *options = run->options;
	while (run->lanes_opened < options->connections && run->open_error == NULL) {
		size_t i = run->lanes_opened++;
		struct error *error = session_open(run->state.arena, options, run->workload,
						   options->hosts.items[i % options->hosts.count],
						   &run->lanes[i].session);
		run->open_error = run->open_error ?: error;
	}
}

static struct error *
open_lanes(struct run *run, struct arena *arena)
{
	const struct bench_options *options = run->options;
	for (size_t i = 0; i < options->connections; i++) {
		struct lane *lane = &run->lanes[i];
		lane->run = run;
		lane->slots = arena_array(arena, struct slot, run->depth);
		for (size_t slot = 0; slot < run->depth; slot++) {
			lane->slots[slot].operation.paging_state = buffer_in(arena);
			vec_push(arena, &lane->idle, &lane->slots[slot]);
		}
	}
	struct wait_group openers = {0};
	for (size_t i = 0; i < MIN(options->connections, OPENERS); i++)
		wait_group_spawn(&openers, FIBER_FOREGROUND, open_sessions, run);
	wait_group_wait(&openers);
	return run->open_error;
}

struct error *
run_workload(struct arena *arena, const struct bench_options *options,
	     const struct workload *workload, struct run_report *report)
{
	TRY(session_create_schema(arena, options, workload));
	struct run run = {
		.options = options,
		.workload = workload,
		.state = {.options = options,
			  .arena = arena,
			  .prng = {options->seed ? options->seed : random_u64()},
			  .value = arena_alloc(arena, options->value_bytes)},
		.report = report,
		.lanes = arena_array(arena, struct lane, options->connections),
		.depth = workload->one_at_a_time ? 1 : options->depth,
	};
	if (workload->read_input != NULL)
		TRY(workload->read_input(&run.state));
	if (workload->begin != NULL)
		workload->begin(&run.state);
	struct error *error = open_lanes(&run, arena);
	if (error == NULL)
		drive(&run);
	for (size_t i = 0; i < options->connections; i++)
		client_close(&run.lanes[i].session.client);
	return error;
}
