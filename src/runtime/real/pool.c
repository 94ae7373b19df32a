/* pool.c: work that blocks, on libuv's threads. */
#include "runtime/real/real.h"

struct job {
	uv_work_t request;
	void (*work)(void *arg);
	void *arg;
	struct event done;
};

static void
do_job(uv_work_t *request)
{
	struct job *job = container_of(request, struct job, request);
	job->work(job->arg);
}

static void
finish_job(uv_work_t *request, int status)
{
	ASSERT(status == 0);
	event_set(&container_of(request, struct job, request)->done);
}

void
real_run_blocking(void (*work)(void *arg), void *arg)
{
	struct job job = {.work = work, .arg = arg};
	uv_queue_work(&real_core_of(this_core())->loop, &job.request, do_job, finish_job);
	event_wait(&job.done);
}
