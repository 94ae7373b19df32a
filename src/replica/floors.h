/*
 * floors.h: what a node refuses for good, so that old data cannot come back: writes from its peers'
 * earlier epochs, and each table's earlier Paxos ballots. Every node has all of them, in the file
 * "floors" beside the metadata log.
 */
#pragma once
#include "replica/shard.h"

struct table_floor {
	struct uuid table;
	int64_t closed;	 /* No ballot up to this one is promised or accepted any more. */
	int64_t settled; /* What was proposed up to this one is on every replica, or never chosen.
			  */
};

/** Zeroed, it is empty. */
struct floors {
	VEC(uint64_t) epochs; /* By member. */
	VEC(struct table_floor) tables;
};

void floors_write(struct buffer *out, const struct floors *floors);
struct floors floors_read(struct reader *in, struct arena *arena);
/** Raise each of @into to that in @other. Returns whether any rose. */
bool floors_merge(struct arena *arena, struct floors *into, const struct floors *other);

/** This shard's. */
struct floors floors_collect(const struct replica *replica, struct arena *arena);
/** Take up the file on this shard. Without one, only the founder knows the floors. Yields. */
MUST_USE struct error *floors_load(struct replica *replica, struct arena *arena);
/** On core 0: raise the node's floors durably, on every shard. They then count as known. Yields. */
MUST_USE struct error *floors_raise(struct replica *replica, struct arena *arena,
				    const struct floors *floors);
/** A new node must not vote before it has the floors. Yields until then, but not for long. */
MUST_USE struct error *floors_await(struct replica *replica, struct arena *arena);
