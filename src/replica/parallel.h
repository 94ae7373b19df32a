/* parallel.h: the steps of one request, run side by side on its shard. */
#pragma once
#include "base/error.h"

struct replica;

enum {
	PARALLEL_WORKERS_PER_NODE = 2048
};

/** Has @arena to itself. What it allocates lasts as long as the arena given to parallel_run(). */
typedef struct error *parallel_step_fn(void *context, struct arena *arena, size_t index);

/**
 * Run steps 0 to @count - 1, several at a time; fewer when the shard is short of spare fibers.
 * After an error no more begin, and the first is returned. Yields.
 */
MUST_USE struct error *parallel_run(struct replica *replica, struct arena *arena, size_t count,
				    parallel_step_fn *step, void *context);
