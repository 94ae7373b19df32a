/* step.h: a few megabytes of repair: see that the other replicas have what this shard has. */
#pragma once
#include "coordinator/repair/state.h"
#include "replica/repair/place.h"

struct step {
	const struct table *table;
	struct since since;
	struct buffer *cursor; /* Empty at the table's start. Moved on, unless there is an error. */
	struct slice end;      /* The partition to stop at, or null. */
	const node_vec *only;  /* The peers to repair; NULL for all. */
	bool is_preview;       /* Send no rows. */
	bool sends_all;	       /* Without comparing. */
	bool passes_failures;  /* Go on without a peer that fails. */

	bool is_last;
	int down;   /* A replica that was left out, or NO_NODE. */
	int failed; /* Likewise. Set with an error too, if that was a peer's. */
	struct repair_totals totals;
};

/** Set the first group of fields. Holds up purging while it runs. Yields. */
MUST_USE struct error *step_run(struct repair *repair, struct arena *arena, struct step *step);

/** A cursor for the start of @partition. */
void step_cursor_set(struct buffer *cursor, struct slice partition);
/** Copies it into @arena. */
MUST_USE struct error *step_cursor_get(struct arena *arena, const struct buffer *cursor,
				       struct place *place);
/** Set its cursor, and whether it is the last. */
void step_end(struct step *step, struct place next);
