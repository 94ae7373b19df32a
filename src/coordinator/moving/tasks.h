/* tasks.h: the mover's two jobs. Private to moving/. */
#pragma once
#include "coordinator/moving/transfer.h"

/** The work that one placement calls for. */
struct task {
	struct coordinator *coordinator;
	const struct cluster_state *state;
	bool is_superseded; /* Placement has changed again, or the node is stopping. */
	struct event woken; /* Set with that. */
	struct copy_progress progress;
};

/* These return once they are done, or the task is superseded. They yield. */

/** copy.c */
void task_copy(struct task *task);
/** hand_over.c */
void task_hand_over(struct task *task);

/** Note why @task is held up, and pause. False if it has been superseded. Yields. */
bool task_bear_with(struct task *task, const struct error *error);
/** Run @transfer until it is done, and end it. False if @task was superseded first. Yields. */
bool task_transfer(struct task *task, struct transfer *transfer);
