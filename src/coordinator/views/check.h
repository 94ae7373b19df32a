/*
 * check.h: one shard's passes over a view and its base, which find the rows that are out of step.
 *
 * A pass takes the rows of both that have arrived since the last, or all of them. Of a row's
 * replicas only one compares it.
 */
#pragma once
#include "coordinator/state.h"
#include "storage/arrivals.h"

enum check_stage {
	CHECK_BASE,
	CHECK_VIEW,
	CHECK_LEDGER, /* Only in a full pass: what is missing from it is put back. */
	CHECK_DONE,
};

struct view_check {
	struct uuid view;
	uint64_t generation;
	struct since unchecked[2]; /* By stage. */

	/* The pass. */
	enum check_stage stage;
	bool is_full;
	uint64_t sequence;	 /* The store's, when it began. */
	int64_t arrived_from[2]; /* The least timestamps since then. */
	struct buffer partition; /* Where it goes on. */
	struct buffer position;

	uint64_t placement_position; /* When the last full pass began. */
	uint64_t next_full_at;
	uint64_t next_step_at;
};

/** Drop the pass that is under way, and begin one. */
void check_begin(struct coordinator *coordinator, struct view_check *check,
		 const struct table *view, bool is_full);
/** Go on with it for a bounded time, and add the rows put right to @mended. Yields. */
MUST_USE struct error *check_step(struct coordinator *coordinator, struct arena *arena,
				  struct view_check *check, uint64_t *mended);
