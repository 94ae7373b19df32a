/* exchange.h: one request, from its envelope to its response, in a fiber of its own. */
#pragma once
#include "native/connection.h"

/**
 * Copy @envelope and run it until it first waits. STARTUP never waits, so the connection's format
 * is settled on return.
 */
void exchange_start(struct connection *connection, const struct envelope *envelope);
/** Free the pool of a shard with no request in flight. */
void exchange_free_idle(struct native_shard *shard);
