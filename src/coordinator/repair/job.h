/* job.h: repair that one node has a shard of any node do, a step for each request. */
#pragma once
#include "coordinator/repair/state.h"

enum job_flags {
	/* Go on with the shard's own rounds, which count for purging, until they reach a goal. */
	JOB_ROUNDS = 1 << 0,
	JOB_FULL = 1 << 1,
	JOB_PREVIEW = 1 << 2,
	JOB_SEND_ALL = 1 << 3,
	JOB_GLANCE = 1 << 4, /* See glance.h. */
};

struct repair_job {
	struct destination shard;
	const struct table *table;
	uint8_t flags;
	struct key_range keys;
	node_vec peers; /* That it sends to. Rounds heed neither these nor the keys. */
};

struct job_progress {
	bool is_done;
	uint64_t goal; /* 0 at first. */
	struct buffer cursor;
	/* Of the last step. */
	struct repair_totals totals;
	bool differs; /* If it was a glance. */
};

/** Ask for the next step, and update @progress. Yields. */
MUST_USE struct error *job_advance(struct repair *repair, struct arena *arena,
				   const struct repair_job *job, struct job_progress *progress);
/** The handler of VERB_REPAIR_ON_REQUEST. */
MUST_USE struct error *job_handle_step(void *repair, struct arena *arena,
				       const struct message *message, struct buffer *reply);
