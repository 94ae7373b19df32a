/* admission.h: whether a request may be received, and whether it may run. */
#pragma once
#include "native/connection.h"

/** Whether a request that had arrived by @arrived_at has waited past its use. */
bool admission_is_too_late(const struct native_shard *shard, uint64_t arrived_at);
/** NULL once the shard has room, or else Overloaded, which is static. Yields while it has none. */
MUST_USE const struct error *admit_request(struct native_shard *shard,
					   const struct envelope *envelope, uint64_t arrived_at);

/**
 * Set memory aside for the request that has begun to arrive, if it is large. False if the
 * connection must wait; it is enqueued once it has the memory.
 */
MUST_USE bool admit_large_input(struct connection *connection);
/** Give that memory back, or give up waiting for it. */
void release_large_input(struct connection *connection);
