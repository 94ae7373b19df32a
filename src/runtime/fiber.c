/* fiber.c: a fiber always switches back to whoever resumed it: the scheduler, or its starter. */
#include "runtime/sanitizers.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

void context_switch(void **save, void *to);
void context_call(void **save, void *stack_top, void *(*fn)(void *), void *arg);

/** Not instrumented, since it returns after the sanitizers were told that it has left. */
__attribute__((no_sanitize("address", "thread"))) static void *
fiber_main(void *arg)
{
	struct fiber *fiber = arg;
	AFTER_ENTERING(fiber, NULL);
	fiber->fn(fiber->arg);
	if (fiber->group != NULL)
		wait_group_done(fiber->group);
	fiber->state = FIBER_FINISHED;
	BEFORE_LEAVING(fiber, NULL);
	return fiber->resumer_stack_pointer;
}

static ALWAYS_INLINE struct fiber *
acquire(struct core *core, enum fiber_class class, fiber_fn *fn, void *arg)
{
	struct fiber *fiber = core->idle_stacks;
	if (likely(fiber != NULL)) {
		core->idle_stacks = fiber->next_idle;
		core->idle_stack_count--;
	} else {
		fiber = stack_map(core);
	}
	fiber->class = class;
	fiber->fn = fn;
	fiber->arg = arg;
	fiber->group = NULL;
	return fiber;
}

static ALWAYS_INLINE void
release(struct core *core, struct fiber *fiber)
{
	if (unlikely(core->idle_stack_count >= core->idle_stacks_max)) {
		stack_unmap(fiber);
		return;
	}
	fiber->next_idle = core->idle_stacks;
	core->idle_stacks = fiber;
	core->idle_stack_count++;
}

static ALWAYS_INLINE void
enter(struct core *core, struct fiber *fiber, bool has_started)
{
	struct fiber *resumer = core->view.fiber;
	void *saved = NULL;
	core->view.fiber = fiber;
	fiber->state = FIBER_RUNNING;
	BEFORE_ENTERING(fiber, &saved);
	if (has_started)
		context_switch(&fiber->resumer_stack_pointer, fiber->stack_pointer);
	else
		context_call(&fiber->resumer_stack_pointer, fiber, fiber_main, fiber);
	AFTER_LEAVING(saved);
	core->view.fiber = resumer;
	if (fiber->state == FIBER_FINISHED)
		release(core, fiber);
}

static ALWAYS_INLINE void
leave(struct fiber *fiber, enum fiber_state state)
{
	void *saved = NULL;
	fiber->state = state;
	BEFORE_LEAVING(fiber, &saved);
	context_switch(&fiber->stack_pointer, fiber->resumer_stack_pointer);
	AFTER_ENTERING(fiber, saved);
}

static ALWAYS_INLINE struct fiber *
running_fiber(void)
{
	ASSERT(fiber_self() != NULL);
	return fiber_self();
}

void
fiber_resume(struct fiber *fiber)
{
	list_remove(&fiber->link);
	enter(fiber->core, fiber, fiber->stack_pointer != NULL);
}

void
fiber_start(fiber_fn *fn, void *arg)
{
	struct core *core = this_core();
	struct fiber *fiber = acquire(core, FIBER_FOREGROUND, fn, arg);
	/* If this one waits, the next will need a stack that has left the CPU's cache. */
	if (likely(core->idle_stacks != NULL))
		fiber_prefetch_stack(core->idle_stacks);
	enter(core, fiber, false);
}

struct fiber *
fiber_spawn_on(struct core *core, enum fiber_class class, fiber_fn *fn, void *arg)
{
	struct fiber *fiber = acquire(core, class, fn, arg);
	fiber->stack_pointer = NULL;
	fiber->state = FIBER_READY;
	list_push_back(&core->ready[class], &fiber->link);
	return fiber;
}

struct fiber *
fiber_spawn(enum fiber_class class, fiber_fn *fn, void *arg)
{
	return fiber_spawn_on(this_core(), class, fn, arg);
}

struct fiber *
wait_group_spawn(struct wait_group *group, enum fiber_class class, fiber_fn *fn, void *arg)
{
	struct fiber *fiber = fiber_spawn(class, fn, arg);
	fiber->group = group;
	wait_group_add(group);
	return fiber;
}

enum fiber_class fiber_set_class(enum fiber_class class)
{
	struct fiber *fiber = running_fiber();
	enum fiber_class previous = fiber->class;
	fiber->class = class;
	return previous;
}

void
fiber_yield(void)
{
	struct fiber *fiber = running_fiber();
	list_push_back(&fiber->core->next_round[fiber->class], &fiber->link);
	leave(fiber, FIBER_READY);
}

void
fiber_maybe_yield(void)
{
	struct core *core = this_core();
	if (core == NULL || core->view.fiber == NULL)
		return;
	if (likely(core->calls_until_slice_check-- > 0))
		return;
	if (core->backend->slice_is_over(core))
		fiber_yield();
}

void
fiber_stand_aside(void)
{
	struct fiber *fiber = running_fiber();
	list_push_back(&fiber->core->ready[fiber->class], &fiber->link);
	leave(fiber, FIBER_READY);
}

void
fiber_hasten(struct fiber *fiber)
{
	if (fiber->state != FIBER_READY)
		return;
	fiber->state = FIBER_HASTENED;
	list_remove(&fiber->link);
	list_push_front(&fiber->core->ready[fiber->class], &fiber->link);
}

void
fiber_run_hastened(void)
{
	struct list *queue = &this_core()->ready[FIBER_FOREGROUND];
	for (struct fiber *next; (next = list_first(queue, struct fiber, link)) != NULL &&
				 next->state == FIBER_HASTENED;)
		fiber_resume(next);
}

bool
fiber_others_are_ready(void)
{
	const struct core *core = this_core();
	return !list_is_empty(&core->ready[FIBER_FOREGROUND]) ||
	       !list_is_empty(&core->next_round[FIBER_FOREGROUND]);
}

void
fiber_set_background_share(unsigned percent)
{
	this_core()->background_share = MIN(MAX(percent, 5), 95);
}

void
fiber_park(void)
{
	leave(running_fiber(), FIBER_PARKED);
}

bool
fiber_park_until(uint64_t deadline)
{
	struct fiber *fiber = running_fiber();
	struct timers *timers = &fiber->core->timers;
	fiber->deadline = deadline;
	fiber->timed_out = false;
	list_push_back(&timers->recent, &fiber->link);
	timers->next_check = MIN(timers->next_check, deadline);
	leave(fiber, FIBER_PARKED_RECENTLY);
	return !fiber->timed_out;
}

void
fiber_sleep_until(uint64_t deadline)
{
	while (fiber_park_until(deadline))
		continue;
}

void
fiber_sleep(uint64_t duration_ns)
{
	clock_refresh();
	fiber_sleep_until(deadline_after(duration_ns));
}

/** False if @fiber is not parked. Otherwise the caller must queue it. */
static ALWAYS_INLINE bool
unpark(struct fiber *fiber)
{
	if (fiber->state == FIBER_PARKED_RECENTLY)
		list_remove(&fiber->link);
	else if (fiber->state == FIBER_PARKED_IN_HEAP)
		timers_remove_from_heap(&fiber->core->timers, fiber);
	else if (fiber->state != FIBER_PARKED)
		return false;
	fiber->state = FIBER_READY;
	return true;
}

void
fiber_wake(struct fiber *fiber)
{
	if (unpark(fiber))
		list_push_back(&fiber->core->ready[fiber->class], &fiber->link);
}

void
fiber_wake_first(struct fiber *fiber)
{
	if (unpark(fiber))
		list_push_front(&fiber->core->ready[fiber->class], &fiber->link);
}
