/* batches.h: reading a SELECT's rows some at a time. */
#pragma once
#include "base/reader.h"
#include "http/data/statement.h"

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

/**
 * At most @count rows from @from on, which is null at first, in @arena. The batch may be short, or
 * empty, before the end. Yields.
 */
MUST_USE struct error *batch_read(const struct planned_select *select, struct arena *arena,
				  struct slice from, size_t count, struct row_batch *batch);
/** The next @count values of a result's rows. They borrow from @in. */
struct slice *batch_read_values(struct arena *arena, struct reader *in, size_t count);

MAKES_ERROR struct error *page_state_invalid(struct arena *arena);
