/* token_allocation.h: tokens for a new member that even out its data centre. */
#pragma once
#include "cluster/ring.h"

/**
 * Give @member, which is not yet in @ring, @count ascending tokens that nobody has. They aim at
 * equal shares under one replica, under three, and within each rack. @seed turns the tokens of a
 * data centre's first member round the ring.
 */
void tokens_allocate(struct arena *arena, const struct ring *ring, struct member *member,
		     size_t count, uint64_t seed);
