/* murmur3.h: the hash behind Murmur3Partitioner's tokens. */
#pragma once
#include "base/slice.h"

/** The first half of MurmurHash3 x64-128, with Cassandra's signed tail bytes. */
int64_t murmur3_hash(struct slice key);
