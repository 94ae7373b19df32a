/* aggregate.h: folding many values into one. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "types/type.h"

enum aggregate_kind {
	AGGREGATE_FIRST, /* Even if it is null. The others pass over nulls. */
	AGGREGATE_COUNT,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_SUM,
	AGGREGATE_AVG,
};

struct aggregate {
	enum aggregate_kind kind;
	const struct type *type; /* Of the result. */
	int64_t count;

	/* The first, least or greatest value; a varint sum; a decimal sum or mean. */
	struct buffer kept;
	bool has_kept;
	__int128 integer_sum __attribute__((packed)); /* Arenas align to 8 bytes only. */
	/* Of floats and doubles: Kahan's sum, and a scaled one for when that overflows. */
	double sum;
	double lost;
	double scaled_sum;
};

/** What it keeps lives in @arena, and is at most a few times the largest value. */
struct aggregate aggregate_of(struct arena *arena, enum aggregate_kind kind,
			      const struct type *type);
/** @arena is for the error only. */
MUST_USE struct error *aggregate_add(struct aggregate *aggregate, struct arena *arena,
				     struct slice value);
/** The result, valid until the next add, after which @aggregate is empty again. */
struct slice aggregate_finish(struct aggregate *aggregate, struct arena *arena);
