/* notation.h: the protocol's [string], [bytes] and their kin. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

/** A [string] or [short bytes]. */
static inline struct slice
wire_read_short_bytes(struct reader *reader)
{
	return reader_bytes(reader, reader_be16(reader));
}

/** A [long string], which cannot be null. */
static inline struct slice
wire_read_long_string(struct reader *reader)
{
	return reader_bytes(reader, reader_be32(reader));
}

/** Any negative length gives a null slice. */
static inline struct slice
wire_read_bytes(struct reader *reader)
{
	int32_t length = (int32_t)reader_be32(reader);
	return length < 0 ? SLICE_NULL : reader_bytes(reader, (size_t)length);
}

/** A [short] count of items that take @item_bytes or more each, so it is safe to allocate by. */
static inline size_t
wire_read_count(struct reader *reader, size_t item_bytes)
{
	size_t count = reader_be16(reader);
	if (count * item_bytes <= reader_left(reader))
		return count;
	reader_fail(reader);
	return 0;
}

static inline void
wire_put_short_bytes(struct buffer *out, struct slice bytes)
{
	ASSERT(bytes.len <= UINT16_MAX);
	buffer_put_be16(out, (uint16_t)bytes.len);
	buffer_put(out, bytes);
}

/** A [bytes], or a [long string] if it is not null. */
static inline void
wire_put_bytes(struct buffer *out, struct slice bytes)
{
	uint8_t *at = buffer_extend(out, 4 + bytes.len);
	store_be32(at, slice_is_null(bytes) ? UINT32_MAX : (uint32_t)bytes.len);
	slice_store(at + 4, bytes);
}

/** A [string]. Clients insist on UTF-8, so other bytes become '?' and long text is cut cleanly. */
void wire_put_text(struct buffer *out, struct slice text);
void wire_put_string(struct buffer *out, const char *text);
/** The offset of the first byte of @text that is NUL or not UTF-8, or its length. */
size_t wire_text_prefix(struct slice text);
