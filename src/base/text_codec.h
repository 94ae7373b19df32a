/* text_codec.h: C strings, doubles and UUIDs in encoded records. */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"
#include "base/uuid.h"

static inline void
buffer_put_text(struct buffer *out, const char *text)
{
	buffer_put_sized(out, slice_of_string(text));
}

/** A copy in @arena. */
static inline const char *
reader_text(struct reader *in, struct arena *arena)
{
	return arena_string(arena, reader_sized(in));
}

static inline void
buffer_put_double(struct buffer *out, double number)
{
	uint64_t bits;
	memcpy(&bits, &number, sizeof(bits));
	buffer_put_le64(out, bits);
}

static inline double
reader_double(struct reader *in)
{
	uint64_t bits = reader_le64(in);
	double number;
	memcpy(&number, &bits, sizeof(number));
	return number;
}

static inline void
buffer_put_uuid(struct buffer *out, struct uuid uuid)
{
	buffer_put(out, uuid_slice(&uuid));
}

static inline struct uuid
reader_uuid(struct reader *in)
{
	return uuid_of_slice(reader_bytes(in, sizeof(struct uuid)));
}
