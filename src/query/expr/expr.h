/* expr.h: checked, typed expressions, and their evaluation. term.h and selector.h make them. */
#pragma once
#include "row/row.h"
#include "types/value.h"

enum expr_kind {
	EXPR_CONSTANT,	/* value */
	EXPR_MARKER,	/* index is the variable's. */
	EXPR_COMPOSITE, /* A collection, tuple, UDT or vector of the operands. */
	EXPR_CALL,	/* function(operands) */

	/* The rest occur in selectors only. */
	EXPR_COLUMN,	/* index is the column's. */
	EXPR_RETYPE,	/* The operand's value, under a type that takes it. */
	EXPR_FIELD,	/* Field number index of the operand. */
	EXPR_ELEMENT,	/* operands[0][operands[1]] */
	EXPR_SLICE,	/* operands[0][operands[1]..operands[2]]; an open end is unset. */
	EXPR_WRITETIME, /* Of the operand: the column at index, or a part of it. */
	EXPR_MAXWRITETIME,
	EXPR_TTL,
	EXPR_AGGREGATE, /* function(operands) over a group's rows. */
};

struct expr {
	enum expr_kind kind;
	uint32_t index;
	const struct type *type;
	struct slice value;
	const struct expr *const *operands;
	size_t operand_count;
	const struct function *function;
	uint32_t slot;	  /* Among its selectors' inputs, if it is one. */
	bool holds_nulls; /* A selector's list or map may, unlike a term's. */
	const char *name; /* Of the collection that an element or slice is taken from. */
};

/** A column's live cells in path order: no tombstones. */
struct cell_span {
	const struct cell *cells;
	size_t count;
};

/** What an expression is evaluated against. A term needs only the first two. */
struct expr_context {
	struct arena *arena;	    /* For results and errors. */
	const struct slice *values; /* The request's, not yet validated. */

	/* The current row, by column index: whole values, and the cells if they are wanted. */
	const struct slice *columns;
	const struct cell_span *cells;
	int64_t now; /* Unix seconds, for ttl(). */

	/* Set by aggregation.h: the inputs' values over a whole group. */
	const struct slice *group;
	/* By column index, if many elements are selected; zeroed for each row. Else NULL. */
	struct collection_search *searches;
	bool may_yield; /* Between the steps of a long evaluation. */
};

MUST_USE struct error *expr_evaluate_tree(const struct expr *expr,
					  const struct expr_context *context, struct slice *value);

/**
 * The value is valid and normalized, or null. It is VALUE_UNSET only if @expr is a marker that
 * was left unset. It may point into the plan, the request, the row or the arena.
 */
MUST_USE static inline struct error *
expr_evaluate(const struct expr *expr, const struct expr_context *context, struct slice *value)
{
	if (expr->kind == EXPR_MARKER) {
		*value = context->values[expr->index];
		return value_normalize(context->arena, expr->type, value);
	}
	if (expr->kind != EXPR_CONSTANT)
		return expr_evaluate_tree(expr, context, value);
	*value = expr->value;
	return NULL;
}

const struct expr *expr_constant(struct arena *arena, const struct type *type, struct slice value);
bool expr_has_marker(const struct expr *expr);
bool expr_reads_rows(const struct expr *expr);
