/*
 * sim.c: time, and the choice of which core runs next. There is no event queue: whatever
 * takes time, a disk write or a packet, is a fiber that sleeps on its core's timers.
 */
#include <inttypes.h>
#include <stdio.h>

#include "runtime/sim/world.h"

#define YEAR (SECOND * 86400 * 365)

uint64_t
sim_latency(struct sim *sim, uint64_t typical_ns)
{
	uint64_t spread = prng_one_in(&sim->prng, 50) ? 30 * typical_ns : 3 * typical_ns / 2;
	return typical_ns / 2 + prng_below(&sim->prng, spread);
}

struct sim *
sim_new(uint64_t seed)
{
	/* A test that failed inside a fiber jumped out of it and left this set. */
	running_core = NULL;
	struct sim *sim = xcalloc(1, sizeof(*sim));
	sim->seed = seed;
	sim->prng.state = seed;
	sim->test_prng.state = prng_next(&sim->prng);
	sim->log_level = LOG_LEVEL_ERROR + 1;
	return sim;
}

void
sim_free(struct sim *sim)
{
	/* A host's sockets point at its peers, so none is freed before all have ended. */
	vec_for_each(host, &sim->hosts)
		sim_host_destroy(*host);
	vec_for_each(host, &sim->hosts)
		free(*host);
	vec_free(&sim->hosts);
	vec_free(&sim->tallies);
	free(sim);
}

struct prng *
sim_prng(struct sim *sim)
{
	return &sim->test_prng;
}

uint64_t
sim_now(const struct sim *sim)
{
	return sim->now;
}

uint64_t
sim_digest(const struct sim *sim)
{
	return sim->digest;
}

void
sim_show_log(struct sim *sim, enum log_level level)
{
	sim->log_level = level;
}

void
sim_spawn(struct sim_host *host, fiber_fn *fn, void *arg)
{
	fiber_spawn_on(host->cores[0], FIBER_FOREGROUND, fn, arg);
}

/** When @core next runs, or NO_DEADLINE. */
static uint64_t
next_turn(struct sim *sim, struct sim_core *core)
{
	struct sim_host *host = core->host;
	uint64_t timer = core->core.timers.next_check;
	if (core->runs_at == NO_DEADLINE && core_has_work(&core->core))
		core->runs_at = sim->now + sim_latency(sim, 10 * MICROSECOND);
	if (timer != NO_DEADLINE)
		timer -= MIN(timer, host->boot_offset_ns);
	/* Time always moves, so that a fiber that polls an expired deadline lets others run. */
	timer = MAX(timer, core->last_ran_at + MICROSECOND);
	return MAX(MIN(core->runs_at, timer), host->paused_until);
}

/** Run the core whose turn is next. False if no turn comes by @limit. */
static bool
step(struct sim *sim, uint64_t limit)
{
	ASSERT(running_core == NULL);
	struct sim_core *chosen = NULL;
	uint64_t earliest = NO_DEADLINE;
	vec_for_each(host, &sim->hosts) {
		for (unsigned index = 0; index < (*host)->core_count; index++) {
			struct sim_core *core = sim_core_of((*host)->cores[index]);
			uint64_t turn = next_turn(sim, core);
			if (turn < earliest) {
				earliest = turn;
				chosen = core;
			}
		}
	}
	if (chosen == NULL || earliest > limit)
		return false;

	sim->now = MAX(sim->now, earliest);
	struct prng mixer = {sim->digest ^ sim->now ^ sim->prng.state ^ chosen->core.prng.state};
	sim->digest = prng_next(&mixer);
	chosen->runs_at = NO_DEADLINE;
	chosen->last_ran_at = sim->now;
	running_core = &chosen->core.view;
	core_step(&chosen->core);
	running_core = NULL;
	if (chosen->host->power_is_failing && chosen->host->disk.cut_spares_kernel)
		sim_crash(chosen->host);
	else if (chosen->host->power_is_failing)
		sim_power_cut(chosen->host);
	return true;
}

bool
sim_run_until(struct sim *sim, const bool *done, uint64_t duration_ns)
{
	uint64_t limit = sim->now + MIN(duration_ns, 200 * YEAR);
	while (!*done) {
		if (!step(sim, limit)) {
			sim->now = limit;
			return false;
		}
	}
	return true;
}

void
sim_run_for(struct sim *sim, uint64_t duration_ns)
{
	bool never = false;
	sim_run_until(sim, &never, duration_ns);
}

struct call {
	fiber_fn *fn;
	void *arg;
	bool done;
};

static void
run_call(void *arg)
{
	struct call *call = arg;
	call->fn(call->arg);
	call->done = true;
}

bool
sim_call(struct sim_host *host, fiber_fn *fn, void *arg)
{
	struct sim *sim = host->sim;
	struct call call = {fn, arg, false};
	uint64_t crash_count = host->crash_count;
	uint64_t limit = sim->now + 100 * YEAR;
	sim_spawn(host, run_call, &call);
	while (!call.done && host->crash_count == crash_count) {
		if (!step(sim, limit)) {
			(void)fprintf(stderr, "seed %" PRIu64 " is stuck\n", sim->seed);
			panic(__FILE__, __LINE__, "a fiber waits for something that cannot happen");
		}
	}
	return call.done;
}

void
sim_tally(struct sim *sim, const char *name)
{
	vec_for_each(tally, &sim->tallies) {
		if (strcmp(tally->name, name) == 0) {
			tally->count++;
			return;
		}
	}
	vec_push(NULL, &sim->tallies, (struct sim_tally){name, 1});
}

uint64_t
sim_count(const struct sim *sim, const char *name)
{
	vec_for_each(tally, &sim->tallies) {
		if (strcmp(tally->name, name) == 0)
			return tally->count;
	}
	return 0;
}

const struct sim_tally *
sim_tallies(const struct sim *sim, size_t *count)
{
	*count = sim->tallies.count;
	return sim->tallies.items;
}
