/* uuid.h: 128-bit identifiers. */
#pragma once
#include "base/slice.h"

struct uuid {
	uint8_t bytes[16];
};

struct uuid_text {
	char text[37];
};

static inline struct slice
uuid_slice(const struct uuid *uuid)
{
	return slice_of(uuid->bytes, sizeof(uuid->bytes));
}

/** All zeros unless @bytes has 16 of them. */
static inline struct uuid
uuid_of_slice(struct slice bytes)
{
	struct uuid uuid = {0};
	if (bytes.len == sizeof(uuid.bytes))
		memcpy(uuid.bytes, bytes.ptr, sizeof(uuid.bytes));
	return uuid;
}

static inline bool
uuid_equal(struct uuid a, struct uuid b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

/** Version 4, from 128 random bits. */
struct uuid uuid_from_random(uint64_t high, uint64_t low);
/** Version 3: the MD5 digest of @name, as Java's nameUUIDFromBytes gives it. */
struct uuid uuid_from_name(struct slice name);
/** Reads the 8-4-4-4-12 form, in either case. */
bool uuid_parse(struct slice text, struct uuid *uuid);
struct uuid_text uuid_format(struct uuid uuid);
