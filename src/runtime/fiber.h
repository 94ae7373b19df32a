/* fiber.h: functions that can wait without holding up their core. */
#pragma once
#include "runtime/clock.h"

#define FIBER_STACK_BYTES (256 * KIB)

/*
 * Each live fiber takes two of the process's 65,530 memory mappings, and running out is fatal.
 * Callers bound what they spawn, so that a host has at most this many.
 */
#define FIBERS_MAX 24000

/** Valid until its function returns. Only its own core may touch it. */
struct fiber;

typedef void fiber_fn(void *arg);

enum fiber_class {
	FIBER_FOREGROUND,
	FIBER_BACKGROUND, /* Gets the idle time, and a share of a busy core. */
};

/** Queue a new fiber. To wait for it, use wait_group_spawn(). */
struct fiber *fiber_spawn(enum fiber_class class, fiber_fn *fn, void *arg);
/**
 * Run a new foreground fiber at once, and return when it first waits or ends. Costs little more
 * than a call, and works in hooks and message callbacks too. The caller does not yield to others.
 */
void fiber_start(fiber_fn *fn, void *arg);

/** NULL outside a fiber. */
static inline struct fiber *
fiber_self(void)
{
	return running_core->fiber;
}

static inline bool
fiber_may_yield(void)
{
	return running_core != NULL && running_core->fiber != NULL;
}

/** Change the running fiber's class, and return the one it had. */
enum fiber_class fiber_set_class(enum fiber_class class);

/** Let the other fibers, the hooks and a poll have their turn. Yields. */
void fiber_yield(void);
/** Yields if this fiber has run for 200 us. A few instructions; call it in every long loop. */
void fiber_maybe_yield(void);
/** Let the fibers that are ready, and whoever started this one, run first; but no hook. Yields. */
void fiber_stand_aside(void);
/** If @fiber stands aside, move it to the front of the queue. */
void fiber_hasten(struct fiber *fiber);
/** Run the hastened fibers now, each until it waits or ends, and no others. */
void fiber_run_hastened(void);
/** Whether a foreground fiber is waiting for its turn. */
bool fiber_others_are_ready(void);
/** The percentage (5 to 95; at first 20) of a busy core that background fibers get. */
void fiber_set_background_share(unsigned percent);

/** An idle core wakes up to a millisecond late. Yields. */
void fiber_sleep(uint64_t duration_ns);
void fiber_sleep_until(uint64_t deadline);

/** Wait for fiber_wake(). Call it in a loop that checks what you wait for. Yields. */
void fiber_park(void);
/** Likewise; false if @deadline came first. A deadline costs a list insertion. Yields. */
bool fiber_park_until(uint64_t deadline);
/** Queue @fiber if it is parked, and otherwise do nothing. Harmless whatever it waits for. */
void fiber_wake(struct fiber *fiber);
