/*
 * closing.c: closes files on libuv's pool. The last close of a removed file frees its blocks, and a
 * disk that is told to discard 100 MB at once holds up the commit log for tens of milliseconds. So
 * large files are cut down in steps, one file at a time.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/real/real.h"

#define STEP_BYTES ((off_t)MIB)

struct closing {
	uv_work_t request;
	struct real_core *core;
	struct list link;
	int descriptor;
	off_t size; /* Still to be freed; 0 once the file is closed. */
};

/* The kernel grants a write lease only to the sole user of a file. */
static bool
is_sole_user(int descriptor)
{
	return fcntl(descriptor, F_SETLEASE, F_WRLCK) == 0 &&
	       fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0;
}

static void
close_unless_large_and_last(uv_work_t *request)
{
	struct closing *closing = container_of(request, struct closing, request);
	struct stat status;
	int writable = -1;
	if (fstat(closing->descriptor, &status) == 0 && status.st_nlink == 0 &&
	    status.st_size > 2 * STEP_BYTES) {
		char path[32];
		snprintf(path, sizeof(path), "/proc/self/fd/%d", closing->descriptor);
		writable = open(path, O_WRONLY | O_CLOEXEC);
	}
	close(closing->descriptor);
	closing->descriptor = writable;
	if (writable >= 0 && is_sole_user(writable))
		closing->size = status.st_size;
	else if (writable >= 0)
		close(writable);
}

static void
cut_one_step(uv_work_t *request)
{
	struct closing *closing = container_of(request, struct closing, request);
	closing->size -= MIN(closing->size, STEP_BYTES);
	if (closing->size == 0 || ftruncate(closing->descriptor, closing->size) != 0) {
		closing->size = 0;
		close(closing->descriptor);
	}
}

static void after_step(uv_work_t *request, int status);

static void
cut_first(struct real_core *core)
{
	struct closing *first = list_first(&core->closing, struct closing, link);
	if (first == NULL)
		return;
	if (core->is_ending)
		first->size = 0;
	uv_queue_work(&core->loop, &first->request, cut_one_step, after_step);
}

static void
after_step(uv_work_t *request, int status)
{
	ASSERT(status == 0);
	struct closing *closing = container_of(request, struct closing, request);
	struct real_core *core = closing->core;
	if (closing->size == 0) {
		list_remove(&closing->link);
		free(closing);
	}
	cut_first(core);
}

static void
after_look(uv_work_t *request, int status)
{
	ASSERT(status == 0);
	struct closing *closing = container_of(request, struct closing, request);
	if (closing->size == 0) {
		free(closing);
		return;
	}
	bool was_idle = list_is_empty(&closing->core->closing);
	list_push_back(&closing->core->closing, &closing->link);
	if (was_idle)
		cut_first(closing->core);
}

void
real_disk_close(int descriptor, bool holds_lock)
{
	if (holds_lock) {
		close(descriptor);
		return;
	}
	struct closing *closing = xmalloc(sizeof(*closing));
	*closing = (struct closing){.core = real_core_of(this_core()), .descriptor = descriptor};
	uv_queue_work(&closing->core->loop, &closing->request, close_unless_large_and_last,
		      after_look);
}
