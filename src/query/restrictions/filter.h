/* filter.h: the restrictions that no key serves, tested on rows after the replicas are merged. */
#pragma once
#include "query/restrictions/values.h"

struct filter_test {
	const struct column *column;
	enum ast_operator op;
	struct slice key; /* Not null for map[key] = value. */
	struct slice value;
	struct value_rows choices; /* For IN. */
};

struct filter {
	VEC(struct filter_test) partition_tests; /* On the partition key and static columns. */
	VEC(struct filter_test) row_tests;
};

MUST_USE struct error *filter_bind(const struct restrictions *restrictions,
				   const struct expr_context *context, struct filter *filter);

MUST_USE struct error *filter_add_restriction(const struct restriction *restriction,
					      const struct expr_context *context,
					      struct filter *filter);
/** Refuse a null or unset @value, which is @what for @column. */
MUST_USE struct error *filter_check_is_given(struct arena *arena, const struct column *column,
					     const char *what, struct slice value);

/** @values is indexed like the table's columns. */
bool filter_tests_pass(const struct filter_test *tests, size_t count, struct arena *arena,
		       const struct slice *values);
