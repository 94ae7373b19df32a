/* vec.h: a growing array of any type. */
#pragma once
#include "base/arena.h"

/** Zeroed, it is empty. */
#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/** Append to @vec (a pointer). With a NULL @arena it lives on the heap until vec_free(). */
#define vec_push(arena, vec, ...)                                                                  \
	do {                                                                                       \
		__auto_type vec_ = (vec);                                                          \
		__typeof__(*vec_->items) item_ = __VA_ARGS__;                                      \
		if (vec_->count == vec_->capacity)                                                 \
			vec_->items =                                                              \
				vec_grow(arena, vec_->items, &vec_->capacity, sizeof(item_));      \
		vec_->items[vec_->count++] = item_;                                                \
	} while (0)

/** Remove one item, keeping the order of the rest. */
#define vec_remove(vec, index)                                                                     \
	memmove(&(vec)->items[index], &(vec)->items[(index) + 1],                                  \
		(--(vec)->count - (index)) * sizeof(*(vec)->items))

#define vec_free(vec) (free((void *)(vec)->items), memset(vec, 0, sizeof(*(vec))))

/** Declares @item as a pointer to each item in turn. */
#define vec_for_each(item, vec)                                                                    \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

void *vec_grow(struct arena *arena, const void *items, size_t *capacity, size_t item_size);
