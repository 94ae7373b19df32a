/*
 * top_keys.h: the heaviest keys of a stream, in bounded memory. A new key takes the place and the
 * weight of the lightest, so any key with more than its share of the total is there.
 */
#pragma once
#include "base/hash_map.h"
#include "base/vec.h"

struct top_key {
	struct slice key;
	uint64_t weight;
	uint64_t error; /* By how much the weight may be too high. */
};

/** Set the capacity, and zero the rest. */
struct top_keys {
	size_t capacity;
	VEC(struct top_key *) keys; /* In no order. */
	struct hash_map by_key;
};

void top_keys_add(struct top_keys *top, struct slice key, uint64_t weight);
void top_keys_free(struct top_keys *top);
