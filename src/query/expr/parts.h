/* parts.h: evaluating the selectors that take a part of a value or read its cells' times. */
#pragma once
#include "query/expr/expr.h"

/** An EXPR_ELEMENT or EXPR_SLICE. */
MUST_USE struct error *evaluate_elements(const struct expr *expr,
					 const struct expr_context *context, struct slice *value);
/** An EXPR_WRITETIME, EXPR_MAXWRITETIME or EXPR_TTL. */
MUST_USE struct error *evaluate_cell_times(const struct expr *expr,
					   const struct expr_context *context, struct slice *value);
