#include "support/simulate.h"

struct trace {
	char text[64];
	struct fiber *parked;
};

static void
note(struct trace *trace, char letter)
{
	trace->text[strlen(trace->text)] = letter;
}

static void
park_between_notes(void *arg)
{
	struct trace *trace = arg;
	note(trace, 'a');
	trace->parked = fiber_self();
	fiber_park();
	note(trace, 'c');
}

FIBER_TEST(a_started_fiber_runs_at_once_and_hands_back_when_it_parks)
{
	struct trace trace = {0};
	struct fiber *self = fiber_self();
	fiber_start(park_between_notes, &trace);
	assert_ptr_equal(fiber_self(), self);
	note(&trace, 'b');
	fiber_wake(trace.parked);
	fiber_wake(trace.parked);
	fiber_yield();
	assert_string_equal(trace.text, "abc");
}

struct sleeper {
	struct fiber *fiber;
	uint64_t deadline;
	uint64_t resumed_at;
	bool woken;
	bool park_result;
};

static void
park_until_deadline(void *arg)
{
	struct sleeper *sleeper = arg;
	sleeper->park_result = fiber_park_until(sleeper->deadline);
	sleeper->resumed_at = clock_monotonic_ns();
}

FIBER_TEST(deadlines_come_on_time_whichever_others_are_cancelled)
{
	struct sleeper sleepers[300] = {0};
	struct wait_group group = {0};
	for (size_t index = 0; index < ARRAY_SIZE(sleepers); index++) {
		sleepers[index].deadline = deadline_after(MILLISECOND + random_below(SECOND));
		sleepers[index].fiber = wait_group_spawn(&group, FIBER_FOREGROUND,
							 park_until_deadline, &sleepers[index]);
	}
	fiber_yield();
	for (int round = 0; round < 200; round++) {
		struct sleeper *sleeper = &sleepers[random_below(ARRAY_SIZE(sleepers))];
		if (!sleeper->woken && sleeper->deadline > clock_monotonic_ns()) {
			sleeper->woken = true;
			fiber_wake(sleeper->fiber);
		}
		fiber_sleep(random_below(5 * MILLISECOND));
	}
	wait_group_wait(&group);
	for (size_t index = 0; index < ARRAY_SIZE(sleepers); index++) {
		struct sleeper *sleeper = &sleepers[index];
		assert_int_equal(sleeper->park_result, sleeper->woken);
		if (!sleeper->woken)
			assert_in_range(sleeper->resumed_at, sleeper->deadline,
					sleeper->deadline + 2 * MICROSECOND);
	}
}

struct contest {
	struct mutex mutex;
	struct semaphore semaphore;
	size_t holders;
	size_t units_held;
	size_t timeouts;
};

static void
contend(void *arg)
{
	struct contest *contest = arg;
	for (int round = 0; round < 50; round++) {
		size_t units = 1 + random_below(5);
		if (!semaphore_acquire_until(&contest->semaphore, units,
					     deadline_after(random_below(5 * MILLISECOND)))) {
			contest->timeouts++;
			continue;
		}
		contest->units_held += units;
		assert_true(contest->units_held <= 8);
		{
			SCOPED(mutex_release) struct mutex *lock = mutex_lock(&contest->mutex);
			assert_int_equal(contest->holders++, 0);
			fiber_sleep(random_below(MILLISECOND));
			contest->holders--;
		}
		contest->units_held -= units;
		semaphore_release(&contest->semaphore, units);
	}
}

FIBER_TEST(locks_exclude_and_lose_nothing_to_timeouts)
{
	struct contest contest = {.semaphore.available = 8};
	struct wait_group group = {0};
	for (int index = 0; index < 10; index++)
		wait_group_spawn(&group, index % 2, contend, &contest);
	wait_group_wait(&group);
	assert_in_range(contest.timeouts, 1, 499);
	assert_int_equal(contest.semaphore.available, 8);
	assert_false(contest.mutex.locked);
}

static void
set_event(void *arg)
{
	event_set(arg);
}

FIBER_TEST(an_event_times_out_until_it_is_set)
{
	struct event event = {0};
	assert_false(event_wait_until(&event, deadline_after(SECOND)));
	fiber_spawn(FIBER_BACKGROUND, set_event, &event);
	assert_true(event_wait_until(&event, deadline_after(SECOND)));
	assert_true(event_wait_until(&event, 0));
}

struct traced_hook {
	struct core_hook hook;
	struct trace trace;
};

static void
note_hook(struct core_hook *hook)
{
	note(&container_of(hook, struct traced_hook, hook)->trace, 'h');
}

static void
arm_hook(void *arg)
{
	struct traced_hook *traced = arg;
	core_hook_arm(&traced->hook);
	note(&traced->trace, 'f');
}

FIBER_TEST(a_hook_runs_once_after_the_ready_fibers)
{
	struct traced_hook traced = {.hook.run = note_hook};
	for (int index = 0; index < 3; index++)
		fiber_spawn(FIBER_FOREGROUND, arm_hook, &traced);
	fiber_yield();
	core_hook_arm(&traced.hook);
	core_hook_disarm(&traced.hook);
	fiber_yield();
	assert_string_equal(traced.trace.text, "fffh");
}

FIBER_TEST(background_work_runs_beside_a_busy_foreground)
{
	struct event event = {0};
	fiber_spawn(FIBER_BACKGROUND, set_event, &event);
	for (int round = 0; round < 100 && !event.is_set; round++)
		fiber_yield();
	assert_true(event.is_set);
}

static struct error *
fail_on_odd_cores(void *arg, struct arena *arena)
{
	((bool *)arg)[core_index()] = true;
	fiber_sleep(random_below(MILLISECOND));
	return core_index() % 2 ? error_invalid(arena, "core %u", core_index()) : NULL;
}

static void
try_on_all_cores(void *unused)
{
	(void)unused;
	SCOPED(arena_free) struct arena arena = {0};
	bool visited[4] = {0};
	assert_error(core_try_all(&arena, fail_on_odd_cores, visited), ERROR_INVALID, "core 1");
	assert_memory_equal(visited, "\1\1\1\1", 4);
}

TEST(a_task_on_all_cores_reports_the_first_error)
{
	simulate(1, 4, try_on_all_cores, NULL);
}

struct relay {
	struct fiber *aside;
	unsigned under_way;
	unsigned most_under_way;
};

/* As a lookup does, whose work the next one finishes. */
static void
hasten_and_stand_aside(void *arg)
{
	struct relay *relay = arg;
	relay->under_way++;
	relay->most_under_way = MAX(relay->most_under_way, relay->under_way);
	if (relay->aside != NULL)
		fiber_hasten(relay->aside);
	relay->aside = fiber_self();
	fiber_stand_aside();
	if (relay->aside == fiber_self())
		relay->aside = NULL;
	relay->under_way--;
}

static void
call_next_core(void *relay)
{
	core_call(1, hasten_and_stand_aside, relay);
}

static void
send_a_batch_of_calls(void *relay)
{
	struct wait_group callers = {0};
	for (int i = 0; i < 20; i++)
		wait_group_spawn(&callers, FIBER_FOREGROUND, call_next_core, relay);
	wait_group_wait(&callers);
}

/* Or a whole batch of reads would hold their rows before the first is counted. */
TEST(a_hastened_call_ends_before_more_mail_is_served)
{
	struct relay relay = {0};
	simulate(1, 2, send_a_batch_of_calls, &relay);
	assert_int_equal(relay.most_under_way, 2);
}

static void
await_event(void *event)
{
	event_wait(event);
}

/* As the connections among many shards of many nodes need. */
FIBER_TEST(there_may_be_more_stacks_than_half_of_the_mappings_of_a_process)
{
	struct event event = {0};
	struct wait_group group = {0};
	for (int i = 0; i < 33000; i++)
		wait_group_spawn(&group, FIBER_FOREGROUND, await_event, &event);
	event_set(&event);
	wait_group_wait(&group);
	assert_int_equal(group.pending, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_started_fiber_runs_at_once_and_hands_back_when_it_parks),
		cmocka_unit_test(deadlines_come_on_time_whichever_others_are_cancelled),
		cmocka_unit_test(locks_exclude_and_lose_nothing_to_timeouts),
		cmocka_unit_test(there_may_be_more_stacks_than_half_of_the_mappings_of_a_process),
		cmocka_unit_test(an_event_times_out_until_it_is_set),
		cmocka_unit_test(a_hook_runs_once_after_the_ready_fibers),
		cmocka_unit_test(background_work_runs_beside_a_busy_foreground),
		cmocka_unit_test(a_task_on_all_cores_reports_the_first_error),
		cmocka_unit_test(a_hastened_call_ends_before_more_mail_is_served),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
