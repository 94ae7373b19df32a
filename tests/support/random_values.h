/* random_values.h: seeded types and values, rich in edge cases and in near and exact ties. */
#pragma once
#include "base/prng.h"
#include "types/type.h"

/** Frozen, and nested at most @depth deep. */
const struct type *random_type(struct arena *arena, struct prng *prng, unsigned depth);
/** Valid and normalized, and never null. Only if @exotic may it be empty, padded or an odd NaN. */
struct slice random_value(struct arena *arena, struct prng *prng, const struct type *type,
			  bool exotic);
