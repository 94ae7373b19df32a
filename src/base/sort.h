/* sort.h: sorting what is mostly in order already. */
#pragma once
#include "base/base.h"

/** qsort(), after one pass has shown that it is needed. */
static inline void
sort_unless_sorted(void *items, size_t count, size_t size,
		   int (*compare)(const void *, const void *))
{
	for (size_t i = 1; i < count; i++) {
		if (compare((char *)items + (i - 1) * size, (char *)items + i * size) > 0) {
			qsort(items, count, size, compare);
			return;
		}
	}
}
