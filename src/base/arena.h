/* arena.h: memory that is handed out in pieces and released all at once. */
#pragma once
#include <sanitizer/asan_interface.h>
#include <stdarg.h>

#include "base/slice.h"

/** Zeroed, it is empty. Allocation never fails. One thread uses it at a time. */
struct arena {
	uint8_t *next;
	size_t room;
	struct arena_chunk *chunks; /* Newest first. */
	size_t bytes_held;
};

/** Release everything. */
void arena_free(struct arena *arena);
/** Release everything but a small first chunk, so that a reused arena needs no malloc. */
void arena_reset(struct arena *arena);
/** Add a chunk with room for @size bytes. */
void arena_grow(struct arena *arena, size_t size);
/** Hand all of @from's memory to @to, leaving @from empty. */
void arena_adopt(struct arena *to, struct arena *from);

/** Not zeroed; aligned to 8 bytes. */
__attribute__((returns_nonnull)) static inline void *
arena_alloc(struct arena *arena, size_t size)
{
	if (unlikely(size >= arena->room))
		arena_grow(arena, size);
	void *memory = arena->next;
	size_t taken = align_up(size, 8);
	arena->next += taken;
	arena->room -= taken;
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
	return memory;
}

static inline void *
arena_calloc(struct arena *arena, size_t count, size_t size)
{
	size_t total;
	bool overflow = __builtin_mul_overflow(count, size, &total);
	ASSERT(!overflow);
	return memset(arena_alloc(arena, total), 0, total);
}

/* Zeroed objects. */
#define arena_new(arena, type) ((type *)arena_calloc(arena, 1, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_calloc(arena, count, sizeof(type)))

/** A null slice stays null. */
static inline struct slice
arena_copy(struct arena *arena, struct slice bytes)
{
	if (slice_is_null(bytes))
		return bytes;
	return slice_of(memcpy(arena_alloc(arena, bytes.len), bytes.ptr, bytes.len), bytes.len);
}

/** @bytes with a NUL after them. */
char *arena_string(struct arena *arena, struct slice bytes);
/** The same, with its ASCII letters in lower case. */
char *arena_lower_case(struct arena *arena, struct slice text);
char *arena_strdup(struct arena *arena, const char *text);
PRINTF(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
PRINTF(2, 0) char *arena_vprintf(struct arena *arena, const char *format, va_list args);
