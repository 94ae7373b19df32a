#include "runtime/scheduler.h"

enum {
	RUNS_PER_CLOCK_READING = 32,
	/* Fibers that keep waking each other must not hold off the poll. */
	RUNS_PER_ROUND_MAX = 1024,
	HOOK_PASSES_MAX = 4,
	IDLE_STACKS_PER_HOST = 4096,
};

#define ROUND_NS_MAX MILLISECOND
#define BACKGROUND_CREDIT_NS_MAX ((int64_t)(2 * MILLISECOND))

_Thread_local struct core_view *running_core;

void
core_init(struct core *core, const struct backend *backend, struct core **siblings, unsigned index,
	  unsigned count)
{
	core->view.index = index;
	core->view.count = count;
	core->backend = backend;
	core->siblings = siblings;
	for (size_t class = 0; class < ARRAY_SIZE(core->ready); class ++) {
		list_init(&core->ready[class]);
		list_init(&core->next_round[class]);
	}
	list_init(&core->hooks);
	list_init(&core->timers.recent);
	list_init(&core->stacks);
	list_init(&core->traces);
	core->timers.next_check = NO_DEADLINE;
	core->idle_stacks_max = IDLE_STACKS_PER_HOST / count;
	core->background_share = 20;
	core->outboxes = xcalloc(count, sizeof(*core->outboxes));
	counters_add(&core->counters, "fiber_stacks", COUNTER_GAUGE, &core->stack_count);
	budget_init(core);
	backend->fill_random(core, &core->prng, sizeof(core->prng));
	backend->read_clock(core);
}

void
core_destroy(struct core *core)
{
	list_for_each_safe(link, &core->stacks)
		stack_unmap(container_of(link, struct fiber, stack_link));
	budget_destroy(core);
	vec_free(&core->timers.heap);
	vec_free(&core->filled_outboxes);
	counters_free(&core->counters);
	free(core->outboxes);
}

/** Move all of @from to the end of @to. */
static void
append_list(struct list *to, struct list *from)
{
	if (list_is_empty(from))
		return;
	from->next->prev = to->prev;
	to->prev->next = from->next;
	from->prev->next = to;
	to->prev = from->prev;
	list_init(from);
}

void
core_hook_arm(struct core_hook *hook)
{
	if (hook->armed)
		return;
	hook->armed = true;
	list_push_back(&this_core()->hooks, &hook->link);
}

void
core_hook_disarm(struct core_hook *hook)
{
	if (hook->armed)
		list_remove(&hook->link);
	hook->armed = false;
}

static void
run_hooks(struct core *core)
{
	/* A hook that arms itself again waits for the next pass. */
	struct list due;
	list_init(&due);
	append_list(&due, &core->hooks);
	for (struct core_hook *hook; (hook = list_first(&due, struct core_hook, link)) != NULL;) {
		core_hook_disarm(hook);
		hook->run(hook);
	}
}

static void
run_fiber(struct core *core, struct fiber *fiber)
{
	core->slice_end = core->view.monotonic_ns + SLICE_NS;
	core->calls_until_slice_check = 4;
	fiber_resume(fiber);
	core->backend->reap(core);
}

/** False if it stopped with fibers still ready. */
static bool
drain_foreground(struct core *core, uint64_t round_end)
{
	struct list *queue = &core->ready[FIBER_FOREGROUND];
	for (unsigned runs = 1; !list_is_empty(queue); runs++) {
		/* Hundreds of writers may have waited for one sync. */
		if (queue->next->next != queue) {
			const struct fiber *second =
				container_of(queue->next->next, struct fiber, link);
			fiber_prefetch_stack(second);
			prefetch_bytes(second->arg, 4 * CACHE_LINE_BYTES);
		}
		run_fiber(core, container_of(queue->next, struct fiber, link));
		if (runs % RUNS_PER_CLOCK_READING == 0 &&
		    (clock_refresh() >= round_end || runs == RUNS_PER_ROUND_MAX))
			return false;
	}
	return true;
}

static void
send_queued_work(struct core *core)
{
	mailbox_flush(core);
	core->backend->submit(core);
}

static void
run_foreground(struct core *core)
{
	uint64_t round_end = core->view.monotonic_ns + ROUND_NS_MAX;
	for (unsigned pass = 0; pass < HOOK_PASSES_MAX; pass++) {
		bool drained = drain_foreground(core, round_end);
		send_queued_work(core);
		if (list_is_empty(&core->hooks))
			break;
		run_hooks(core);
		core->backend->reap(core);
		if (!drained)
			break;
	}
}

static void
add_background_credit(struct core *core, int64_t credit_ns)
{
	int64_t sum = core->background_credit_ns + credit_ns;
	core->background_credit_ns =
		MIN(MAX(sum, -BACKGROUND_CREDIT_NS_MAX), BACKGROUND_CREDIT_NS_MAX);
}

/**
 * Foreground time earns credit in proportion to the share, and background time spends it. A core
 * with nothing else to do runs background fibers free of charge.
 */
static void
run_background(struct core *core, uint64_t step_start, bool had_foreground)
{
	struct list *queue = &core->ready[FIBER_BACKGROUND];
	uint64_t start = clock_refresh();
	if (had_foreground) {
		uint64_t busy_ns = MAX(start - step_start, 10 * MICROSECOND);
		add_background_credit(core, (int64_t)(busy_ns * core->background_share /
						      (100 - core->background_share)));
		if (core->background_credit_ns <= 0)
			return;
	}
	uint64_t end = start + MAX(core->background_credit_ns, (int64_t)SLICE_NS);
	for (unsigned runs = 0; runs < RUNS_PER_CLOCK_READING && !list_is_empty(queue); runs++) {
		run_fiber(core, container_of(queue->next, struct fiber, link));
		if (clock_refresh() >= end)
			break;
		/* One slice a step could not use up a large share. */
		if (had_foreground && core->view.monotonic_ns >= start + SLICE_NS)
			append_list(queue, &core->next_round[FIBER_BACKGROUND]);
	}
	int64_t spent_ns = (int64_t)(core->view.monotonic_ns - start);
	add_background_credit(core, had_foreground
					    ? -spent_ns
					    : -MIN(spent_ns, MAX(core->background_credit_ns, 0)));
}

void
core_step(struct core *core)
{
	uint64_t start = clock_refresh();
	core->backend->reap(core);
	timers_expire(&core->timers, start);
	if (start >= core->budget.next_measurement || core->budget.total > core->budget.target)
		budget_settle(core);
	for (size_t class = 0; class < ARRAY_SIZE(core->ready); class ++)
		append_list(&core->ready[class], &core->next_round[class]);
	core->slice_end = start + SLICE_NS;
	bool had_foreground =
		mailbox_deliver(core) || !list_is_empty(&core->ready[FIBER_FOREGROUND]);
	run_foreground(core);
	if (!list_is_empty(&core->ready[FIBER_BACKGROUND]))
		run_background(core, start, had_foreground);
	send_queued_work(core);
}

bool
core_has_work(struct core *core)
{
	for (size_t class = 0; class < ARRAY_SIZE(core->ready); class ++) {
		if (!list_is_empty(&core->ready[class]) || !list_is_empty(&core->next_round[class]))
			return true;
	}
	return !list_is_empty(&core->hooks) || atomic_load(&core->inbox) != NULL;
}
