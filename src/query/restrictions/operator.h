/* operator.h: what the operators of WHERE and IF mean, and where they apply. */
#pragma once
#include "cql/ast.h"
#include "query/query.h"
#include "types/collection_search.h"

static inline bool
operator_is_slice(enum ast_operator op)
{
	return op >= AST_OP_LT && op <= AST_OP_GE;
}

/** Whether "@left op @right" holds. Neither is null, and @left may be of any type. IN is =. */
bool operator_holds(enum ast_operator op, struct collection_search *left, struct slice right);

/** Invalid if @op is CONTAINS or CONTAINS KEY, and @target has no such thing. */
MUST_USE struct error *operator_check_contains(struct arena *arena, enum ast_operator op,
					       struct column_spec target);
/** For messages about a @type that has no order: "tuples containing durations". */
const char *duration_holders(const struct type *type);
