/*
 * reply_room.h: memory for the large rows that replicas send. A byte limit does not cut a row, so a
 * read says how large a reply it has room for, and a replica withholds a larger one.
 */
#pragma once
#include "runtime/sync.h"

/** One shard's. */
struct reply_room {
	struct semaphore bytes;
	size_t recent_excess; /* By which replies have passed what needs no room. It fades. */
};

/** One read's part of it. */
struct reply_claim {
	struct reply_room *room;
	uint64_t free_bytes; /* A reply up to this size needs no room. */
	size_t excess;
	size_t taken;
};

void reply_room_init(struct reply_room *room);

/** With room for a reply like the recent ones, if that can be had at once. */
struct reply_claim reply_claim_begin(struct reply_room *room, uint32_t byte_limit);
/** Wait for room for a reply of @bytes. False if @deadline came first. Yields. */
MUST_USE bool reply_claim_widen(struct reply_claim *claim, size_t bytes, uint64_t deadline);
/** Note that a reply had @bytes. */
void reply_claim_note(struct reply_claim *claim, size_t bytes);
/** For SCOPED(). */
void reply_claim_end(struct reply_claim *claim);

static inline uint64_t
reply_claim_bytes(const struct reply_claim *claim)
{
	return claim->free_bytes + claim->excess;
}
