#include "cli/backup/job.h"

#include <stdio.h>

#include "http/status.h"

#define FIRST_PAUSE (100 * MILLISECOND)

enum {
	ATTEMPTS = 9, /* Over 25 seconds. */
	WORKERS = 4,
};

static struct error *
check_interruption(const struct job *job, struct arena *arena)
{
	return job->is_interrupted ? error_new(arena, ERROR_SERVER, "interrupted") : NULL;
}

struct error *
job_insist(struct job *job, struct arena *arena, const char *method, const char *target,
	   struct slice body, struct slice *answer)
{
	for (unsigned attempt = 1;; attempt++) {
		TRY(check_interruption(job, arena));
		struct http_reply reply;
		struct error *error = http_call(arena, &job->node, method, target, body, &reply);
		*answer = reply.body;
		bool may_pass = reply.status == 0 || reply.status >= HTTP_SERVER_ERROR;
		if (!may_pass || attempt == ATTEMPTS)
			return error;
		fiber_sleep(FIRST_PAUSE << (attempt - 1));
	}
}

void
job_begin_step(struct job *job, const char *step, uint64_t total_bytes)
{
	if (job->shows_progress)
		fputs("\033[K", stderr);
	job->step = step;
	job->done_bytes = 0;
	job->total_bytes = total_bytes;
}

struct sharing {
	struct job *job;
	job_task_fn *task;
	void *context;
	struct error *error;
};

static void
work(void *arg)
{
	struct sharing *sharing = arg;
	for (bool is_done = false; !is_done && sharing->error == NULL;) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = check_interruption(sharing->job, &arena)
					      ?: sharing->task(sharing->context, &arena, &is_done);
		sharing->error = sharing->error ?: error_copy(sharing->job->arena, error);
	}
}

struct error *
job_share_out(struct job *job, job_task_fn *task, void *context)
{
	struct sharing sharing = {job, task, context};
	struct wait_group workers = {0};
	for (unsigned i = 0; i < WORKERS; i++)
		wait_group_spawn(&workers, FIBER_FOREGROUND, work, &sharing);
	wait_group_wait(&workers);
	return sharing.error;
}
