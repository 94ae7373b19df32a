/* clauses.h: DISTINCT, GROUP BY and ORDER BY. They follow the selectors and the restrictions. */
#pragma once
#include "query/select/select.h"

MUST_USE struct error *select_check_distinct(struct planner *planner, const struct select *select,
					     const struct ast_select *ast);
MUST_USE struct error *select_plan_grouping(struct planner *planner, struct select *select,
					    const struct ast_select *ast);
MUST_USE struct error *select_plan_ordering(struct planner *planner, struct select *select,
					    const struct ast_select *ast);
