#include "support/simulate.h"

#include <sanitizer/lsan_interface.h>

static bool memory_was_abandoned;

/* LeakSanitizer asks this at exit. */
int
__lsan_is_turned_off(void)
{
	return memory_was_abandoned;
}

struct sim *
simulation_begin(uint64_t seed)
{
	struct sim *sim = sim_new(seed);
	if (getenv("MANTO_TEST_LOG") != NULL)
		sim_show_log(sim, LOG_LEVEL_DEBUG);
	return sim;
}

void
simulation_end(struct sim *sim)
{
	memory_was_abandoned |= sim_dropped_fibers(sim) || sim_has_fibers(sim);
	sim_free(sim);
}

void
simulate(uint64_t seed, unsigned cores, fiber_fn *fn, void *arg)
{
	struct sim *sim = simulation_begin(seed);
	assert_true(sim_call(sim_add_host(sim, cores), fn, arg));
	/* Fibers that were told to stop may still be on their way out. */
	sim_run_for(sim, SECOND);
	bool left_fibers_running = sim_has_fibers(sim);
	simulation_end(sim);
	assert_false(left_fibers_running);
}
