#include "runtime/scheduler.h"

#define NO_LIMIT (SIZE_MAX / 2 / CORES_MAX)
#define MEASURING_PERIOD (10 * MILLISECOND)
#define TRIMMING_PERIOD (250 * MILLISECOND)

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
	return budget->is_past_limit || budget->total > budget->limit + budget->used[MEMORY_CACHE];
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

/* Shrink the caches until @in_use is down to the target, and return what it then is. */
static size_t
call_in_loans(struct budget *budget, size_t in_use)
{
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
