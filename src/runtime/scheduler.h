/* scheduler.h: a core's fibers, timers and mail, as a back end drives them. Private. */
#pragma once
#include <stdatomic.h>

#include "base/prefetch.h"
#include "base/prng.h"
#include "runtime/backend.h"
#include "runtime/budget.h"

#define SLICE_NS (200 * MICROSECOND)

enum fiber_state {
	FIBER_RUNNING,
	FIBER_READY,
	FIBER_HASTENED, /* Ready, and at the front of the queue. */
	FIBER_FINISHED,
	FIBER_PARKED,
	FIBER_PARKED_RECENTLY, /* With a deadline, in timers.recent. */
	FIBER_PARKED_IN_HEAP,
};

/** Lies at the top of its own stack. */
struct fiber {
	void *stack_pointer; /* NULL until it has started. */
	void *resumer_stack_pointer;
	union {
		struct list link; /* In a run queue or timers.recent. */
		struct fiber *next_idle;
	};
	struct core *core;
	enum fiber_state state;
	enum fiber_class class;
	fiber_fn *fn;
	void *arg;

	struct wait_group *group;
	uint64_t deadline;
	size_t heap_index;
	bool timed_out;
	struct trace *trace;

	struct list stack_link;
	uint8_t *stack_bottom;
	unsigned valgrind_stack;
	const void *asan_resumer_bottom;
	size_t asan_resumer_size;
	void *tsan_fiber;
	void *tsan_resumer;
};

/**
 * Nearly every deadline is cancelled long before it comes. So it starts in an unordered list, and
 * only those still there when the earliest one is due get sorted into the heap.
 */
struct timers {
	struct list recent;
	VEC(struct fiber *) heap;
	uint64_t next_check; /* No deadline is earlier. */
};

/** Messages for one core, newest first. */
struct outbox {
	struct core_message *newest;
	struct core_message *oldest;
};

struct budget {
	size_t limit;
	size_t target; /* The cache grows up to here. */
	uint64_t total;
	uint64_t used[MEMORY_USE_COUNT];
	struct semaphore background;
	struct list lenders;
	uint64_t next_measurement; /* NO_DEADLINE where resident memory is not measured. */
	uint64_t next_trim;
	bool is_past_limit; /* As last measured, with the cache at its smallest. */

	VEC(void *) spare_pages;
	size_t unneeded_spares; /* The fewest that there have been in this period. */
	uint64_t spare_period_end;
};

struct core {
	struct core_view view;
	const struct backend *backend;
	struct core **siblings; /* By index, this one included. */

	struct list ready[2];	   /* By class. */
	struct list next_round[2]; /* Those that yielded. */
	struct list hooks;
	struct timers timers;

	struct fiber *idle_stacks; /* Most recently used first. */
	size_t idle_stack_count;
	size_t idle_stacks_max;
	struct list stacks;
	uint64_t stack_count;
	struct budget budget;

	uint64_t slice_end;
	unsigned calls_until_slice_check;
	unsigned background_share;
	int64_t background_credit_ns;

	struct outbox *outboxes;
	VEC(unsigned) filled_outboxes;

	struct list traces;
	uint64_t traces_begun;
	enum log_level log_level;
	struct counters counters;
	struct prng prng;
	size_t random_bytes_left;
	uint8_t random_bytes[4096];

	/* Other cores write here, so it has a cache line to itself. Newest first. */
	_Alignas(64) _Atomic(struct core_message *) inbox;
};

static inline struct core *
this_core(void)
{
	return (struct core *)running_core;
}

/** @core is zeroed, apart from what @backend needs to read the clock and give random bytes. */
void core_init(struct core *core, const struct backend *backend, struct core **siblings,
	       unsigned index, unsigned count);
/** Drops the fibers that remain. */
void core_destroy(struct core *core);
/** Do what lies between two polls. @core is the running core. */
void core_step(struct core *core);
/** If not, the core may sleep until timers.next_check, mail or I/O. */
bool core_has_work(struct core *core);

struct fiber *fiber_spawn_on(struct core *core, enum fiber_class class, fiber_fn *fn, void *arg);
/** Take @fiber off its run queue and run it until it waits or ends. */
void fiber_resume(struct fiber *fiber);
/** fiber_wake(), but to the front of the queue. */
void fiber_wake_first(struct fiber *fiber);

/** Start fetching @fiber, and the outer frames of its stack. */
static inline void
fiber_prefetch_stack(const struct fiber *fiber)
{
	prefetch_bytes((const char *)fiber - 14 * CACHE_LINE_BYTES, 16 * CACHE_LINE_BYTES);
}

/** A fiber with a fresh stack. */
struct fiber *stack_map(struct core *core);
void stack_unmap(struct fiber *fiber);

void budget_init(struct core *core);
void budget_destroy(struct core *core);
/** Bring memory back within the target. No fiber is running. */
void budget_settle(struct core *core);

static inline void
budget_count(struct budget *budget, enum memory_use use, ptrdiff_t bytes)
{
	budget->used[use] += (uint64_t)bytes;
	budget->total += (uint64_t)bytes;
}

/** Wake the fibers whose deadline has come. */
void timers_expire(struct timers *timers, uint64_t now);
void timers_remove_from_heap(struct timers *timers, struct fiber *fiber);

/** False if there was no mail. */
bool mailbox_deliver(struct core *core);
void mailbox_flush(struct core *core);
