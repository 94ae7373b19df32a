/* slice.h: borrowed bytes. */
#pragma once
#include "base/base.h"

/** A null slice has no pointer; an empty one has a pointer and no bytes. */
struct slice {
	const uint8_t *ptr;
	size_t len;
};

#define SLICE_NULL ((struct slice){NULL, 0})
#define SLICE_LITERAL(text) ((struct slice){(const uint8_t *)(text), sizeof(text) - 1})
#define SLICE_EMPTY SLICE_LITERAL("")
/** The arguments for a "%.*s" conversion. */
#define SLICE_PRINT(s) (int)(s).len, (s).ptr ? (const char *)(s).ptr : ""

static inline struct slice
slice_of(const void *ptr, size_t len)
{
	return (struct slice){ptr, len};
}

static inline struct slice
slice_of_string(const char *text)
{
	return slice_of(text, strlen(text));
}

static inline bool
slice_is_null(struct slice s)
{
	return s.ptr == NULL;
}

/** @s without its first @count bytes. */
static inline struct slice
slice_skip(struct slice s, size_t count)
{
	ASSERT(count <= s.len);
	return count ? slice_of(s.ptr + count, s.len - count) : s;
}

static inline bool
slice_equal(struct slice a, struct slice b)
{
	return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

/** Unsigned byte order; a prefix sorts first. */
static inline int
slice_compare(struct slice a, struct slice b)
{
	size_t common = MIN(a.len, b.len);
	int order = common ? memcmp(a.ptr, b.ptr, common) : 0;
	return order ? order : COMPARE(a.len, b.len);
}

static inline bool
slice_starts_with(struct slice s, struct slice prefix)
{
	return s.len >= prefix.len && slice_equal(slice_of(s.ptr, prefix.len), prefix);
}

/** Copy @s, which may be null, to @out and return the address after it. */
static inline uint8_t *
slice_store(uint8_t *out, struct slice s)
{
	if (s.len > 0)
		memcpy(out, s.ptr, s.len);
	return out + s.len;
}
