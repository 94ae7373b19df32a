#include "runtime/memory.h"
#include "runtime/scheduler.h"

#define NO_LIMIT (SIZE_MAX / 2 / CORES_MAX)
#define MEASURING_PERIOD (10 * MILLISECOND)
#define TRIMMING_PERIOD (250 * MILLISECOND)
#define SPARE_PERIOD (30 * SECOND)

enum {
	/* Parts of the limit. The headroom is for what grows before the cache can shrink. */
	HEADROOM_DIVISOR = 16,
	CACHE_FLOOR_DIVISOR = 16,
	BACKGROUND_DIVISOR = 8,
	WAITING_REQUESTS_DIVISOR = 8,

	WAITING_REQUESTS_MIN = 256,
	SPARE_STACKS = 64,
};

static const char *const counter_names[MEMORY_USE_COUNT] = {
	[MEMORY_MEMTABLES] = "memory_memtable_bytes",
	[MEMORY_CACHE] = "memory_cache_bytes",
	[MEMORY_INDEXES] = "memory_index_bytes",
	[MEMORY_CONNECTIONS] = "memory_connection_bytes",
	[MEMORY_REQUESTS] = "memory_request_bytes",
	[MEMORY_STACKS] = "memory_stack_bytes",
	[MEMORY_BACKGROUND] = "memory_background_bytes",
	[MEMORY_SPARE] = "memory_spare_bytes",
};

static void
set_shares(struct budget *budget, size_t limit)
{
	budget->limit = limit;
	budget->target = limit - limit / HEADROOM_DIVISOR;
	budget->background.available = limit / BACKGROUND_DIVISOR;
}

void
budget_init(struct core *core)
{
	struct budget *budget = &core->budget;
	set_shares(budget, NO_LIMIT);
	budget->next_measurement = NO_DEADLINE;
	list_init(&budget->lenders);
	for (size_t use = 0; use < MEMORY_USE_COUNT; use++)
		counters_add(&core->counters, counter_names[use], COUNTER_GAUGE,
			     &budget->used[use]);
}

void
budget_set_limit(size_t bytes)
{
	struct core *core = this_core();
	ASSERT(core->budget.used[MEMORY_BACKGROUND] == 0);
	set_shares(&core->budget, MIN(bytes, NO_LIMIT));
	core->idle_stacks_max = MIN(core->idle_stacks_max, budget_requests_max() + SPARE_STACKS);
	if (core->backend->resident_bytes == NULL)
		return;
	core->backend->fit_heap(bytes);
	core->budget.next_measurement = 0;
}

size_t
budget_limit(void)
{
	return this_core() != NULL ? this_core()->budget.limit : NO_LIMIT;
}

size_t
budget_requests_max(void)
{
	return MAX(budget_limit() / WAITING_REQUESTS_DIVISOR / BUDGET_REQUEST_BYTES,
		   WAITING_REQUESTS_MIN);
}

void
budget_add(enum memory_use use, ptrdiff_t bytes)
{
	if (this_core() != NULL)
		budget_count(&this_core()->budget, use, bytes);
}

bool
budget_is_exhausted(void)
{
	const struct budget *budget = &this_core()->budget;
	return budget->is_past_limit || budget->total > budget->limit + budget->used[MEMORY_CACHE] +
								budget->used[MEMORY_SPARE];
}

bool
budget_reserve(struct budget_grant *grant, size_t bytes, uint64_t deadline)
{
	struct budget *budget = &this_core()->budget;
	ASSERT(grant->bytes == 0);
	bytes = MIN(bytes, budget->limit / BACKGROUND_DIVISOR);
	if (!semaphore_acquire_until(&budget->background, bytes, deadline))
		return false;
	grant->bytes = bytes;
	budget_count(budget, MEMORY_BACKGROUND, (ptrdiff_t)bytes);
	return true;
}

void
budget_release(struct budget_grant *grant)
{
	struct budget *budget = &this_core()->budget;
	budget_count(budget, MEMORY_BACKGROUND, -(ptrdiff_t)grant->bytes);
	semaphore_release(&budget->background, grant->bytes);
	grant->bytes = 0;
}

void
budget_add_lender(struct budget_lender *lender)
{
	list_push_back(&this_core()->budget.lenders, &lender->link);
}

/* This core's even part of what the process has resident; 0 where that is not measured. */
static size_t
measure(const struct core *core)
{
	if (core->budget.next_measurement == NO_DEADLINE)
		return 0;
	return core->backend->resident_bytes() / core->view.count;
}

static size_t
cache_floor(const struct budget *budget)
{
	return budget->limit / CACHE_FLOOR_DIVISOR;
}

bool
budget_can_lend(size_t bytes)
{
	const struct core *core = this_core();
	const struct budget *budget = &core->budget;
	return budget->used[MEMORY_CACHE] < cache_floor(budget) ||
	       (budget->total + bytes <= budget->target && measure(core) + bytes <= budget->target);
}

static void *
pop_spare(struct budget *budget)
{
	void *page = budget->spare_pages.items[--budget->spare_pages.count];
	budget->unneeded_spares = MIN(budget->unneeded_spares, budget->spare_pages.count);
	budget_count(budget, MEMORY_SPARE, -(ptrdiff_t)HUGE_PAGE_BYTES);
	ASAN_UNPOISON_MEMORY_REGION(page, HUGE_PAGE_BYTES);
	return page;
}

void *
budget_take_page(void)
{
	struct core *core = this_core();
	if (core == NULL || core->budget.spare_pages.count == 0)
		return big_memory_alloc(HUGE_PAGE_BYTES);
	return pop_spare(&core->budget);
}

void
budget_return_page(void *page)
{
	struct core *core = this_core();
	if (core == NULL || core->budget.next_measurement == NO_DEADLINE) {
		big_memory_free(page, HUGE_PAGE_BYTES);
		return;
	}
	ASAN_POISON_MEMORY_REGION(page, HUGE_PAGE_BYTES);
	vec_push(NULL, &core->budget.spare_pages, page);
	budget_count(&core->budget, MEMORY_SPARE, HUGE_PAGE_BYTES);
}

static void
free_spares(struct budget *budget, size_t count)
{
	while (count-- > 0)
		pages_unmap(pop_spare(budget), HUGE_PAGE_BYTES);
}

static void
free_unneeded_spares(struct budget *budget)
{
	if (clock_monotonic_ns() < budget->spare_period_end)
		return;
	free_spares(budget, budget->unneeded_spares);
	budget->unneeded_spares = budget->spare_pages.count;
	budget->spare_period_end = deadline_after(SPARE_PERIOD);
}

void
budget_destroy(struct core *core)
{
	free_spares(&core->budget, core->budget.spare_pages.count);
	vec_free(&core->budget.spare_pages);
}

/* Free spares and shrink the caches until @in_use is down to the target; return what it then is. */
static size_t
call_in_loans(struct budget *budget, size_t in_use)
{
	for (; in_use > budget->target && budget->spare_pages.count > 0;
	     in_use -= MIN(HUGE_PAGE_BYTES, in_use))
		free_spares(budget, 1);
	list_for_each(link, &budget->lenders) {
		struct budget_lender *lender = container_of(link, struct budget_lender, link);
		size_t freed = 1;
		while (in_use > budget->target && freed > 0 &&
		       budget->used[MEMORY_CACHE] >= cache_floor(budget) + HUGE_PAGE_BYTES) {
			freed = lender->give_back(lender);
			in_use -= MIN(freed, in_use);
		}
	}
	return in_use;
}

/* What a burst left free in the allocator would keep the cache small for good. */
static size_t
trim_heap(struct core *core, size_t resident)
{
	struct budget *budget = &core->budget;
	if (resident + 2 * HUGE_PAGE_BYTES <= budget->target ||
	    resident <= budget->total + budget->limit / HEADROOM_DIVISOR ||
	    clock_monotonic_ns() < budget->next_trim)
		return resident;
	budget->next_trim = deadline_after(TRIMMING_PERIOD * core->view.count);
	core->backend->trim_heap();
	return measure(core);
}

void
budget_settle(struct core *core)
{
	struct budget *budget = &core->budget;
	call_in_loans(budget, budget->total);
	if (clock_monotonic_ns() < budget->next_measurement)
		return;
	budget->next_measurement = deadline_after(MEASURING_PERIOD);
	free_unneeded_spares(budget);
	size_t resident = call_in_loans(budget, trim_heap(core, measure(core)));
	budget->is_past_limit = resident > budget->limit &&
				budget->used[MEMORY_CACHE] < cache_floor(budget) + HUGE_PAGE_BYTES;
	while (budget->is_past_limit && core->idle_stack_count > SPARE_STACKS) {
		struct fiber *idle = core->idle_stacks;
		core->idle_stacks = idle->next_idle;
		core->idle_stack_count--;
		stack_unmap(idle);
	}
}
