/* rounds.h: repairing what has arrived on this shard since its last round. */
#pragma once
#include "coordinator/repair/records.h"

/**
 * Take the next step of @record's round, beginning one if need be. Hold the stepping lock. Yields.
 */
MUST_USE struct error *round_advance(struct repair *repair, struct arena *arena,
				     struct record *record, struct repair_totals *totals);
/** Catch up with writes to other tables, and with members that came or went. Hold that lock. */
void round_review(struct repair *repair, struct record *record);

/** A fiber that keeps the records, and repairs unless told not to, until the node stops. */
void rounds_run(void *repair);
