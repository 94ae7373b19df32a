/* feed.h: which rows an index is given. */
#pragma once
#include "row/search/terms.h"

/**
 * Make @row of the row or static row @fragment, if the index wants it. An index on the partition
 * key wants a partition's first, as if it were the static row.
 */
static inline bool
index_wants_row(const struct table *table, const struct table_index *index, struct slice partition,
		struct fragment fragment, bool is_first, struct keyed_row *row)
{
	enum column_kind kind = table->columns_by_id[index->column]->kind;
	bool is_static = position_kind(fragment.position) == POSITION_STATIC;
	if (kind == COLUMN_PARTITION_KEY || kind == COLUMN_STATIC) {
		*row = (struct keyed_row){
			partition, fragment.body, {POSITION_OF_STATIC_ROW, SLICE_EMPTY}};
		return kind == COLUMN_STATIC ? is_static : is_first;
	}
	*row = (struct keyed_row){partition, SLICE_EMPTY, fragment};
	return !is_static;
}
