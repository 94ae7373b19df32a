/* lingering.h: old writes to ks.deletions that are still on their way when their rows are deleted.
 */
#pragma once
#include "sim/visit.h"

/** A copy of a write, in a message that is repeated at the end. */
struct echo {
	node_id node;
	struct slice partition;
	struct slice message;
	uint64_t epoch;
};

struct lingering {
	struct run *run;
	struct machine *hoarder; /* Never compacts, so it keeps what the others purge; or NULL. */
	/* Gets round to none of its hints, or else of its logged batches, for a long time; or NULL.
	 */
	struct machine *sluggard;
	bool holds_hints; /* Not both, as each would hold back purging for the other. */
	VEC(struct echo) echoes;
};

/** In a fiber of the clients' host. */
void lingering_begin(struct lingering *lingering, struct run *run, struct machine *hoarder);
/** Take one of @machine's partitions as an echo, or as a logged batch whose removal was lost. */
void lingering_add(struct lingering *lingering, struct machine *machine);
/** Deliver the echoes. Yields. */
void lingering_finish(struct lingering *lingering);
