/* paxos_table.h: the internal table that holds a table's Paxos state, a row for each partition. */
#pragma once
#include "replica/paxos.h"

/* Each cell's timestamp is its ballot, and a vote's value is the origin, then the mutation. */
enum {
	PAXOS_COLUMN_PROMISED,
	PAXOS_COLUMN_ACCEPTED,
	PAXOS_COLUMN_COMMITTED,
};

/** It is truncated and dropped with @table. */
const struct table *paxos_table_new(const struct table *table, int64_t settled);
/** It hides the state up to this ballot. */
int64_t paxos_table_settled(const struct table *states);

struct paxos_vote paxos_vote_of_cell(const struct cell *cell);
struct paxos_state paxos_state_of_cells(const struct cell *cells);
struct cell paxos_cell_of_proposal(struct arena *arena, uint32_t column,
				   const struct paxos_proposal *proposal);
/**
 * Raise @state to what @row holds, and set *@committed to its committed value, unless that is
 * settled: what it wrote may have been deleted and purged since.
 */
void paxos_state_merge(struct paxos_state *state, const struct mutation *row,
		       struct slice *committed);
