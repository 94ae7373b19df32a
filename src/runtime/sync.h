/* sync.h: how the fibers of one core wait for each other. All are ready to use when zeroed. */
#pragma once
#include "runtime/fiber.h"

/** A condition variable, first in first out. Check the condition again after waiting. */
struct wait_queue {
	struct waiter *first;
	struct waiter *last;
};

/** Yields. */
void wait_queue_wait(struct wait_queue *queue);
/** False if @deadline came first. Yields. */
bool wait_queue_wait_until(struct wait_queue *queue, uint64_t deadline);
/** False if nobody waited. A woken fiber does not touch the queue again. */
bool wait_queue_wake_one(struct wait_queue *queue);
void wait_queue_wake_all(struct wait_queue *queue);

static inline bool
wait_queue_is_empty(const struct wait_queue *queue)
{
	return queue->first == NULL;
}

/** Stays set until it is reset. */
struct event {
	bool is_set;
	struct wait_queue waiters;
};

void event_set(struct event *event);
void event_reset(struct event *event);
/** Yields unless it is set. */
void event_wait(struct event *event);
/** False if @deadline came first. Yields unless it is set. */
bool event_wait_until(struct event *event, uint64_t deadline);

/** Counts unfinished jobs. */
struct wait_group {
	size_t pending;
	struct wait_queue waiters;
};

void wait_group_add(struct wait_group *group);
void wait_group_done(struct wait_group *group);
/** fiber_spawn() for a fiber that counts as a job until it ends. */
struct fiber *wait_group_spawn(struct wait_group *group, enum fiber_class class, fiber_fn *fn,
			       void *arg);
/** Yields until no job is pending. */
void wait_group_wait(struct wait_group *group);
/** False if @deadline came first. Yields. */
bool wait_group_wait_until(struct wait_group *group, uint64_t deadline);

/** Fair, and not recursive. */
struct mutex {
	bool locked;
	struct wait_queue waiters;
};

/** Yields if it is held. Returns @mutex, for SCOPED(mutex_release). */
struct mutex *mutex_lock(struct mutex *mutex);
/** False if @deadline came first. Yields if it is held. */
MUST_USE bool mutex_lock_until(struct mutex *mutex, uint64_t deadline);
void mutex_unlock(struct mutex *mutex);
void mutex_release(struct mutex **mutex);

/** Fair: a large request is not overtaken. Set available to begin with. */
struct semaphore {
	size_t available;
	struct wait_queue waiters;
};

/** Wait until @units are free. False if @deadline came first. Yields. */
MUST_USE bool semaphore_acquire_until(struct semaphore *semaphore, size_t units, uint64_t deadline);
MUST_USE bool semaphore_try_acquire(struct semaphore *semaphore, size_t units);
void semaphore_release(struct semaphore *semaphore, size_t units);
