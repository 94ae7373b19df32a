/* describe.h: DESCRIBE, in the result shapes that cqlsh reads. */
#pragma once
#include "cql/ast.h"
#include "query/statement.h"

MUST_USE struct error *describe_plan(struct planner *planner, const struct ast_statement *syntax,
				     struct statement **statement);
