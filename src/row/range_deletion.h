/* range_deletion.h: deleted ranges, which may overlap, as the bounds that a row stream shows. */
#pragma once
#include "base/vec.h"
#include "row/stream.h"

struct range_deletion {
	struct position_range range; /* Not empty. */
	struct tombstone tombstone;
};

typedef VEC(struct fragment) fragment_vec;

/** Append to @out, ascending, a bound wherever the latest tombstone changes. Reorders them. */
void range_deletions_to_bounds(struct arena *arena, struct range_deletion *deletions, size_t count,
			       fragment_vec *out);
