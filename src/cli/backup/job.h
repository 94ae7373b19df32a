/* job.h: one run of `manto backup` or `manto restore`. */
#pragma once
#include "cli/admin/http_client.h"
#include "cli/backup/shelf.h"
#include "coordinator/consistency.h"
#include "runtime/sync.h"

struct job {
	struct arena *arena;
	struct http_node node;
	const char *shelf;
	const char *selection;
	const char *snapshot; /* The tag to copy; NULL to take new ones. */
	const char *new_name;
	bool allows_gaps;
	bool merges;
	bool revives;
	enum consistency consistency; /* CONSISTENCY_COUNT leaves it to the node. */

	bool is_interrupted;
	/* What a terminal shows. */
	bool shows_progress;
	const char *step; /* NULL while other things are printed. */
	uint64_t done_bytes;
	uint64_t total_bytes;
};

void job_begin_step(struct job *job, const char *step, uint64_t total_bytes);

/* All of these yield. */

/** Tries again for a while after a failure that may pass. */
MUST_USE struct error *job_insist(struct job *job, struct arena *arena, const char *method,
				  const char *target, struct slice body, struct slice *answer);

/** Does one part of the work, with @arena to itself, or sets *@is_done. */
typedef struct error *job_task_fn(void *context, struct arena *arena, bool *is_done);

/** Call @task, several at a time, until it is done or fails. */
MUST_USE struct error *job_share_out(struct job *job, job_task_fn *task, void *context);

/** Put a new backup on the shelf. *@copied_bytes were not there before. */
MUST_USE struct error *backup_make(struct job *job, struct backup *backup, uint64_t *copied_bytes);
/** Read the files of the selected tables, and fail if any is damaged. */
MUST_USE struct error *backup_verify(struct job *job, const struct backup *backup);
/** Prints what it restores. */
MUST_USE struct error *backup_restore(struct job *job, const struct backup *backup);
