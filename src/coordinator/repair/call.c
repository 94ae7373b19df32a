/* call.c: repair's requests to other nodes and shards. Some are long, so a stop cuts them short. */
#include <errno.h>

#include "coordinator/repair/state.h"

#define LIVENESS_INTERVAL (500 * MILLISECOND)
#define CATCH_UP_TIMEOUT (10 * SECOND)

struct repair_call {
	struct outgoing outgoing;
	struct list link;
	struct arena *arena;
	struct fiber *waiter;
	bool is_answered;
	struct slice reply;
	struct error *error;
};

struct error *
repair_stopped(struct arena *arena)
{
	return error_os(arena, ECONNREFUSED, "the node is starting or stopping");
}

static void
on_reply(struct outgoing *outgoing, struct slice reply, const struct error *error)
{
	struct repair_call *call = container_of(outgoing, struct repair_call, outgoing);
	call->is_answered = true;
	call->reply = arena_copy(call->arena, reply);
	call->error = error_copy(call->arena, error);
	fiber_wake(call->waiter);
}

void
repair_wake(struct repair *repair)
{
	event_set(&repair->is_hurried);
	list_for_each(link, &repair->calls)
		fiber_wake(container_of(link, struct repair_call, link)->waiter);
}

struct error *
repair_call_until(struct repair *repair, struct arena *arena, struct destination to, unsigned verb,
		  struct slice payload, uint64_t deadline, struct slice *reply)
{
	struct cluster *cluster = repair->cluster;
	struct repair_call call = {{on_reply}, .arena = arena, .waiter = fiber_self()};
	list_push_back(&repair->calls, &call.link);
	messaging_request(cluster, to, verb, payload, deadline, &call.outgoing);
	while (!call.is_answered && !repair_is_stopping(repair) && cluster->peers[to.node].alive)
		fiber_park_until(deadline_after(LIVENESS_INTERVAL));
	messaging_cancel(cluster, &call.outgoing);
	list_remove(&call.link);

	*reply = call.reply;
	if (call.is_answered)
		return call.error;
	return repair_is_stopping(repair) ? repair_stopped(arena)
					  : error_new(arena, ERROR_SERVER, "it is down");
}

struct error *
repair_call(struct repair *repair, struct arena *arena, struct destination to, unsigned verb,
	    struct slice payload, struct slice *reply)
{
	uint64_t deadline = deadline_after_ms(repair->coordinator->config.range_request_timeout_ms);
	struct error *error = repair_call_until(repair, arena, to, verb, payload, deadline, reply);
	if (error == NULL)
		return NULL;
	repair->failed_peer = to.node;
	return error_prefix(arena, error, "%s", cluster_member_name(repair->cluster, to.node).text);
}

struct shard_task {
	struct coordinator *const *shards;
	uint64_t position;
	repair_task_fn *task;
	void *context;
};

static struct error *
run_task(void *arg, struct arena *arena)
{
	const struct shard_task *task = arg;
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(task->shards[core_index()]->repair, arena, &repair));
	TRY(cluster_wait_for(repair->cluster, arena, task->position,
			     deadline_after(CATCH_UP_TIMEOUT)));
	return task->task(repair, arena, task->context);
}

struct error *
repair_on_shards(struct repair *repair, struct arena *arena, repair_task_fn *task, void *context)
{
	return core_try_all(arena, run_task,
			    &(struct shard_task){repair->coordinator->shards,
						 repair->cluster->state->position, task, context});
}

struct error *
repair_enter(struct repair *repair, struct arena *arena, struct repair **entered)
{
	if (!repair->has_started || repair_is_stopping(repair))
		return repair_stopped(arena);
	wait_group_add(&repair->coordinator->replayers);
	*entered = repair;
	return NULL;
}

void
repair_leave(struct repair **entered)
{
	if (*entered != NULL)
		wait_group_done(&(*entered)->coordinator->replayers);
}

void
repair_totals_add(struct repair_totals *sum, const struct repair_totals *more)
{
	sum->compared_bytes += more->compared_bytes;
	sum->differing_rows += more->differing_rows;
	sum->sent_bytes += more->sent_bytes;
}
