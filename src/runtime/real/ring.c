/* ring.c: reads, writes and syncs through io_uring. */
#include <linux/fs.h>

#include "runtime/real/real.h"

enum {
	SUBMISSION_SLOTS = 256,
	COMPLETION_SLOTS = 4096,
	/* Kept free for the commit log, so that it never queues behind reads. */
	SLOTS_FOR_DURABLE_WRITES = 256,
};

struct completion {
	struct fiber *fiber;
	bool urgent;
	bool done;
	int result;
};

static void
on_ring_readable(uv_poll_t *poll, int status, int events)
{
	(void)status;
	(void)events;
	ring_reap(&container_of(poll, struct real_core, ring_poll)->core);
}

static bool
open_with(struct real_core *core, unsigned flags, struct io_uring_params *parameters)
{
	*parameters = (struct io_uring_params){.flags = IORING_SETUP_CQSIZE | flags,
					       .cq_entries = COMPLETION_SLOTS};
	return io_uring_queue_init_params(SUBMISSION_SLOTS, &core->ring, parameters) == 0;
}

void
ring_open(struct real_core *core)
{
	/* Since Linux 5.19 it can raise a flag for a completion, and not interrupt the core. */
	struct io_uring_params parameters;
	if (!open_with(core, IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG, &parameters) &&
	    !open_with(core, 0, &parameters))
		return;
	/* This feature came with Linux 5.6, as did the plain read and write operations. */
	if (!(parameters.features & IORING_FEAT_RW_CUR_POS) ||
	    uv_poll_init(&core->loop, &core->ring_poll, core->ring.ring_fd) != 0) {
		io_uring_queue_exit(&core->ring);
		return;
	}
	uv_poll_start(&core->ring_poll, UV_READABLE, on_ring_readable);
	core->has_ring = true;
}

void
ring_close(struct real_core *core)
{
	if (!core->has_ring)
		return;
	while (core->ring_in_flight > 0) {
		io_uring_submit_and_wait(&core->ring, 1);
		ring_reap(&core->core);
	}
	uv_close((uv_handle_t *)&core->ring_poll, NULL);
	io_uring_queue_exit(&core->ring);
	core->has_ring = false;
}

/* What the kernel does not take now stays queued, and keeps the core from sleeping. */
void
ring_submit(struct core *base)
{
	struct real_core *core = real_core_of(base);
	if (core->ring_in_flight > 0 && io_uring_sq_ready(&core->ring) > 0)
		io_uring_submit(&core->ring);
}

void
ring_reap(struct core *base)
{
	struct real_core *core = real_core_of(base);
	if (core->ring_in_flight == 0)
		return;
	if (IO_URING_READ_ONCE(*core->ring.sq.kflags) & IORING_SQ_TASKRUN)
		io_uring_get_events(&core->ring);
	unsigned head;
	unsigned count = 0;
	struct io_uring_cqe *entry;
	io_uring_for_each_cqe(&core->ring, head, entry)
	{
		struct completion *completion = io_uring_cqe_get_data(entry);
		completion->result = entry->res;
		completion->done = true;
		if (completion->urgent)
			fiber_wake_first(completion->fiber);
		else
			fiber_wake(completion->fiber);
		wait_queue_wake_one(&core->ring_room);
		count++;
	}
	io_uring_cq_advance(&core->ring, count);
	core->ring_in_flight -= count;
}

static struct io_uring_sqe *
take_slot(struct real_core *core, bool urgent)
{
	unsigned limit = COMPLETION_SLOTS - (urgent ? 0 : SLOTS_FOR_DURABLE_WRITES);
	for (;;) {
		if (core->ring_in_flight >= limit) {
			wait_queue_wait(&core->ring_room);
			continue;
		}
		if (io_uring_sq_space_left(&core->ring) == 0)
			io_uring_submit(&core->ring);
		struct io_uring_sqe *entry = io_uring_get_sqe(&core->ring);
		if (entry != NULL) {
			core->ring_in_flight++;
			return entry;
		}
		fiber_yield();
	}
}

static void
describe(struct io_uring_sqe *entry, const struct disk_request *request)
{
	unsigned length = (unsigned)request->length;
	if (request->operation == DISK_SYNC)
		io_uring_prep_fsync(entry, request->descriptor, IORING_FSYNC_DATASYNC);
	else if (request->operation == DISK_READ)
		io_uring_prep_read(entry, request->descriptor, request->buffer, length,
				   request->offset);
	else
		io_uring_prep_write(entry, request->descriptor, request->buffer, length,
				    request->offset);
	if (request->operation == DISK_WRITE_DURABLE)
		entry->rw_flags = RWF_DSYNC;
}

int64_t
ring_perform(struct real_core *core, const struct disk_request *request)
{
	struct completion completion = {
		.fiber = fiber_self(),
		.urgent = request->operation == DISK_WRITE_DURABLE,
	};
	struct io_uring_sqe *entry = take_slot(core, completion.urgent);
	describe(entry, request);
	io_uring_sqe_set_data(entry, &completion);
	if (completion.urgent)
		io_uring_submit(&core->ring);
	while (!completion.done)
		fiber_park();
	return completion.result;
}
