/* buffer.h: a growing byte string. */
#pragma once
#include <stdarg.h>

#include "base/arena.h"
#include "base/bytes.h"

/** Zeroed, it is empty and lives on the heap until buffer_free(). */
struct buffer {
	uint8_t *data;
	size_t len;
	size_t capacity;
	struct arena *arena; /* If set, the bytes live there. */
};

static inline struct buffer
buffer_in(struct arena *arena)
{
	return (struct buffer){.arena = arena};
}

void buffer_free(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);
PRINTF(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
PRINTF(2, 0) void buffer_vprintf(struct buffer *buffer, const char *format, va_list args);
/** Two lower-case digits a byte. */
void buffer_put_hex(struct buffer *buffer, struct slice bytes);
/** Add @item to a list for people: after a comma, unless @list is empty. */
void buffer_put_listed(struct buffer *list, const char *item);
/** The contents with a NUL after them, which len does not count. */
const char *buffer_string(struct buffer *buffer);

/** Never null. Valid until the buffer next grows. */
static inline struct slice
buffer_slice(const struct buffer *buffer)
{
	return buffer->data ? slice_of(buffer->data, buffer->len) : SLICE_EMPTY;
}

/** Make room for @extra bytes and return where they go. The caller advances len. */
static inline uint8_t *
buffer_reserve(struct buffer *buffer, size_t extra)
{
	if (unlikely(extra >= buffer->capacity - buffer->len))
		buffer_grow(buffer, extra);
	return buffer->data + buffer->len;
}

/** Append @count bytes for the caller to fill. */
static inline uint8_t *
buffer_extend(struct buffer *buffer, size_t count)
{
	uint8_t *at = buffer_reserve(buffer, count);
	buffer->len += count;
	return at;
}

static inline void
buffer_put(struct buffer *buffer, struct slice bytes)
{
	slice_store(buffer_extend(buffer, bytes.len), bytes);
}

/** Replace the contents with @bytes, which lie elsewhere. */
static inline void
buffer_set(struct buffer *buffer, struct slice bytes)
{
	buffer->len = 0;
	buffer_put(buffer, bytes);
}

static inline void
buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, slice_of_string(text));
}

static inline void
buffer_put_u8(struct buffer *buffer, uint8_t value)
{
	*buffer_extend(buffer, 1) = value;
}

static inline void
buffer_put_be16(struct buffer *buffer, uint16_t value)
{
	store_be16(buffer_extend(buffer, 2), value);
}

static inline void
buffer_put_be32(struct buffer *buffer, uint32_t value)
{
	store_be32(buffer_extend(buffer, 4), value);
}

static inline void
buffer_put_be64(struct buffer *buffer, uint64_t value)
{
	store_be64(buffer_extend(buffer, 8), value);
}

static inline void
buffer_put_le16(struct buffer *buffer, uint16_t value)
{
	store_le16(buffer_extend(buffer, 2), value);
}

static inline void
buffer_put_le32(struct buffer *buffer, uint32_t value)
{
	store_le32(buffer_extend(buffer, 4), value);
}

static inline void
buffer_put_le64(struct buffer *buffer, uint64_t value)
{
	store_le64(buffer_extend(buffer, 8), value);
}

static inline void
buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t *end = store_varint(buffer_reserve(buffer, VARINT_MAX_BYTES), value);
	buffer->len = (size_t)(end - buffer->data);
}

/** A varint length, then the bytes. */
static inline void
buffer_put_sized(struct buffer *buffer, struct slice bytes)
{
	uint8_t *at = buffer_reserve(buffer, VARINT_MAX_BYTES + bytes.len);
	buffer->len = (size_t)(slice_store(store_varint(at, bytes.len), bytes) - buffer->data);
}
