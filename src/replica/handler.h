/* handler.h: what a shard does with one message. */
#pragma once
#include "replica/message.h"

struct replica;

/** Answer @message, which may be malformed, into @reply. Yields. */
MUST_USE struct error *replica_handle(struct replica *replica, struct arena *arena,
				      struct slice message, struct buffer *reply);
