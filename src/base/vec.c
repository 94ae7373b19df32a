#include "base/vec.h"

void *
vec_grow(struct arena *arena, const void *items, size_t *capacity, size_t item_size)
{
	struct slice old = slice_of(items, *capacity * item_size);
	*capacity = MAX(*capacity * 2, 4);
	if (arena == NULL)
		return xrealloc((void *)items, *capacity * item_size);
	void *grown = arena_alloc(arena, *capacity * item_size);
	slice_store(grown, old);
	return grown;
}
