/* counter.h: turning increments into this node's shares of counters. */
#pragma once
#include "replica/key_cache.h"
#include "row/mutation.h"

struct replica;

void counter_cache_init(struct key_cache *cache);

/**
 * Durably add @increments, whose cells hold bigints, to this node's shares. @shares is what was
 * written: applying it again, here or on another replica, adds nothing more. Its bytes are
 * empty if the table has been truncated. Yields.
 */
MUST_USE struct error *counter_increment(struct replica *replica, struct arena *arena,
					 const struct mutation *increments,
					 struct mutation *shares);
