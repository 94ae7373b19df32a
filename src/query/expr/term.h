/* term.h: compiling the values of WHERE, VALUES, SET, IF, USING and LIMIT. */
#pragma once
#include "cql/expr.h"
#include "query/expr/expr.h"
#include "query/statement.h"

/**
 * Check @syntax against @receiver, fold its constants and describe its markers in the planner's
 * variables. An unnamed marker takes the receiver's name, so name that as Cassandra would:
 * "in(c)", "key(m)", "[ttl]". The receiver's table must be among the planner's uses.
 */
MUST_USE struct error *term_compile(struct planner *planner, const struct ast_expr *syntax,
				    const struct column_spec *receiver, const struct expr **term);
