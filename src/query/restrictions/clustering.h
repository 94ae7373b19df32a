/* clustering.h: which rows of a partition a WHERE clause selects, given a request's values. */
#pragma once
#include "query/restrictions/values.h"
#include "row/key.h"

struct position_ranges {
	const struct position_range *items; /* Ascending and disjoint. */
	size_t count;
};

MUST_USE struct error *restrictions_bind_ranges(const struct restrictions *restrictions,
						const struct expr_context *context,
						struct position_ranges *ranges);

struct row_key {
	struct slice position;
	struct slice original; /* See position_original(). */
};

struct row_keys {
	const struct row_key *items;
	size_t count;
};

/** Where the clustering columns have only = and IN. Last columns that have neither are null. */
MUST_USE struct error *restrictions_bind_rows(const struct restrictions *restrictions,
					      const struct expr_context *context,
					      struct row_keys *rows);

struct position_ranges position_ranges_all(void);
/** The ranges that hold just @rows, which may repeat. */
struct position_ranges ranges_of_rows(struct arena *arena, struct row_keys rows);
