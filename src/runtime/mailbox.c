/*
 * mailbox.c: a sender chains its messages for each core privately, and hands a whole chain over
 * with one atomic operation. A receiver takes all its mail with one more, however many cores sent.
 */
#include "runtime/scheduler.h"

void
core_post(unsigned target, struct core_message *message)
{
	struct core *core = this_core();
	ASSERT(target < core->view.count);
	struct outbox *outbox = &core->outboxes[target];
	if (outbox->newest == NULL) {
		outbox->oldest = message;
		vec_push(NULL, &core->filled_outboxes, target);
	}
	message->next = outbox->newest;
	outbox->newest = message;
}

void
mailbox_flush(struct core *core)
{
	vec_for_each(index, &core->filled_outboxes) {
		struct outbox *outbox = &core->outboxes[*index];
		struct core *target = core->siblings[*index];
		struct core_message *waiting =
			atomic_load_explicit(&target->inbox, memory_order_relaxed);
		do
			outbox->oldest->next = waiting;
		while (!atomic_compare_exchange_weak(&target->inbox, &waiting, outbox->newest));
		outbox->newest = NULL;
		if (waiting == NULL)
			core->backend->notify(target);
	}
	core->filled_outboxes.count = 0;
}

bool
mailbox_deliver(struct core *core)
{
	if (atomic_load_explicit(&core->inbox, memory_order_relaxed) == NULL)
		return false;
	struct core_message *oldest = NULL;
	struct core_message *next;
	for (struct core_message *at = atomic_exchange(&core->inbox, NULL); at != NULL; at = next) {
		next = at->next;
		at->next = oldest;
		oldest = at;
	}
	for (struct core_message *at = oldest; at != NULL; at = next) {
		next = at->next;
		at->deliver(at);
		/* A read counts towards the pacing of large rows only once it has ended. */
		fiber_run_hastened();
	}
	return true;
}

/** Travels to the target, and back when the function has returned. */
struct call {
	struct core_message message;
	fiber_fn *fn;
	void *arg;
	enum fiber_class class;
	unsigned home;
	struct wait_group *pending;
};

static void
finish_call(struct core_message *message)
{
	wait_group_done(container_of(message, struct call, message)->pending);
}

static void
run_call(void *arg)
{
	struct call *call = arg;
	call->fn(call->arg);
	call->message.deliver = finish_call;
	core_post(call->home, &call->message);
}

static void
receive_call(struct core_message *message)
{
	struct call *call = container_of(message, struct call, message);
	if (call->class == FIBER_FOREGROUND)
		fiber_start(run_call, call);
	else
		fiber_spawn(call->class, run_call, call);
}

static void
send_call(struct call *call, unsigned core, fiber_fn *fn, void *arg, struct wait_group *pending)
{
	*call = (struct call){
		.message.deliver = receive_call,
		.fn = fn,
		.arg = arg,
		.class = fiber_self()->class,
		.home = core_index(),
		.pending = pending,
	};
	wait_group_add(pending);
	core_post(core, &call->message);
}

void
core_call(unsigned core, fiber_fn *fn, void *arg)
{
	if (core == core_index()) {
		fn(arg);
		return;
	}
	struct wait_group pending = {0};
	struct call call;
	send_call(&call, core, fn, arg, &pending);
	wait_group_wait(&pending);
}

void
core_call_all(fiber_fn *fn, void *arg)
{
	struct wait_group pending = {0};
	struct call *calls = xcalloc(core_count(), sizeof(*calls));
	for (unsigned core = 0; core < core_count(); core++)
		send_call(&calls[core], core, fn, arg, &pending);
	wait_group_wait(&pending);
	free(calls);
}

struct task_outcome {
	struct arena arena;
	struct error *error;
};

struct task {
	core_task_fn *fn;
	void *arg;
	struct task_outcome *outcomes; /* By core. */
};

static void
run_task(void *arg)
{
	struct task *task = arg;
	struct task_outcome *outcome = &task->outcomes[core_index()];
	outcome->error = task->fn(task->arg, &outcome->arena);
}

struct error *
core_try_all(struct arena *arena, core_task_fn *fn, void *arg)
{
	struct task task = {fn, arg, xcalloc(core_count(), sizeof(*task.outcomes))};
	core_call_all(run_task, &task);
	struct error *error = NULL;
	for (unsigned core = 0; core < core_count(); core++) {
		if (error == NULL)
			error = error_copy(arena, task.outcomes[core].error);
		arena_free(&task.outcomes[core].arena);
	}
	free(task.outcomes);
	return error;
}
