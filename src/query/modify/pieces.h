/* pieces.h: the statements of a request, gathered by partition. */
#pragma once
#include "query/modify/change.h"

/** What one statement does to one partition. */
struct piece {
	const struct change *change;
	struct slice partition;
};

struct pieces {
	const struct piece *items;
	size_t count;
};

/** Ordered by table, then partition, then statement. */
struct pieces pieces_of(struct arena *arena, const struct change *changes, size_t count);
/** Remove and return those at the front of @pieces that share a table and a partition. */
struct pieces pieces_take_partition(struct pieces *pieces);
