#include "cli/transfer/job/crew.h"

#include "runtime/sync.h"

/* While one lane waits for its answers, the others have work for the core. */
enum {
	LANES_PER_CORE = 8
};

struct error *
crew_open(struct arena *arena, const struct endpoint *target, const struct endpoint *source,
	  struct crew *crew)
{
	*crew = (struct crew){.lane_count = (size_t)core_count() * LANES_PER_CORE};
	crew->lanes = arena_array(arena, struct lane, crew->lane_count);
	for (size_t i = 0; i < crew->lane_count; i++)
		for (enum side side = 0; side < SIDES; side++)
			crew->lanes[i].sessions[side] = (struct session){&crew->remotes[side], i};
	TRY(remote_open(arena, target, &crew->remotes[SIDE_TARGET]));
	return source != NULL ? remote_open(arena, source, &crew->remotes[SIDE_SOURCE]) : NULL;
}

static struct lane *
lanes_here(const struct crew *crew)
{
	return crew->lanes + (size_t)core_index() * LANES_PER_CORE;
}

static void
close_sessions(void *crew)
{
	for (size_t i = 0; i < LANES_PER_CORE; i++)
		for (enum side side = 0; side < SIDES; side++)
			session_close(&lanes_here(crew)[i].sessions[side]);
}

void
crew_close(struct crew *crew)
{
	core_call_all(close_sessions, crew);
	for (enum side side = 0; side < SIDES; side++)
		remote_close(&crew->remotes[side]);
}

struct shift {
	struct crew *crew;
	lane_fn *work;
	void *job;
	/* In each lane's copy. */
	struct lane *lane;
	struct arena arena;
	struct error *error;
};

static void
work_lane(void *arg)
{
	struct shift *shift = arg;
	shift->error = shift->work(shift->lane, &shift->arena, shift->job);
}

static struct error *
work_core(void *arg, struct arena *arena)
{
	struct shift shifts[LANES_PER_CORE];
	struct wait_group working = {0};
	for (size_t i = 0; i < LANES_PER_CORE; i++) {
		shifts[i] = *(const struct shift *)arg;
		shifts[i].lane = &lanes_here(shifts[i].crew)[i];
		wait_group_spawn(&working, FIBER_FOREGROUND, work_lane, &shifts[i]);
	}
	wait_group_wait(&working);
	struct error *error = NULL;
	for (size_t i = 0; i < LANES_PER_CORE; i++) {
		error = error ?: error_copy(arena, shifts[i].error);
		arena_free(&shifts[i].arena);
	}
	return error;
}

struct error *
crew_run(struct crew *crew, struct arena *arena, lane_fn *work, void *job)
{
	return core_try_all(arena, work_core, &(struct shift){crew, work, job});
}

struct errand {
	core_task_fn *task;
	void *arg;
	struct arena *arena;
	struct error *error;
};

static void
run_errand(void *arg)
{
	struct errand *errand = arg;
	errand->error = errand->task(errand->arg, errand->arena);
}

struct error *
on_core_0(struct arena *arena, core_task_fn *task, void *arg)
{
	struct errand errand = {task, arg, arena};
	core_call(0, run_errand, &errand);
	return errand.error;
}

struct error *
off_core(struct arena *arena, core_task_fn *task, void *arg)
{
	struct errand errand = {task, arg, arena};
	core_run_blocking(run_errand, &errand);
	return errand.error;
}
