/* counter_deletion.h: parting a mutation of counters into what it adds and what it deletes. */
#pragma once
#include "row/mutation.h"
#include "row/read.h"

struct counter_deletion {
	struct row_stream *stream; /* Set by the caller: over the mutation, in its partition. */
	VEC(struct position_range) ranges;
	bool of_partition;
	bool in_static_row;
};

struct counter_deletion counter_find_deletion(struct arena *arena, const struct mutation *mutation);
/** Add the row @fragment without what it deletes. */
void counter_add_increments(struct mutation_builder *builder, struct fragment fragment);
/** Add a baseline for each of @live's shares that @deletion covers. */
MUST_USE struct error *counter_add_baselines(struct mutation_builder *builder,
					     const struct counter_deletion *deletion,
					     struct fragment live);
