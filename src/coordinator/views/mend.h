/*
 * mend.h: comparing one row of a view with its base row, as all their replicas have them together.
 *
 * The view is read first, and a base write is durable before any view has it. So whatever the view
 * knows and the base does not is a write that the base has lost, and no later update will undo it.
 */
#pragma once
#include "coordinator/state.h"
#include "row/view_row.h"

struct mend {
	struct coordinator *coordinator;
	const struct table *base;
	const struct table *view;

	/* What they call for, which the caller sends. */
	mutation_vec updates;
	bool is_restamped; /* With later timestamps than the base has. */
};

/*
 * These fail unless every replica answers. @row is this shard's, and gives only a key. They yield.
 */

/** Find what makes the view's @row what the base says, or removes it. */
MUST_USE struct error *mend_view_row(struct mend *mend, struct arena *arena, struct slice partition,
				     struct fragment row);
/** Likewise for the view row that the base's @row is due. */
MUST_USE struct error *mend_base_row(struct mend *mend, struct arena *arena, struct slice partition,
				     struct fragment row);
