#include "runtime/sync.h"

/* GCC sees a waiter on the stack go into the queue, but not that its waker takes it out. */
#if __GNUC__ >= 12
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif

/** Lives on the waiting fiber's stack. */
struct waiter {
	struct waiter *next;
	struct waiter *previous;
	struct fiber *fiber;
	size_t units; /* Wanted from a semaphore. */
	bool chosen;
};

static void
remove_waiter(struct wait_queue *queue, struct waiter *waiter)
{
	*(waiter->previous ? &waiter->previous->next : &queue->first) = waiter->next;
	*(waiter->next ? &waiter->next->previous : &queue->last) = waiter->previous;
}

static inline bool
wait_for_turn(struct wait_queue *queue, size_t units, uint64_t deadline)
{
	struct waiter waiter = {.previous = queue->last, .fiber = fiber_self(), .units = units};
	*(queue->last ? &queue->last->next : &queue->first) = &waiter;
	queue->last = &waiter;
	while (!waiter.chosen) {
		if (deadline == NO_DEADLINE) {
			fiber_park();
		} else if (!fiber_park_until(deadline) && !waiter.chosen) {
			remove_waiter(queue, &waiter);
			return false;
		}
	}
	return true;
}

void
wait_queue_wait(struct wait_queue *queue)
{
	wait_for_turn(queue, 0, NO_DEADLINE);
}

bool
wait_queue_wait_until(struct wait_queue *queue, uint64_t deadline)
{
	return wait_for_turn(queue, 0, deadline);
}

bool
wait_queue_wake_one(struct wait_queue *queue)
{
	struct waiter *waiter = queue->first;
	if (waiter == NULL)
		return false;
	remove_waiter(queue, waiter);
	waiter->chosen = true;
	fiber_wake(waiter->fiber);
	return true;
}

void
wait_queue_wake_all(struct wait_queue *queue)
{
	while (wait_queue_wake_one(queue))
		continue;
}

void
event_set(struct event *event)
{
	event->is_set = true;
	wait_queue_wake_all(&event->waiters);
}

void
event_reset(struct event *event)
{
	event->is_set = false;
}

void
event_wait(struct event *event)
{
	event_wait_until(event, NO_DEADLINE);
}

bool
event_wait_until(struct event *event, uint64_t deadline)
{
	return event->is_set || wait_queue_wait_until(&event->waiters, deadline);
}

void
wait_group_add(struct wait_group *group)
{
	group->pending++;
}

void
wait_group_done(struct wait_group *group)
{
	ASSERT(group->pending > 0);
	if (--group->pending == 0)
		wait_queue_wake_all(&group->waiters);
}

void
wait_group_wait(struct wait_group *group)
{
	wait_group_wait_until(group, NO_DEADLINE);
}

bool
wait_group_wait_until(struct wait_group *group, uint64_t deadline)
{
	while (group->pending > 0) {
		if (!wait_queue_wait_until(&group->waiters, deadline))
			return false;
	}
	return true;
}

struct mutex *
mutex_lock(struct mutex *mutex)
{
	bool locked = mutex_lock_until(mutex, NO_DEADLINE);
	ASSERT(locked);
	return mutex;
}

bool
mutex_lock_until(struct mutex *mutex, uint64_t deadline)
{
	if (mutex->locked)
		return wait_queue_wait_until(&mutex->waiters, deadline);
	mutex->locked = true;
	return true;
}

void
mutex_unlock(struct mutex *mutex)
{
	ASSERT(mutex->locked);
	/* It passes straight to the first waiter, so that no newcomer gets in between. */
	mutex->locked = wait_queue_wake_one(&mutex->waiters);
}

void
mutex_release(struct mutex **mutex)
{
	if (*mutex != NULL)
		mutex_unlock(*mutex);
}

bool
semaphore_try_acquire(struct semaphore *semaphore, size_t units)
{
	if (units > semaphore->available || !wait_queue_is_empty(&semaphore->waiters))
		return false;
	semaphore->available -= units;
	return true;
}

bool
semaphore_acquire_until(struct semaphore *semaphore, size_t units, uint64_t deadline)
{
	if (semaphore_try_acquire(semaphore, units) ||
	    wait_for_turn(&semaphore->waiters, units, deadline))
		return true;
	/* This request may have been holding smaller ones back. */
	semaphore_release(semaphore, 0);
	return false;
}

void
semaphore_release(struct semaphore *semaphore, size_t units)
{
	struct wait_queue *waiters = &semaphore->waiters;
	semaphore->available += units;
	while (waiters->first != NULL && waiters->first->units <= semaphore->available) {
		semaphore->available -= waiters->first->units;
		wait_queue_wake_one(waiters);
	}
}
