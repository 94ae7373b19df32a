#include "cli/bench/run.h"

#include "cli/bench/run_state.h"

enum {
	OPENERS = 64 /* Connections that are made side by side. */
};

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
		wait_group_spawn(&lanes, FIBER_FOREGROUND, lane_drive, &run->lanes[i]);
	if (run->pacing)
		run_pace(run);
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
