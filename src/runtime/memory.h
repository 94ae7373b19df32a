/* memory.h: large blocks straight from the kernel, for memtables and caches. */
#pragma once
#include "base/base.h"

#define HUGE_PAGE_BYTES (2 * MIB)

/**
 * Zeroed and page-aligned; resident only once touched. A multiple of HUGE_PAGE_BYTES is aligned to
 * that and gets huge pages where possible, so its first touch makes 2 MiB resident. Makes system
 * calls: keep and reuse blocks on a hot path. Failure aborts.
 */
__attribute__((returns_nonnull)) void *big_memory_alloc(size_t size);
/** @size is the one it was allocated with. Any core of the host may free it. */
void big_memory_free(void *memory, size_t size);
