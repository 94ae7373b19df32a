/*
 * value.h: CQL values, which are slices in the native protocol's form. A null slice is null.
 * As in Cassandra, most native types also have an empty value, which sorts first; so code that
 * reads a number out of a value must expect no bytes.
 */
#pragma once
#include "base/bytes.h"
#include "base/error.h"
#include "types/type.h"

/** A bound value that the client left unset. It is not null, and has no bytes. */
extern const uint8_t value_unset_marker[1];
#define VALUE_UNSET ((struct slice){value_unset_marker, 0})

static inline bool
value_is_unset(struct slice value)
{
	return value.ptr == value_unset_marker;
}

/** Invalid, in Cassandra's words, unless @value is null, unset or a value of @type. */
MUST_USE struct error *value_validate(struct arena *arena, const struct type *type,
				      struct slice value);
/**
 * Validate a value from outside and put it in the form that the rest of the code relies on: at
 * any depth, sets and maps sorted and free of repeats. Copies into @arena only if it must.
 */
MUST_USE struct error *value_normalize(struct arena *arena, const struct type *type,
				       struct slice *value);

/** Negative, zero or positive, in Cassandra's order for valid values of @type. Null is first. */
int value_compare(const struct type *type, struct slice a, struct slice b);

/** The number in a tinyint, smallint, int, bigint, counter, time or timestamp; 0 if empty. */
static inline int64_t
value_as_integer(struct slice value)
{
	switch (value.len) {
	case 8:
		return (int64_t)load_be64(value.ptr);
	case 4:
		return (int32_t)load_be32(value.ptr);
	case 2:
		return (int16_t)load_be16(value.ptr);
	case 1:
		return (int8_t)value.ptr[0];
	default:
		return 0;
	}
}

/** The number in a float or double; 0 if empty. */
double value_as_double(struct slice value);

static inline bool
value_as_boolean(struct slice value)
{
	return value.len > 0 && value.ptr[0] != 0;
}

/** The low @size bytes of @number. */
struct slice value_of_integer(struct arena *arena, int64_t number, size_t size);
struct slice value_of_float(struct arena *arena, float number);
struct slice value_of_double(struct arena *arena, double number);

static inline struct slice
value_of_int(struct arena *arena, int32_t number)
{
	return value_of_integer(arena, number, 4);
}

/** Also a counter, time or timestamp. */
static inline struct slice
value_of_bigint(struct arena *arena, int64_t number)
{
	return value_of_integer(arena, number, 8);
}

static inline struct slice
value_of_boolean(bool truth)
{
	return truth ? SLICE_LITERAL("\1") : SLICE_LITERAL("\0");
}
