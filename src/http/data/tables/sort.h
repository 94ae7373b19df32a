/* sort.h: the order that a find asks for, and what can give it. */
#pragma once
#include "http/data/tables/filter.h"

enum sort_method {
	SORT_NONE,
	SORT_BY_CLUSTERING,
	SORT_BY_INDEX,
	SORT_BY_VECTOR,
	SORT_BY_WORDS,
	SORT_IN_MEMORY,
};

struct sort_key {
	const struct column *column;
	bool descending;
};

struct table_sort {
	enum sort_method method;
	VEC(struct sort_key) keys;
	struct slice argument; /* The vector, or the words. */
};

/** From the call's "sort". */
MUST_USE struct error *table_sort_read(struct data_call *call, const struct row_filter_plan *filter,
				       struct table_sort *sort);
/** Give a SELECT the ORDER BY for it, if that has one. */
void table_sort_apply(const struct table_sort *sort, struct data_statement *statement);
