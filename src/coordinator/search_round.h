/* search_round.h: one request to each of the nodes that a search's keys need. */
#pragma once
#include "coordinator/plan.h"
#include "replica/search.h"

struct search_round {
	struct coordinator *coordinator;
	enum search_task task;
	const struct search *search;
	enum consistency consistency; /* Not a serial one. */

	struct search_result result;
	/* Hits were asked for, and one replica's do not suffice everywhere: nothing was sent. */
	bool needs_several;
};

/** Nodes that fail are replaced by others, while there are any and there is time. Yields. */
MUST_USE struct error *search_round_run(struct search_round *round, struct arena *arena);
