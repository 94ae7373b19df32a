/* request.h: repair that one node asks of the others. */
#pragma once
#include "coordinator/repair/state.h"

/**
 * Have every other replica of @keys send this node all that it has of them, if this node is or is
 * to be one too. Fails at once if they cannot, and otherwise begins at @not_before. Yields.
 */
MUST_USE struct error *request_copies(struct repair *repair, struct arena *arena,
				      const struct table *table, struct key_range keys,
				      uint64_t not_before);
