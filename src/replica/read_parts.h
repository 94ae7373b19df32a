/* read_parts.h: one result from several: versions of the same rows, or adjoining key ranges. */
#pragma once
#include "row/read.h"

/**
 * Answer @command from the union of @parts, as far as all of them reach. Parts that may disagree
 * on a partition need their tombstones, and read_parts_mark_cuts() first. Yields if it runs long.
 */
MUST_USE struct error *read_parts_merge(struct arena *arena, const struct table *table,
					const struct read_command *command,
					const struct read_result *parts, size_t count,
					struct read_result *result);

/**
 * A part that stopped within a partition at the partition's row limit says nothing of the rows
 * after. Where @merged, with its tombstones, went past that point, make the part end there.
 * Returns whether any part changed.
 */
bool read_parts_mark_cuts(struct arena *arena, const struct table *table,
			  const struct read_command *command, struct slice merged,
			  struct read_result *parts, size_t count);

/** A range read that is answered one key range after another. */
struct read_chain {
	struct read_command rest; /* What is still to be read, within the limits that are left. */
	struct read_result result;
	struct buffer image;
};

struct read_chain read_chain_begin(struct arena *arena, const struct read_command *command);
/** What is left of the read, up to the key @end. */
struct read_command read_chain_step(const struct read_chain *chain, struct slice end);
/** Add the answer to read_chain_step(@end). True if the result is now complete. */
bool read_chain_add(struct read_chain *chain, const struct read_result *part, struct slice end);

/** How many times what it has covered so far would fill the result; at most @most. */
double read_chain_growth(const struct read_chain *chain, double most);

/** The earlier of two ends of key ranges. */
static inline struct slice
key_end_min(struct slice a, struct slice b)
{
	return slice_is_null(a) || (!slice_is_null(b) && slice_compare(b, a) < 0) ? b : a;
}
