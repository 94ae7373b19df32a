/* stages.c: a member's side of a confirmation. */
#include "coordinator/repair/confirm.h"

#include <errno.h>

#include "coordinator/hints.h"
#include "coordinator/moving/mover.h"
#include "coordinator/repair/settle.h"
#include "replica/epoch.h"
#include "replica/message.h"

#define POLL_FIRST MILLISECOND
#define POLL_MAX (200 * MILLISECOND)

struct stage_run {
	struct stage_request request;
	uint64_t deadline;
	uint64_t epoch; /* What began before it is waited for. */
	bool (*is_over)(struct repair *repair, uint64_t epoch);
	const char *awaited;
	_Atomic uint64_t hints_forwarded;
	struct floors *ballots; /* By shard, on the heap. */
};

void
stage_request_write(struct buffer *out, const struct stage_request *request)
{
	buffer_put_u8(out, request->stage);
	buffer_put_varint(out, request->placement_position);
	buffer_put_varint(out, request->member_count);
	floors_write(out, &request->floors);
}

bool
stage_answer_parse(struct arena *arena, struct slice bytes, struct stage_answer *answer)
{
	struct reader in = reader_of(bytes);
	answer->epoch = reader_varint(&in);
	answer->clock_us = (int64_t)reader_le64(&in);
	answer->ballots = floors_read(&in, arena);
	return reader_finished(&in);
}

static struct error *
check_ranges(struct repair *repair, struct arena *arena, void *context)
{
	const struct stage_request *request = &((struct stage_run *)context)->request;
	const struct cluster_state *state = repair->cluster->state;
	if (state->placement_position != request->placement_position ||
	    state->ring->member_count != request->member_count)
		return error_new(arena, ERROR_SERVER, "the ring has changed");
	if (!moving_is_settled(repair->coordinator))
		return error_new(arena, ERROR_SERVER, "it has ranges to hand over or take");
	return NULL;
}

static struct error *
enter_epoch(struct repair *repair, __attribute__((unused)) struct arena *arena, void *context)
{
	repair->cluster->epoch = MAX(repair->cluster->epoch, ((struct stage_run *)context)->epoch);
	return NULL;
}

static struct error *
await_on_shard(struct repair *repair, struct arena *arena, void *context)
{
	const struct stage_run *run = context;
	for (uint64_t pause = POLL_FIRST; !run->is_over(repair, run->epoch);
	     pause = MIN(2 * pause, POLL_MAX)) {
		if (clock_monotonic_ns() >= run->deadline)
			return error_os(arena, ETIMEDOUT, "it still has %s", run->awaited);
		if (!repair_rest(repair, pause))
			return repair_stopped(arena);
	}
	return NULL;
}

/* Begin an epoch, and wait until @is_over with all the earlier ones on every shard. */
static struct error *
await(struct repair *repair, struct arena *arena, struct stage_run *run,
      bool (*is_over)(struct repair *, uint64_t), const char *awaited)
{
	run->epoch = ++repair->cluster->epoch;
	run->is_over = is_over;
	run->awaited = awaited;
	TRY(repair_on_shards(repair, arena, enter_epoch, run));
	return repair_on_shards(repair, arena, await_on_shard, run);
}

static bool
work_is_over(struct repair *repair, uint64_t epoch)
{
	return replica_oldest_epoch(repair->replica) >= epoch;
}

static bool
batches_are_over(struct repair *repair, uint64_t epoch)
{
	const struct logged_batch *oldest =
		list_first(&repair->replica->batches.open, struct logged_batch, link);
	return oldest == NULL || oldest->epoch >= epoch;
}

static bool
hints_are_over(struct repair *repair, uint64_t epoch)
{
	return hints_are_delivered(repair->coordinator, epoch);
}

static struct error *
finish_work(struct repair *repair, struct arena *arena, struct stage_run *run)
{
	return await(repair, arena, run, work_is_over, "writes under way");
}

/* Old work may send in the epoch that waits for it, so only the next one can be a floor. */
static struct error *
finish_sending(struct repair *repair, struct arena *arena, struct stage_run *run)
{
	TRY(finish_work(repair, arena, run));
	return finish_work(repair, arena, run);
}

static struct error *
count_forwarded(struct repair *repair, __attribute__((unused)) struct arena *arena, void *context)
{
	((struct stage_run *)context)->hints_forwarded += repair->coordinator->hints_forwarded;
	return NULL;
}

/* A hint that went on to a partition's new replicas may have left new hints. */
static struct error *
deliver_hints(struct repair *repair, struct arena *arena, struct stage_run *run)
{
	for (uint64_t before = UINT64_MAX;; before = run->hints_forwarded) {
		run->hints_forwarded = 0;
		TRY(repair_on_shards(repair, arena, count_forwarded, run));
		if (run->hints_forwarded == before)
			return NULL;
		TRY(finish_work(repair, arena, run));
		TRY(await(repair, arena, run, hints_are_over, "hints to deliver"));
	}
}

/* Otherwise a crash could bring back a hint or a batch, or a write that was reported as failed. */
static struct error *
sync_log(struct repair *repair, struct arena *arena, __attribute__((unused)) void *context)
{
	return store_sync(repair->replica->store, arena);
}

static struct error *
update_views(struct repair *repair, struct arena *arena, void *context)
{
	return outbox_await(repair->replica, arena, ((struct stage_run *)context)->deadline);
}

static struct error *
survey_ballots(struct repair *repair, struct arena *arena, void *context)
{
	return settle_survey(repair, arena, &((struct stage_run *)context)->ballots[core_index()]);
}

static struct error *
settle_ballots(struct repair *repair, struct arena *arena, void *context)
{
	struct stage_run *run = context;
	return settle_closed(repair, arena, &run->request.floors, run->deadline,
			     &run->ballots[core_index()]);
}

static struct error *
run_stage(struct repair *repair, struct arena *arena, struct stage_run *run)
{
	TRY(floors_await(repair->replica, arena));
	TRY(repair_on_shards(repair, arena, check_ranges, run));
	TRY(floors_raise(repair->replica, arena, &run->request.floors));
	switch (run->request.stage) {
	case STAGE_REQUESTS:
		return finish_sending(repair, arena, run);
	case STAGE_BATCHES:
		TRY(finish_work(repair, arena, run));
		TRY(await(repair, arena, run, batches_are_over, "logged batches to finish"));
		return repair_on_shards(repair, arena, survey_ballots, run);
	case STAGE_SETTLE_BALLOTS:
		return repair_on_shards(repair, arena, settle_ballots, run);
	case STAGE_HINTS:
		TRY(repair_on_shards(repair, arena, update_views, run));
		TRY(deliver_hints(repair, arena, run));
		TRY(finish_sending(repair, arena, run));
		return repair_on_shards(repair, arena, sync_log, run);
	default:
		return finish_work(repair, arena, run);
	}
}

struct error *
stage_handle(void *context, struct arena *arena, const struct message *message,
	     struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	struct reader in = reader_of(message->payload);
	struct stage_run run = {{reader_u8(&in)}};
	run.request.placement_position = reader_varint(&in);
	run.request.member_count = reader_varint(&in);
	run.request.floors = floors_read(&in, arena);
	if (!reader_finished(&in) || run.request.stage >= STAGE_COUNT || core_index() != 0)
		return message_malformed(arena);
	/* Early enough for the sender to hear what it was waiting for. */
	uint64_t now = clock_monotonic_ns();
	run.deadline = now + (MAX(message->deadline, now) - now) / 4 * 3;
	run.ballots = arena_array(arena, struct floors, core_count());

	struct error *error = run_stage(repair, arena, &run);
	struct floors ballots = {0};
	for (unsigned i = 0; i < core_count(); i++) {
		floors_merge(arena, &ballots, &run.ballots[i]);
		vec_free(&run.ballots[i].tables);
	}
	TRY(error);
	TRY(repair_on_shards(repair, arena, check_ranges, &run));
	buffer_put_varint(reply, run.epoch);
	buffer_put_le64(reply, (uint64_t)clock_wall_us());
	floors_write(reply, &ballots);
	return NULL;
}
