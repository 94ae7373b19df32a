/* index_order.h: ORDER BY an indexed column, a map's value or a score. */
#pragma once
#include "query/select/select.h"

/** Whether @ast has an ORDER BY that only an index could give. */
bool select_needs_index_order(const struct ast_select *ast);
/** Whether an index has the order of the first of @ast's orderings. */
bool select_has_index_order(const struct select *select, const struct ast_select *ast);
MUST_USE struct error *select_plan_index_order(struct planner *planner, struct select *select,
					       const struct ast_select *ast);
/** The select's ordering, with a request's values. A ranking is yet to be weighed. */
MUST_USE struct error *select_bind_index_order(const struct select *select,
					       const struct expr_context *context,
					       struct ordering *ordering);
