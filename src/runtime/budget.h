/*
 * budget.h: the running core's part of --memory. Each use keeps to a share of its own, and the
 * cache has what the others leave. Memory that nobody declares is measured, and also comes out of
 * the cache.
 */
#pragma once
#include "base/list.h"

enum memory_use {
	MEMORY_MEMTABLES,
	MEMORY_CACHE,
	MEMORY_INDEXES, /* What open files keep in memory. */
	MEMORY_CONNECTIONS,
	MEMORY_REQUESTS,
	MEMORY_STACKS,
	MEMORY_BACKGROUND, /* Grants. */
	MEMORY_SPARE,	   /* Pages that wait for the next memtable. */
	MEMORY_USE_COUNT,
};

/** What a waiting request is taken to cost beyond its bytes: a stack and an arena. */
#define BUDGET_REQUEST_BYTES (20 * KIB)

/** Until this is called, the core has no limit. No grant may be held. */
void budget_set_limit(size_t bytes);
size_t budget_limit(void);
/** How many requests from clients, and again from peers, may be under way on this core. */
size_t budget_requests_max(void);

/** Declare that @use has grown or shrunk by @bytes. Never yields, and needs no running core. */
void budget_add(enum memory_use use, ptrdiff_t bytes);
/** Whether memory is over the limit with nothing left to give back: take on little new work. */
bool budget_is_exhausted(void);

/** Memory for a compaction, a stream or a repair. Zeroed, it is empty. */
struct budget_grant {
	size_t bytes;
};

/**
 * Wait in turn for @bytes of the eighth of the limit that background work shares; a larger request
 * gets all of it. False if @deadline came first. Hold one grant at a time, and give a deadline if
 * another node waits for the outcome. Yields.
 */
MUST_USE bool budget_reserve(struct budget_grant *grant, size_t bytes, uint64_t deadline);
/** On the same core. For SCOPED(). */
void budget_release(struct budget_grant *grant);

/** A cache. Its memory is declared as MEMORY_CACHE. */
struct budget_lender {
	/* Free some memory, and return how much. Runs between fibers, and must not yield. */
	size_t (*give_back)(struct budget_lender *lender);
	struct list link;
};

/** Remove it with list_remove(). */
void budget_add_lender(struct budget_lender *lender);
/** Whether a cache may take @bytes more. May make a system call. */
bool budget_can_lend(size_t bytes);

/**
 * A huge page for memory that comes and goes in cycles; not zeroed. Pages that come back are kept
 * while they are in demand and memory allows, since a new one can stop the core for milliseconds.
 */
__attribute__((returns_nonnull)) void *budget_take_page(void);
void budget_return_page(void *page);
