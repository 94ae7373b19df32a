/*
 * stack.c: the memory of a fiber.
 *
 *   low  | guard | stack, growing down <- | struct fiber | stagger |  high
 */
#include <sys/mman.h>

#include "runtime/sanitizers.h"

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(low, high) 0
#define VALGRIND_STACK_DEREGISTER(id) (void)(id)
#endif

/* Wide enough that no frame steps over it, and a whole page on every kernel. */
#define GUARD_BYTES (64 * KIB)
#define STAGGER_BYTES (4 * KIB)
#define USABLE_BYTES (FIBER_STACK_BYTES + STAGGER_BYTES)

/* Each takes two mappings, so these take half of what vm.max_map_count allows by default. */
#define PROTECTED_STACKS_MAX 16384

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* The kernel's limit is on the process, however many hosts it simulates. */
static _Atomic size_t stacks_in_process;

static uint8_t *
map_with_guard(void)
{
	uint8_t *mapping = mmap(NULL, GUARD_BYTES + USABLE_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
	if (mapping == MAP_FAILED)
		return NULL;
	if (stacks_in_process++ < PROTECTED_STACKS_MAX)
		return mprotect(mapping, GUARD_BYTES, PROT_NONE) == 0 ? mapping : NULL;
	/* These join into one mapping. Before Linux 6.13 their guards are only unused gaps. */
	madvise(mapping, GUARD_BYTES + USABLE_BYTES, MADV_NOHUGEPAGE);
	madvise(mapping, GUARD_BYTES, MADV_GUARD_INSTALL);
	return mapping;
}

struct fiber *
stack_map(struct core *core)
{
	uint8_t *mapping = map_with_guard();
	if (mapping == NULL)
		panic(__FILE__, __LINE__, "no memory for a fiber's stack; see vm.max_map_count");

	/* Stacks that all began at the same offset in a page would fight over a few cache sets. */
	size_t stagger = core->stack_count * 23 * 64 % STAGGER_BYTES;
	uint8_t *bottom = mapping + GUARD_BYTES;
	uint8_t *top = bottom + USABLE_BYTES - stagger - align_up(sizeof(struct fiber), 64);
	struct fiber *fiber = (struct fiber *)top;
	fiber->core = core;
	fiber->stack_bottom = bottom;
	fiber->valgrind_stack = VALGRIND_STACK_REGISTER(bottom, top);
#if WITH_TSAN
	fiber->tsan_fiber = __tsan_create_fiber(0);
#endif
	list_push_back(&core->stacks, &fiber->stack_link);
	core->stack_count++;
	budget_count(&core->budget, MEMORY_STACKS, BUDGET_REQUEST_BYTES);
	return fiber;
}

void
stack_unmap(struct fiber *fiber)
{
	uint8_t *bottom = fiber->stack_bottom;
	list_remove(&fiber->stack_link);
	fiber->core->stack_count--;
	budget_count(&fiber->core->budget, MEMORY_STACKS, -(ptrdiff_t)BUDGET_REQUEST_BYTES);
	VALGRIND_STACK_DEREGISTER(fiber->valgrind_stack);
#if WITH_TSAN
	__tsan_destroy_fiber(fiber->tsan_fiber);
#endif
	/* A dropped fiber leaves its frames' red zones behind. */
	if (fiber->state != FIBER_FINISHED)
		ASAN_UNPOISON_MEMORY_REGION(bottom, USABLE_BYTES);
	munmap(bottom - GUARD_BYTES, GUARD_BYTES + USABLE_BYTES);
	stacks_in_process--;
}
