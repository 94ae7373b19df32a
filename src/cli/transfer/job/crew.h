/* crew.h: the fibers that do a transfer, a few on each core. What they share lives on core 0. */
#pragma once
#include "cli/transfer/remote/session.h"
#include "runtime/mailbox.h"

enum side {
	SIDE_TARGET, /* The cluster that -h names. */
	SIDE_SOURCE, /* That of --from-cql. */
	SIDES
};

struct lane {
	struct session sessions[SIDES];
};

struct crew {
	struct remote remotes[SIDES];
	struct lane *lanes; /* The first is on core 0, and between runs anyone there may use it. */
	size_t lane_count;
};

typedef struct error *lane_fn(struct lane *lane, struct arena *arena, void *job);

/* On core 0. They yield. */

/** @source may be NULL. */
MUST_USE struct error *crew_open(struct arena *arena, const struct endpoint *target,
				 const struct endpoint *source, struct crew *crew);
/** Also after a failure to open. */
void crew_close(struct crew *crew);
/** Run @work in every lane and wait for all. Returns one of their errors. */
MUST_USE struct error *crew_run(struct crew *crew, struct arena *arena, lane_fn *work, void *job);

/** From a lane: run @task on core 0, which may use @arena meanwhile. Yields. */
MUST_USE struct error *on_core_0(struct arena *arena, core_task_fn *task, void *arg);
/** Run @task where it may block, but not use the runtime. Yields. */
MUST_USE struct error *off_core(struct arena *arena, core_task_fn *task, void *arg);
