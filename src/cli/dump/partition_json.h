/* partition_json.h: stored partitions as JSON, with all that is dead or hidden in them. */
#pragma once
#include "row/image.h"

struct json_context {
	struct arena *arena;
	struct buffer *out;
	const struct table *table;
	enum partitioner partitioner;
};

/** Members for an open object: the key, the token and any tombstone. */
void json_add_partition(const struct json_context *context, struct slice partition,
			struct tombstone tombstone);
/** An object for a row, the static row or a range tombstone's bound. */
void json_add_fragment(const struct json_context *context, struct fragment fragment);
