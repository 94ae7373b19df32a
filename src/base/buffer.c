#include "base/buffer.h"

#include <stdio.h>

enum {
	SMALLEST_CAPACITY = 128
};

void
buffer_free(struct buffer *buffer)
{
	if (buffer->arena == NULL)
		free(buffer->data);
	*buffer = buffer_in(buffer->arena);
}

void
buffer_grow(struct buffer *buffer, size_t extra)
{
	ASSERT(extra < SIZE_MAX / 4);
	size_t capacity = MAX(buffer->capacity * 2, buffer->len + extra + SMALLEST_CAPACITY);
	if (buffer->arena == NULL) {
		buffer->data = xrealloc(buffer->data, capacity);
	} else {
		uint8_t *data = arena_alloc(buffer->arena, capacity);
		slice_store(data, slice_of(buffer->data, buffer->len));
		buffer->data = data;
	}
	buffer->capacity = capacity;
}

void
buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
	va_list again;
	va_copy(again, args);
	char *at = (char *)buffer_reserve(buffer, 0);
	size_t room = buffer->capacity - buffer->len;
	int length = vsnprintf(at, room, format, args);
	ASSERT(length >= 0);
	if ((size_t)length >= room)
		vsnprintf((char *)buffer_reserve(buffer, length), (size_t)length + 1, format,
			  again);
	va_end(again);
	buffer->len += length;
}

void
buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	buffer_vprintf(buffer, format, args);
	va_end(args);
}

void
buffer_put_hex(struct buffer *buffer, struct slice bytes)
{
	static const char digits[] = "0123456789abcdef";
	uint8_t *at = buffer_extend(buffer, bytes.len * 2);
	for (size_t i = 0; i < bytes.len; i++) {
		*at++ = digits[bytes.ptr[i] >> 4];
		*at++ = digits[bytes.ptr[i] & 15];
	}
}

void
buffer_put_listed(struct buffer *list, const char *item)
{
	buffer_printf(list, "%s%s", list->len > 0 ? ", " : "", item);
}

const char *
buffer_string(struct buffer *buffer)
{
	*buffer_reserve(buffer, 1) = '\0';
	return (const char *)buffer->data;
}
