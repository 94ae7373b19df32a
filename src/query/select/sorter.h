/* sorter.h: the first rows of a result in ORDER BY's order, when it spans partitions. */
#pragma once
#include "query/select/select.h"

/** Set limit, and zero the rest. */
struct sorter {
	uint32_t limit;
	VEC(struct sorted_row *) rows;
	size_t bytes;
	uint64_t arrivals;
};

void sorter_free(struct sorter *sorter);

/** Copy @encoded, the result row for @row. Rows that tie stay in the order they came in. */
MUST_USE struct error *sorter_add(struct sorter *sorter, const struct select *select,
				  const struct expr_context *row, struct slice encoded);
/** Append the first rows to @out, and return how many. */
uint32_t sorter_finish(struct sorter *sorter, struct buffer *out);
