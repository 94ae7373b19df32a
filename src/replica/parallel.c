#include "replica/parallel.h"

#include "replica/shard.h"
#include "runtime/trace.h"

enum {
	WORKERS_PER_RUN = 63
};

struct run {
	parallel_step_fn *step;
	void *context;
	size_t count;
	struct trace *trace;
	size_t next;
	struct error *error;
	struct arena finished; /* The memory of the workers that are done. */
};

static void
take_steps(struct run *run, struct arena *arena)
{
	while (run->error == NULL && run->next < run->count) {
		struct error *error = run->step(run->context, arena, run->next++);
		if (run->error == NULL)
			run->error = error;
	}
}

static void
work(void *arg)
{
	struct run *run = arg;
	struct arena arena = {0};
	trace_join(run->trace);
	take_steps(run, &arena);
	trace_join(NULL);
	arena_adopt(&run->finished, &arena);
}

struct error *
parallel_run(struct replica *replica, struct arena *arena, size_t count, parallel_step_fn *step,
	     void *context)
{
	if (count <= 1)
		return count == 1 ? step(context, arena, 0) : NULL;
	struct run run = {step, context, count, trace_current()};
	size_t workers = MIN(MIN(count - 1, WORKERS_PER_RUN), replica->spare_workers);
	replica->spare_workers -= workers;
	struct wait_group group = {0};
	for (size_t i = 0; i < workers; i++)
		wait_group_spawn(&group, FIBER_FOREGROUND, work, &run);
	take_steps(&run, arena);
	wait_group_wait(&group);
	replica->spare_workers += workers;
	arena_adopt(arena, &run.finished);
	return run.error;
}
