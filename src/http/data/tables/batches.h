/* batches.h: reading a SELECT's rows some at a time, as they come or sorted here. */
#pragma once
#include "http/data/tables/sort.h"

enum {
	BATCH_ROWS_MAX = 1000,
	BATCH_BYTES = 4 << 20,
};

struct row_batch {
	VEC(const struct slice *) rows; /* Each has a value for each selector. */
	struct slice next;		/* Where to go on; null at the end. */
};

struct planned_select {
	struct data_statement *statement;
	const struct prepared *plan;
};

/* These give at most @count rows from @from on, which is null at first. All lives in @arena. */

/** The batch may be short, or empty, before the end. Yields. */
MUST_USE struct error *batch_read(const struct planned_select *select, struct arena *arena,
				  struct slice from, size_t count, struct row_batch *batch);
/**
 * In the order of the last selectors, which are those of @keys and end with the primary key. Nulls
 * come last. It reads all of the SELECT's rows, and holds twice a batch at most. Yields.
 */
MUST_USE struct error *batch_read_sorted(const struct planned_select *select, struct arena *arena,
					 const struct sort_key *keys, size_t key_count,
					 struct slice from, size_t count, struct row_batch *batch);

MAKES_ERROR struct error *page_state_invalid(struct arena *arena);
