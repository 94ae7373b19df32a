#include "coordinator/moving/mover.h"

#include <stdio.h>

#include "coordinator/moving/tasks.h"

#define RETRY_PAUSE (250 * MILLISECOND)

struct mover {
	struct cluster_listener listener;
	struct task task;
	bool is_done; /* With the task, which is for the present placement. */
};

static void
supersede(struct mover *mover)
{
	mover->is_done = false;
	mover->task.is_superseded = true;
	event_set(&mover->task.woken);
}

static void
on_state(struct cluster_listener *listener, const struct cluster_state *before,
	 const struct cluster_state *after)
{
	if (before->placement_position != after->placement_position)
		supersede(container_of(listener, struct mover, listener));
}

static void
add_progress(struct cluster_listener *listener, struct copy_progress *sum)
{
	const struct mover *mover = container_of(listener, struct mover, listener);
	const struct copy_progress *own = &mover->task.progress;
	sum->is_unfinished |= !mover->is_done;
	if (mover->task.is_superseded)
		return;
	sum->parts += own->parts;
	sum->parts_done += own->parts_done;
	sum->bytes += own->bytes;
	if (!mover->is_done && own->obstacle[0] != '\0')
		memcpy(sum->obstacle, own->obstacle, sizeof(sum->obstacle));
}

bool
task_bear_with(struct task *task, const struct error *error)
{
	if (task->is_superseded)
		return false;
	char *obstacle = task->progress.obstacle;
	if (strncmp(obstacle, error->message, sizeof(task->progress.obstacle) - 1) != 0)
		log_debug("moving data is held up: %s", error->message);
	snprintf(obstacle, sizeof(task->progress.obstacle), "%s", error->message);
	bool goes_on = !event_wait_until(&task->woken, deadline_after(RETRY_PAUSE));
	obstacle[0] = '\0';
	return goes_on;
}

bool
task_transfer(struct task *task, struct transfer *transfer)
{
	transfer->coordinator = task->coordinator;
	transfer->placement_position = task->state->placement_position;
	transfer->bytes = &task->progress.bytes;
	for (;;) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = transfer_run(transfer, &arena);
		if (error == NULL || !task_bear_with(task, error))
			break;
		RARE_PATH("streaming: resumed");
	}
	transfer_end(transfer);
	return !task->is_superseded;
}

static void
run(void *arg)
{
	struct coordinator *coordinator = arg;
	struct mover *mover = coordinator->mover;
	struct task *task = &mover->task;
	while (!coordinator->stopping.is_set) {
		SCOPED(cluster_state_release)
		const struct cluster_state *state = cluster_state_ref(coordinator->cluster->state);
		*task = (struct task){coordinator, state};
		if (state->transition.position != 0)
			task_copy(task);
		else
			task_hand_over(task);
		mover->is_done = !task->is_superseded;
		event_wait(&task->woken);
	}
}

void
mover_start(struct coordinator *coordinator)
{
	struct mover *mover = coordinator->mover = xcalloc(1, sizeof(*mover));
	mover->listener =
		(struct cluster_listener){.on_state = on_state, .copy_progress = add_progress};
	cluster_listen(coordinator->cluster, &mover->listener);
	wait_group_spawn(&coordinator->replayers, FIBER_BACKGROUND, run, coordinator);
}

void
mover_interrupt(struct coordinator *coordinator)
{
	if (coordinator->mover != NULL)
		supersede(coordinator->mover);
}

void
mover_free(struct coordinator *coordinator)
{
	if (coordinator->mover != NULL)
		cluster_unlisten(&coordinator->mover->listener);
	free(coordinator->mover);
}

bool
moving_is_settled(const struct coordinator *coordinator)
{
	return coordinator->mover != NULL && coordinator->mover->is_done &&
	       coordinator->cluster->state->transition.position == 0;
}

bool
moving_has_let_go(const struct coordinator *coordinator)
{
	return moving_is_settled(coordinator) && coordinator->knows_all_hints &&
	       coordinator->statistics.hint_bytes == 0 && coordinator->deliveries.pending == 0 &&
	       list_is_empty(&coordinator->replica->batches.open) &&
	       outbox_oldest(coordinator->replica) == UINT64_MAX;
}
