/* reader.h: decoding bytes that cannot be trusted. */
#pragma once
#include "base/bytes.h"
#include "base/slice.h"

/** A read past the end sets failed and gives zeros from then on, so check once, at the end. */
struct reader {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct reader
reader_of(struct slice bytes)
{
	const uint8_t *at = bytes.ptr ? bytes.ptr : (const uint8_t *)"";
	return (struct reader){at, at + bytes.len, false};
}

static inline size_t
reader_left(const struct reader *reader)
{
	return (size_t)(reader->end - reader->at);
}

/** Whether exactly the whole input was read. */
static inline bool
reader_finished(const struct reader *reader)
{
	return !reader->failed && reader->at == reader->end;
}

static inline void
reader_fail(struct reader *reader)
{
	reader->failed = true;
	reader->at = reader->end;
}

/** The next @count bytes; empty on failure. */
static inline struct slice
reader_bytes(struct reader *reader, size_t count)
{
	if (unlikely(count > reader_left(reader))) {
		reader_fail(reader);
		count = 0;
	}
	reader->at += count;
	return slice_of(reader->at - count, count);
}

static inline uint8_t
reader_u8(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 1);
	return bytes.len ? bytes.ptr[0] : 0;
}

static inline uint16_t
reader_be16(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 2);
	return bytes.len ? load_be16(bytes.ptr) : 0;
}

static inline uint32_t
reader_be32(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 4);
	return bytes.len ? load_be32(bytes.ptr) : 0;
}

static inline uint64_t
reader_be64(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 8);
	return bytes.len ? load_be64(bytes.ptr) : 0;
}

static inline uint16_t
reader_le16(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 2);
	return bytes.len ? load_le16(bytes.ptr) : 0;
}

static inline uint32_t
reader_le32(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 4);
	return bytes.len ? load_le32(bytes.ptr) : 0;
}

static inline uint64_t
reader_le64(struct reader *reader)
{
	struct slice bytes = reader_bytes(reader, 8);
	return bytes.len ? load_le64(bytes.ptr) : 0;
}

static inline uint64_t
reader_varint(struct reader *reader)
{
	if (likely(reader->at < reader->end && *reader->at < 0x80))
		return *reader->at++;
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
		uint8_t byte = *reader->at++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	reader_fail(reader);
	return 0;
}

/** What buffer_put_sized() wrote. */
static inline struct slice
reader_sized(struct reader *reader)
{
	return reader_bytes(reader, reader_varint(reader));
}

/** A varint count of items of one byte or more each, so it is safe to allocate by. */
static inline size_t
reader_count(struct reader *reader)
{
	uint64_t count = reader_varint(reader);
	if (count <= reader_left(reader))
		return count;
	reader_fail(reader);
	return 0;
}

/** A byte, such as a member of an enumeration. It fails if that is over @most. */
static inline unsigned
reader_u8_up_to(struct reader *reader, unsigned most)
{
	unsigned number = reader_u8(reader);
	if (number > most)
		reader_fail(reader);
	return MIN(number, most);
}
