/*
 * epoch.h: knowing that no earlier write is still on its way.
 *
 * A node's epoch only grows, also across restarts. Whatever may yet cause a write is listed as
 * work, under the epoch in which it began. Each request carries its sender's epoch, and once the
 * sender has stopped waiting for all of an epoch's requests, those that come late are refused.
 */
#pragma once
#include "replica/shard.h"

struct work {
	struct list link;
	uint64_t epoch;
};

static inline void
work_begin(struct replica *replica, struct work *work)
{
	work->epoch = replica->cluster->epoch;
	list_push_back(&replica->open_work, &work->link);
}

/** For SCOPED(). */
static inline void
work_end(struct work *work)
{
	list_remove(&work->link);
}

/** No work of an earlier epoch is open on this shard. */
static inline uint64_t
replica_oldest_epoch(struct replica *replica)
{
	const struct work *oldest = list_first(&replica->open_work, struct work, link);
	return oldest != NULL ? oldest->epoch : replica->cluster->epoch;
}

/** An error if @sender no longer answers for what it sent in @epoch. */
static inline MUST_USE struct error *
replica_check_epoch(const struct replica *replica, struct arena *arena, node_id sender,
		    uint64_t epoch)
{
	if (likely(sender >= replica->epoch_floors.count ||
		   epoch >= replica->epoch_floors.items[sender]))
		return NULL;
	RARE_PATH("replica: late write refused");
	return error_os(arena, ETIMEDOUT, "the write came after its sender had given up");
}
