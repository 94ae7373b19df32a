/* admission.h: whether a request may be received, and whether it may run. */
#pragma once
#include "native/connection.h"

/** Whether a request that had arrived by @arrived_at has waited past its use. */
bool admission_is_too_late(const struct native_shard *shard, uint64_t arrived_at);
/**
 * Whether @request, which was just decoded, may run. If not, it has been answered Overloaded, and
 * so may those that arrived with it. Yields while the shard has no room.
 */
MUST_USE bool admit_request(struct connection *connection, const struct envelope *request,
			    uint64_t arrived_at);

/**
 * Set memory aside for the request that has begun to arrive, if it is large. False if the
 * connection must wait; it is enqueued once it has the memory.
 */
MUST_USE bool admit_large_input(struct connection *connection);
/** Give that memory back, or give up waiting for it. */
void release_large_input(struct connection *connection);
