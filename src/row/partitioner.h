/*
 * partitioner.h: tokens, and partition keys in ring order.
 *
 * A "partition" is a token of fixed width followed by the key as drivers serialize it, so
 * slice_compare() gives Cassandra's order. ByteOrdered's token is the key and takes no room.
 * A token alone is in the same order, and sorts before the partitions that have it.
 */
#pragma once
#include "base/buffer.h"

enum partitioner {
	PARTITIONER_MURMUR3, /* 8 bytes: big-endian, sign bit flipped. */
	PARTITIONER_RANDOM,  /* 16 bytes: big-endian. */
	PARTITIONER_BYTE_ORDERED,
};

/** Partitions from start up to, not including, end. An empty start and a null end are open. */
struct key_range {
	struct slice start;
	struct slice end;
};

#define KEY_RANGE_ALL ((struct key_range){SLICE_EMPTY, SLICE_NULL})

/** The full Java class name. */
const char *partitioner_name(enum partitioner partitioner);
/** Takes the full or the short class name. */
bool partitioner_parse(const char *name, enum partitioner *partitioner);

static inline size_t
partitioner_prefix_size(enum partitioner partitioner)
{
	return partitioner == PARTITIONER_MURMUR3 ? 8 : partitioner == PARTITIONER_RANDOM ? 16 : 0;
}

/** Fill in the token of @partition, whose @len bytes end with the serialized key. */
void partition_store_token(enum partitioner partitioner, uint8_t *partition, size_t len);

static inline struct slice
partition_token(enum partitioner partitioner, struct slice partition)
{
	size_t size = partitioner_prefix_size(partitioner);
	return slice_of(partition.ptr, size ? MIN(size, partition.len) : partition.len);
}

/** The first 8 bytes as a number, padded with zeros: a coarser form of the same order. */
static inline uint64_t
key_prefix(struct slice key)
{
	if (likely(key.len >= 8))
		return load_be64(key.ptr);
	uint8_t padded[8] = {0};
	slice_store(padded, key);
	return load_be64(padded);
}

/** Which of @shards owns a partition or token. */
unsigned partition_shard(enum partitioner partitioner, struct slice partition, unsigned shards);
/** The first key after @key that another shard may own; null if there is none. */
struct slice partition_shard_end(enum partitioner partitioner, struct arena *arena,
				 struct slice key, unsigned shards);

/**
 * The ring passes through all shards in 4,096 rounds. A stripe is the same stretch of each round:
 * all of a shard's keys, or those that two shards of different nodes have in common.
 */
struct stripe {
	uint64_t start;
	uint64_t end; /* Not included. */
};

struct stripe stripe_of_shard(unsigned shard, unsigned shards);
/** Which of @shards owns the start of @stripe. */
unsigned stripe_shard(struct stripe stripe, unsigned shards);
bool stripe_has(struct stripe stripe, struct slice partition);
/** The first key of @stripe after @key, which is not in it; null if there is none. */
struct slice stripe_next_key(struct stripe stripe, struct arena *arena, struct slice key);

/** The first key after all that have @token; null if there is none. */
struct slice token_successor(enum partitioner partitioner, struct arena *arena, struct slice token);
/** As token() returns it: a bigint, a varint or a blob. */
struct slice token_to_value(enum partitioner partitioner, struct arena *arena, struct slice token);
/** A value outside the partitioner's range gives the nearest token. */
struct slice token_from_value(enum partitioner partitioner, struct arena *arena,
			      struct slice value);
/** As system.local shows it. */
const char *token_format(enum partitioner partitioner, struct arena *arena, struct slice token);
bool token_parse(enum partitioner partitioner, struct arena *arena, const char *text,
		 struct slice *token);
