/* random_rows.h: seeded mutations that collide often, and what they add up to. */
#pragma once
#include "base/prng.h"
#include "row/mutation.h"

/** The time, in seconds, around which the generated data expires and is deleted. */
enum {
	RANDOM_ROWS_NOW = 1000
};

struct random_rows {
	struct prng prng;
	struct arena *arena;
	const struct table *table; /* From random_rows_table(). */
	unsigned partitions;
	unsigned rows; /* Values of the first clustering column. */
	unsigned value_bytes;
};

/** With one reference. */
struct table *random_rows_table(void);

struct slice random_partition(struct random_rows *random);
struct slice random_position(struct random_rows *random, enum position_kind kind);
struct slice random_bound(struct random_rows *random);
struct slice random_body(struct random_rows *random);
struct mutation random_mutation(struct random_rows *random);

/** One ascending image of all @mutations, with no redundant bound. Uses no row stream. */
struct slice image_of_mutations(struct arena *arena, const struct table *table,
				const struct mutation *mutations, size_t count);
