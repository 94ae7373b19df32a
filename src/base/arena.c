#include "base/arena.h"

#include <ctype.h>

#include "base/buffer.h"

#define FIRST_CHUNK_BYTES (4 * KIB)
#define LARGEST_SHARED_CHUNK_BYTES (256 * KIB)

struct arena_chunk {
	struct arena_chunk *older;
	size_t size;
	uint8_t data[];
};

static void
start_chunk(struct arena *arena, struct arena_chunk *chunk)
{
	chunk->older = arena->chunks;
	arena->chunks = chunk;
	arena->next = chunk->data;
	arena->room = chunk->size;
	arena->bytes_held += chunk->size;
	ASAN_POISON_MEMORY_REGION(chunk->data, chunk->size);
}

void
arena_grow(struct arena *arena, size_t size)
{
	ASSERT(size < SIZE_MAX / 2);
	size_t doubled = MIN(MAX(arena->bytes_held, FIRST_CHUNK_BYTES), LARGEST_SHARED_CHUNK_BYTES);
	size_t chunk_size = align_up(MAX(doubled, size + 1), 8);
	struct arena_chunk *chunk = xmalloc(sizeof(*chunk) + chunk_size);
	chunk->size = chunk_size;
	start_chunk(arena, chunk);
}

/* Empty the arena, freeing every chunk but the oldest, which is returned. */
static struct arena_chunk *
take_oldest_chunk(struct arena *arena)
{
	struct arena_chunk *chunk = arena->chunks;
	while (chunk != NULL && chunk->older != NULL) {
		struct arena_chunk *older = chunk->older;
		free(chunk);
		chunk = older;
	}
	*arena = (struct arena){0};
	return chunk;
}

void
arena_free(struct arena *arena)
{
	free(take_oldest_chunk(arena));
}

void
arena_reset(struct arena *arena)
{
	if (likely(arena->bytes_held == FIRST_CHUNK_BYTES)) {
		arena->next = arena->chunks->data;
		arena->room = FIRST_CHUNK_BYTES;
		ASAN_POISON_MEMORY_REGION(arena->next, arena->room);
		return;
	}
	struct arena_chunk *oldest = take_oldest_chunk(arena);
	if (oldest != NULL && oldest->size == FIRST_CHUNK_BYTES)
		start_chunk(arena, oldest);
	else
		free(oldest);
}

void
arena_adopt(struct arena *to, struct arena *from)
{
	if (from->chunks == NULL)
		return;
	struct arena_chunk *oldest = from->chunks;
	while (oldest->older != NULL)
		oldest = oldest->older;
	oldest->older = to->chunks;
	to->chunks = from->chunks;
	to->bytes_held += from->bytes_held;
	*from = (struct arena){0};
}

char *
arena_string(struct arena *arena, struct slice bytes)
{
	uint8_t *text = arena_alloc(arena, bytes.len + 1);
	*slice_store(text, bytes) = '\0';
	return (char *)text;
}

char *
arena_lower_case(struct arena *arena, struct slice text)
{
	char *copy = arena_string(arena, text);
	for (size_t i = 0; i < text.len; i++)
		copy[i] = (char)tolower(text.ptr[i]);
	return copy;
}

char *
arena_strdup(struct arena *arena, const char *text)
{
	return arena_string(arena, slice_of_string(text));
}

char *
arena_vprintf(struct arena *arena, const char *format, va_list args)
{
	struct buffer text = buffer_in(arena);
	buffer_vprintf(&text, format, args);
	return (char *)text.data;
}

char *
arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	char *text = arena_vprintf(arena, format, args);
	va_end(args);
	return text;
}
