/* selector.h: compiling what SELECT lists and GROUP BY groups by. */
#pragma once
#include "cql/expr.h"
#include "query/expr/expr.h"
#include "query/statement.h"
#include "schema/table.h"

enum column_use {
	USES_VALUE = 1 << 0,
	USES_CELLS = 1 << 1, /* Comes with USES_VALUE. */
};

/** What the selectors of one statement have in common. It lives in the planner's arena. */
struct selectors {
	const struct table *table;
	uint8_t *column_uses; /* By column index. */
	bool applies_masks;   /* Selectors see a masked column only through its mask. */
	bool has_aggregate;
	size_t key_selections; /* Of an element or a slice. */
	/* All that reads rows: the aggregates, and the columns and cell times outside them. */
	VEC(const struct expr *) inputs;
};

struct selectors selectors_of(struct planner *planner, const struct table *table);

/** @expected may be NULL. A plain column gives an EXPR_COLUMN. */
MUST_USE struct error *selector_compile(struct planner *planner, struct selectors *selectors,
					const struct ast_expr *syntax, const struct type *expected,
					const struct expr **selector);
/** The selector of one column, as for a star. */
const struct expr *selector_of_column(struct planner *planner, struct selectors *selectors,
				      const struct column *column);
/**
 * The name of its result column when it has no alias, such as system.max(v); a NUL follows it. The
 * selector has compiled.
 */
MUST_USE struct error *selector_name(struct planner *planner, const struct table *table,
				     const struct ast_expr *syntax, struct slice *name);

/**
 * The one column that a GROUP BY selector reads. Invalid unless it is a plain column or a
 * monotonic function of one, such as floor(t, 1h).
 */
MUST_USE struct error *selector_grouping_column(struct planner *planner, const struct table *table,
						const struct expr *selector,
						const struct column **column);
