/*
 * row_update.h: what one base row calls for in one view, and in the view's ledger.
 *
 * The ledger has a row for each base row that this shard has put in the view, with the key cell
 * that it had then. So a write need not read the old row, and a range deletion can be followed
 * after the rows under it are gone. A view row is only deleted on the evidence of a base cell or
 * tombstone that beats it, never because this replica lacks the row.
 */
#pragma once
#include "row/reconcile.h"
#include "row/view_row.h"

struct row_updates {
	mutation_vec endings; /* Of view rows. These go before the ledger forgets them. */
	mutation_vec rows;
	mutation_vec ledger;
	/* Only the ledger would remember some of the rows, so it must be durable before they go. */
	bool ledger_goes_first;
};

struct row_facts {
	struct slice partition;
	struct slice position;
	struct slice base; /* Each of these three bodies may be empty. */
	struct slice ledger;
	struct slice
		change; /* From a change that stays in the outbox until the updates are done. */
	struct tombstone cover;
	int64_t now;
	int64_t timestamp; /* This node's, for the ledger. */
};

/** Whether a ledger's row stands for one that the view may show. */
bool ledger_row_is_live(struct slice body, int64_t now);
void row_updates_add(struct row_updates *updates, struct view_row *row, const struct table *ledger,
		     const struct row_facts *facts);
