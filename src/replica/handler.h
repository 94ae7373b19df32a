/* handler.h: what a shard does with one message. */
#pragma once
#include "cluster/ring.h"
#include "replica/message.h"

struct replica;

/** Answer @message, which @sender sent in @epoch and may be malformed, into @reply. Yields. */
MUST_USE struct error *replica_handle(struct replica *replica, struct arena *arena, node_id sender,
				      uint64_t epoch, struct slice message, struct buffer *reply);
