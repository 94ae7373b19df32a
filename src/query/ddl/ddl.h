/* ddl.h: CREATE, ALTER, DROP, TRUNCATE and USE, and the statements that are not supported. */
#pragma once
#include "cql/ast.h"
#include "query/statement.h"

/** A schema statement is checked against the schema when it runs, so its plan never goes stale. */
MUST_USE struct error *ddl_plan(struct planner *planner, const struct ast_statement *syntax,
				struct statement **statement);
