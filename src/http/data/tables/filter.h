/* filter.h: from a command's filter to a WHERE clause. */
#pragma once
#include "http/data/statement.h"

struct row_filter_plan {
	/* What names partitions, and rows within them, as a key can. */
	ast_relations by_key;
	ast_relations others;
	bool *is_fixed;			/* By column index: by_key gives it one value. */
	const struct column *unindexed; /* One that is tested row by row, or NULL. */
};

/** Reads the call's "filter", and binds its values in @statement. */
MUST_USE struct error *table_filter_read(struct data_statement *statement,
					 struct row_filter_plan *plan);
/** Whether it gives one value to each of the table's first @count columns. */
bool table_filter_fixes(const struct row_filter_plan *plan, uint32_t count);
/** Also ask that @column be null. */
void table_filter_require_null(struct arena *arena, struct row_filter_plan *plan,
			       const struct column *column);
/** For a SELECT that allows filtering. */
ast_relations table_filter_where(struct arena *arena, const struct row_filter_plan *plan);
