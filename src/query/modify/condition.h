/* condition.h: one comparison after IF. */
#pragma once
#include "cql/ast.h"
#include "query/expr/term.h"
#include "query/receiver.h"
#include "types/collection_search.h"

struct condition {
	const struct column *column;
	enum ast_operator op;
	const struct type *type;    /* Of what is compared: the column, an element or a field. */
	const struct expr *element; /* The key or index, if it is an element. */
	int field;		    /* -1 unless it is a field. */
	VEC(const struct expr *) operands;
	const struct expr *list; /* IN ? */
};

MUST_USE struct error *condition_plan(struct planner *planner, const struct table *table,
				      const struct ast_relation *relation,
				      struct condition *condition);

struct bound_condition {
	const struct condition *condition;
	struct slice element;
	VEC(struct slice) operands;
};

MUST_USE struct error *condition_bind(const struct condition *condition,
				      const struct expr_context *context,
				      struct bound_condition *bound);
/** @column has the whole value, which is null if the row or the cell is missing. */
bool condition_holds(const struct bound_condition *bound, struct collection_search *column);
