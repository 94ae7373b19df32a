/* prefetch.h: starting to fetch memory that will be needed soon. Any address is harmless. */
#pragma once
#include "base/base.h"

#define CACHE_LINE_BYTES ((size_t)64)

static inline void
prefetch(const void *address)
{
	__builtin_prefetch(address);
	/* GCC takes a function that only prefetches to have no effect, and drops calls of it. */
	__asm__ volatile("");
}

static inline void
prefetch_bytes(const void *start, size_t size)
{
#pragma GCC unroll 16
	for (size_t offset = 0; offset < size; offset += CACHE_LINE_BYTES)
		prefetch((const char *)start + offset);
}
