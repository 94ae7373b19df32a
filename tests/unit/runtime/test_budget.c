#include "runtime/budget.h"
#include "runtime/host.h"
#include "runtime/memory.h"
#include "support/simulate.h"

#define LIMIT (64 * MIB)

static uint64_t
background_bytes(void)
{
	return counters_get(core_counters(), "memory_background_bytes");
}

static void
work_for_a_second(void *unused)
{
	(void)unused;
	SCOPED(budget_release) struct budget_grant grant = {0};
	assert_true(budget_reserve(&grant, 3 * MIB, NO_DEADLINE));
	assert_true(background_bytes() <= LIMIT / 8);
	fiber_sleep(SECOND);
}

FIBER_TEST(background_work_takes_turns_at_its_share)
{
	budget_set_limit(LIMIT);
	uint64_t start = clock_monotonic_ns();
	struct wait_group jobs = {0};
	for (int i = 0; i < 6; i++)
		wait_group_spawn(&jobs, FIBER_BACKGROUND, work_for_a_second, NULL);
	wait_group_wait(&jobs);
	assert_in_range(clock_monotonic_ns() - start, 3 * SECOND, 4 * SECOND - 1);
	assert_int_equal(background_bytes(), 0);
}

FIBER_TEST(a_job_larger_than_the_share_runs_alone)
{
	budget_set_limit(LIMIT);
	struct budget_grant large = {0}, small = {0};
	assert_true(budget_reserve(&large, GIB, NO_DEADLINE));
	assert_false(budget_reserve(&small, KIB, deadline_after(SECOND)));
	budget_release(&large);
	assert_true(budget_reserve(&small, KIB, deadline_after(SECOND)));
	budget_release(&small);
}

static void
cycle_a_page(void *unused)
{
	(void)unused;
	budget_set_limit(GIB);
	uint8_t *page = budget_take_page();
	*page = 7;
	budget_return_page(page);
	assert_ptr_equal(budget_take_page(), page);
	assert_int_equal(*page, 7);
	budget_return_page(page);
	assert_int_equal(counters_get(core_counters(), "memory_spare_bytes"), HUGE_PAGE_BYTES);

	budget_add(MEMORY_MEMTABLES, GIB - MIB);
	assert_false(budget_is_exhausted());
	fiber_sleep(MILLISECOND);
	assert_int_equal(counters_get(core_counters(), "memory_spare_bytes"), 0);
}

TEST(a_returned_page_is_used_again_unless_memory_is_short)
{
	host_run(&(struct host_options){.cores = 1}, cycle_a_page, NULL);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(background_work_takes_turns_at_its_share),
		cmocka_unit_test(a_job_larger_than_the_share_runs_alone),
		cmocka_unit_test(a_returned_page_is_used_again_unless_memory_is_short),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
