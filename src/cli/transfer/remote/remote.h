/* remote.h: a cluster of any CQL servers, as a tool sees it. Every core may read it. */
#pragma once
#include <stdatomic.h>

#include "cli/client/client.h"
#include "cluster/ring.h"

/** How to reach a cluster. */
struct endpoint {
	struct address address;
	struct client_options client;
	enum consistency consistency;
	uint64_t patience_ns; /* How long a request is tried again. */
};

enum {
	CONTACT_NODE = 0
};

struct remote {
	struct endpoint endpoint;
	const struct ring *ring;       /* Its addresses have the CQL port. */
	_Atomic uint64_t *avoid_until; /* For each member, on the monotonic clock. */
};

/** Read the ring, and find which of its nodes can be reached from here. Yields. */
MUST_USE struct error *remote_open(struct arena *arena, const struct endpoint *endpoint,
				   struct remote *remote);
/** It may be zeroed. */
void remote_close(struct remote *remote);
/** Fails if another node answers at that address, as may happen through a tunnel. Yields. */
MUST_USE struct error *remote_connect(const struct remote *remote, struct arena *arena,
				      node_id node, struct client **client);
