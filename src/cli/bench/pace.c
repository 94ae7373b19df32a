/* pace.c: requests at a fixed rate, whatever the server does. */
#include <time.h>

#include "cli/bench/run_state.h"

/* A sleeping fiber wakes late, so the pacer passes the last of each wait in short naps. */
#define NAPPING_TIME (2 * MILLISECOND)
#define NAP_TIME (20 * MICROSECOND)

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
	while (full < count && run_has_more(run, now) && next_due_ns(run) <= now) {
		struct lane *lane = &run->lanes[(*next_lane)++ % count];
		full = lane->idle.count == 0 ? full + 1 : 0;
		if (full == 0) {
			lane_start_operation(lane, next_due_ns(run));
			wait_queue_wake_one(&lane->has_work);
		}
	}
	/* As a driver does, when its connections are full. */
	for (; run_is_overloading(run) && run_has_more(run, now) && next_due_ns(run) <= now;
	     run->started++)
		run->report->unsent += run_is_measuring(run, now);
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
void
run_pace(struct run *run)
{
	size_t next_lane = 0;
	while (run_has_more(run, clock_refresh())) {
		bool has_slots = start_due_operations(run, &next_lane);
		/* Sent one by one, the requests would cost more than the generator has. */
		if (run_is_overloading(run))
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
