/* mailbox.h: how the cores of one host talk. */
#pragma once
#include "runtime/fiber.h"

/** Embed it in what you send. */
struct core_message {
	struct core_message *next;
	/* Runs on the receiver, outside any fiber; use fiber_start() for work that may yield. */
	void (*deliver)(struct core_message *message);
};

/**
 * Send @message to @core, which may be this one. Messages leave in batches, once the runnable
 * fibers have had their turn, and those from one core to another stay in order. The receiver sees
 * all that the sender wrote before, and owns the message: it may post it back as the reply.
 */
void core_post(unsigned core, struct core_message *message);

/** Run @fn in a fiber on @core and wait for it; on this core, just call it. Yields. */
void core_call(unsigned core, fiber_fn *fn, void *arg);
/** Run @fn in a fiber on every core at once, and wait for all. Yields. */
void core_call_all(fiber_fn *fn, void *arg);

struct arena;
typedef struct error *core_task_fn(void *arg, struct arena *arena);

/**
 * core_call_all() for work that can fail. Each core gets an arena that lasts for the call. Returns
 * a copy, in @arena, of the error from the lowest core that had one. Yields.
 */
MUST_USE struct error *core_try_all(struct arena *arena, core_task_fn *fn, void *arg);
