/* pool.h: a memtable's memory, which is only ever released whole. */
#pragma once
#include "base/vec.h"

/** Zeroed, it is empty. It starts small, as most tables are, and moves on to huge pages. */
struct pool {
	struct arena small;
	VEC(void *) pages;
	uint8_t *next;
	size_t room;
	size_t bytes_used;
};

void *pool_alloc_slowly(struct pool *pool, size_t size);
void pool_free(struct pool *pool);

/** Not zeroed; aligned to 8 bytes. */
static inline void *
pool_alloc(struct pool *pool, size_t size)
{
	size = align_up(size, 8);
	pool->bytes_used += size;
	if (size > pool->room)
		return pool_alloc_slowly(pool, size);
	pool->room -= size;
	pool->next += size;
	return pool->next - size;
}
