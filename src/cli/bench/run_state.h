/* run_state.h: a run under way, as run.c, lane.c and pace.c share it. */
#pragma once
#include "cli/bench/report.h"
#include "cli/bench/session.h"
#include "runtime/runtime.h"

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

static inline bool
run_has_more(const struct run *run, uint64_t now)
{
	return run->started < run->limit && now < run->end_ns && !run->aborted;
}

static inline bool
run_is_overloading(const struct run *run)
{
	return run->options->deadline_ns > 0 && run->state.pass_length == 0;
}

static inline bool
run_is_measuring(const struct run *run, uint64_t now)
{
	return now >= run->measure_ns && now < run->end_ns;
}

/** Queue the next operation in an idle slot. Its latency counts from @start_ns. */
void lane_start_operation(struct lane *lane, uint64_t start_ns);
/** A fiber, given a lane: checks its replies until the run ends. In a closed loop it also sends. */
void lane_drive(void *arg);
/** Start each operation when it is due at --rate, until the run ends. Yields. */
void run_pace(struct run *run);
