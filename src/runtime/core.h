/* core.h: the core that the caller runs on. */
#pragma once
#include "base/counters.h"
#include "base/list.h"

enum {
	CORES_MAX = 256
};

/** What inline functions read. The scheduler keeps the rest. */
struct core_view {
	struct fiber *fiber; /* NULL in the scheduler, hooks and message callbacks. */
	uint64_t monotonic_ns;
	int64_t wall_offset_ns;
	unsigned index;
	unsigned count;
	unsigned open_traces;
	bool counts_rare_paths;
	const struct time_zone_files *time_zones; /* NULL if the host was given none. */
};

/** NULL on a thread that is not a core. */
extern _Thread_local struct core_view *running_core;

static inline unsigned
core_index(void)
{
	return running_core->index;
}

static inline unsigned
core_count(void)
{
	return running_core->count;
}

/** Zero it and set run. */
struct core_hook {
	void (*run)(struct core_hook *hook); /* Must not yield. May wake and spawn fibers. */
	struct list link;
	bool armed;
};

/**
 * Run @hook once, when the runnable fibers have had their turn and before the core polls: the
 * moment to flush a socket or start a group commit. Arming an armed hook does nothing.
 */
void core_hook_arm(struct core_hook *hook);
void core_hook_disarm(struct core_hook *hook);

/** This core's counters, which the HTTP port adds up and reports. */
struct counters *core_counters(void);

/** Run @work on another thread, where it may block but not use the runtime. Yields. */
void core_run_blocking(void (*work)(void *arg), void *arg);

/** Marks a branch that tests should reach; the simulator counts visits. @name is a literal. */
#define RARE_PATH(name)                                                                            \
	(running_core && running_core->counts_rare_paths ? core_count_rare_path(name) : (void)0)
void core_count_rare_path(const char *name);
