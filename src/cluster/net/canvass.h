/* canvass.h: one request to shard 0 of several members, with the answers taken as they come. */
#pragma once
#include "base/vec.h"
#include "cluster/messaging.h"
#include "runtime/sync.h"

struct answer {
	struct outgoing request;
	struct canvass *canvass;
	node_id node;
	unsigned index; /* In the order of asking. */
	struct slice reply;
	struct error *error;
};

/** Set the first five fields. Answers live in arena. */
struct canvass {
	struct cluster *cluster;
	struct arena *arena;
	unsigned verb;
	struct slice payload;
	uint64_t deadline;

	VEC(struct answer *) asked;
	VEC(struct answer *) answered;
	size_t taken;
	struct wait_queue waiter;
};

void canvass_ask(struct canvass *canvass, node_id node);
/** NULL once all have been taken. Yields. */
const struct answer *canvass_next(struct canvass *canvass);
/** For SCOPED: stop waiting for the rest. */
void canvass_end(struct canvass *canvass);
