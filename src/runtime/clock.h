/* clock.h: the time, as the scheduler last read it: after each poll and every few fibers. */
#pragma once
#include "runtime/core.h"

/* Durations and deadlines are in nanoseconds; deadlines are on the monotonic clock. */
#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NO_DEADLINE UINT64_MAX

/** Never goes back. Comparable between the cores of a host, not between hosts. */
static inline uint64_t
clock_monotonic_ns(void)
{
	return running_core->monotonic_ns;
}

/** Since the Unix epoch. May repeat, and may jump either way. */
static inline int64_t
clock_wall_us(void)
{
	return ((int64_t)running_core->monotonic_ns + running_core->wall_offset_ns) / 1000;
}

static inline uint64_t
deadline_after(uint64_t duration_ns)
{
	uint64_t now = clock_monotonic_ns();
	return duration_ns < NO_DEADLINE - now ? now + duration_ns : NO_DEADLINE;
}

/** Read the clock afresh (about 25 ns) and return clock_monotonic_ns(). */
uint64_t clock_refresh(void);
