#include "storage/memtable/pool.h"

#include "runtime/budget.h"
#include "runtime/memory.h"

void *
pool_alloc_slowly(struct pool *pool, size_t size)
{
	if (pool->bytes_used < 2 * HUGE_PAGE_BYTES || size > HUGE_PAGE_BYTES / 16)
		return arena_alloc(&pool->small, size);
	uint8_t *page = budget_take_page();
	vec_push(&pool->small, &pool->pages, page);
	pool->bytes_used += pool->room;
	pool->next = page + size;
	pool->room = HUGE_PAGE_BYTES - size;
	return page;
}

void
pool_free(struct pool *pool)
{
	vec_for_each(page, &pool->pages)
		budget_return_page(*page);
	arena_free(&pool->small);
}
