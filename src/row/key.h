/*
 * key.h: partition keys and positions within a partition, to and from column values.
 *
 * A position is the order-preserving form of some leading clustering values, DESC columns
 * inverted, and one last byte that says what it marks. slice_compare() orders positions.
 */
#pragma once
#include "base/error.h"
#include "row/partitioner.h"
#include "schema/table.h"

#define KEY_IS_EMPTY "Key may not be empty"

enum {
	KEY_MAX_BYTES = 65535
};

enum position_kind {
	POSITION_STATIC = 0x10, /* Alone: the static row, before all else. */
	POSITION_BEFORE = 0x20, /* A bound before every row with these leading values. */
	POSITION_ROW = 0x28,
	POSITION_AFTER = 0xE0, /* A bound after them. */
};

#define POSITION_OF_STATIC_ROW SLICE_LITERAL("\x10")
#define POSITION_OF_ONLY_ROW SLICE_LITERAL("\x28") /* With no clustering columns. */
#define POSITION_FIRST SLICE_LITERAL("\x20")
#define POSITION_LAST SLICE_LITERAL("\xE0")

/** The rows between two bounds, with start < end whichever way they are read. */
struct position_range {
	struct slice start;
	struct slice end;
};

#define POSITION_RANGE_ALL ((struct position_range){POSITION_FIRST, POSITION_LAST})

/** slice_compare() for partitions or positions, which mostly differ early. */
static inline int
key_compare(struct slice a, struct slice b)
{
	if (a.len >= 8 && b.len >= 8) {
		uint64_t a_prefix = load_be64(a.ptr), b_prefix = load_be64(b.ptr);
		if (a_prefix != b_prefix)
			return a_prefix < b_prefix ? -1 : 1;
	} else if (a.len > 0 && b.len > 0 && a.ptr[0] != b.ptr[0]) {
		return a.ptr[0] - b.ptr[0];
	}
	return slice_compare(a, b);
}

static inline enum position_kind
position_kind(struct slice position)
{
	return position.ptr[position.len - 1];
}

static inline bool
position_is_bound(struct slice position)
{
	return position_kind(position) == POSITION_BEFORE ||
	       position_kind(position) == POSITION_AFTER;
}

/** From a valid, non-null value for each key column. Refuses an empty or oversized key. */
MUST_USE struct error *partition_encode(struct arena *arena, enum partitioner partitioner,
					const struct table *table, const struct slice *values,
					struct slice *partition);
/** Fill @values, one for each key column, with slices of @partition. False if malformed. */
bool partition_decode(enum partitioner partitioner, const struct table *table,
		      struct slice partition, struct slice *values);

/** From valid, non-null values for the first @count clustering columns. */
struct slice position_encode(struct arena *arena, const struct table *table,
			     const struct slice *values, size_t count, enum position_kind kind);
/** A copy that has the same values and marks something else. */
struct slice position_with_kind(struct arena *arena, struct slice position,
				enum position_kind kind);
/** What a row's header keeps as its original key: null unless a clustering type is lossy. */
struct slice position_original(struct arena *arena, const struct table *table,
			       const struct slice *values);
/** Fill @values, one for each clustering column of a row. False if malformed. */
bool position_decode(struct arena *arena, const struct table *table, struct slice position,
		     struct slice original, struct slice *values);
