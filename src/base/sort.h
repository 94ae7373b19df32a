/* sort.h: helpers for qsort(). */
#pragma once
#include "base/slice.h"

/** For qsort() and bsearch(), of slices or of anything that begins with one. */
static inline int
compare_slices(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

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
