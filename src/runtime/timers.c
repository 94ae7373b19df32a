/* timers.c: parked fibers by deadline. */
#include "runtime/scheduler.h"

static void
place(struct timers *timers, size_t index, struct fiber *fiber)
{
	timers->heap.items[index] = fiber;
	fiber->heap_index = index;
}

/** Put @fiber where it belongs, starting from the hole at @index. */
static void
settle(struct timers *timers, size_t index, struct fiber *fiber)
{
	struct fiber **heap = timers->heap.items;
	while (index > 0 && heap[(index - 1) / 2]->deadline > fiber->deadline) {
		place(timers, index, heap[(index - 1) / 2]);
		index = (index - 1) / 2;
	}
	for (size_t child; (child = 2 * index + 1) < timers->heap.count; index = child) {
		if (child + 1 < timers->heap.count &&
		    heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= fiber->deadline)
			break;
		place(timers, index, heap[child]);
	}
	place(timers, index, fiber);
}

void
timers_remove_from_heap(struct timers *timers, struct fiber *fiber)
{
	struct fiber *last = timers->heap.items[--timers->heap.count];
	if (last != fiber)
		settle(timers, fiber->heap_index, last);
}

void
timers_expire(struct timers *timers, uint64_t now)
{
	if (now < timers->next_check)
		return;
	list_for_each_safe(link, &timers->recent) {
		struct fiber *fiber = container_of(link, struct fiber, link);
		list_remove(link);
		fiber->state = FIBER_PARKED_IN_HEAP;
		vec_push(NULL, &timers->heap, fiber);
		settle(timers, timers->heap.count - 1, fiber);
	}
	while (timers->heap.count > 0 && timers->heap.items[0]->deadline <= now) {
		timers->heap.items[0]->timed_out = true;
		fiber_wake(timers->heap.items[0]);
	}
	timers->next_check = timers->heap.count > 0 ? timers->heap.items[0]->deadline : NO_DEADLINE;
}
