/* simulate.h: running test code in a fiber on a simulated host. */
#pragma once
#include "runtime/sim/sim.h"
#include "support/check.h"

/** Run @fn on core 0 of a new host with an empty disk. Fails if it leaves fibers running. */
void simulate(uint64_t seed, unsigned cores, fiber_fn *fn, void *arg);

/** sim_new(), showing the log if MANTO_TEST_LOG is set. */
struct sim *simulation_begin(uint64_t seed);
/** sim_free(), which also turns the leak check off if a host crashed or still has fibers. */
void simulation_end(struct sim *sim);

/** Defines the cmocka test @name, whose body runs in a fiber on a host with one core. */
#define FIBER_TEST(name)                                                                           \
	static void name##_in_fiber(void *unused);                                                 \
	static void name(void **state)                                                             \
	{                                                                                          \
		(void)state;                                                                       \
		simulate(1, 1, name##_in_fiber, NULL);                                             \
	}                                                                                          \
	static void name##_in_fiber(__attribute__((unused)) void *unused)
