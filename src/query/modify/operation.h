/* operation.h: one change to one column: an assignment, a value of INSERT, or a deletion. */
#pragma once
#include "cql/ast.h"
#include "query/elements.h"
#include "query/expr/term.h"
#include "query/receiver.h"

/* Where a kind has a value, null deletes and unset does nothing. */
enum operation_kind {
	OPERATION_SET_CELL,
	OPERATION_SET_ELEMENTS, /* All of a multi-cell column. */
	OPERATION_DELETE_ELEMENTS,
	OPERATION_ADD_ELEMENTS,
	OPERATION_PREPEND,
	OPERATION_REMOVE_KEYS,
	OPERATION_SET_ENTRY, /* Of a map; or with null, of a set. */
	OPERATION_SET_FIELD,
	OPERATION_INCREMENT,
	OPERATION_DECREMENT,

	/* The rest need the stored row. */
	OPERATION_REMOVE_FROM_LIST,
	OPERATION_SET_INDEX,
	OPERATION_DELETE_INDEX,
	OPERATION_ADD_TO_VALUE, /* Of a number or text, under a condition. */
};

struct operation {
	enum operation_kind kind;
	const struct column *column;
	const struct expr *key; /* Or the index. */
	const struct expr *value;
	uint32_t field;
	uint32_t place;		/* In the statement. */
	const struct expr *sum; /* For ADD_TO_VALUE: the column plus marker 0. */
};

typedef VEC(struct operation) operation_list;

static inline bool
operation_needs_stored_row(const struct operation *operation)
{
	return operation->kind >= OPERATION_REMOVE_FROM_LIST;
}

MUST_USE struct error *operation_plan_assignment(struct planner *planner, const struct table *table,
						 const struct column *column,
						 const struct ast_assignment *assignment,
						 bool is_conditional, struct operation *operation);
MUST_USE struct error *operation_plan_deletion(struct planner *planner, const struct table *table,
					       const struct column *column,
					       const struct ast_target *target,
					       struct operation *operation);

typedef VEC(struct cell) cell_list;

/** Gathers the cells that operations write to one row. */
struct row_writer {
	const struct expr_context *context;
	int64_t timestamp;
	int64_t now;
	uint32_t ttl;
	struct slice stored; /* The row's live cells, if an operation needs them. */
	struct list_clock *list_clock;
	size_t *cells_visited; /* By all of the request's operations that read their rows. */

	cell_list cells; /* May have room already, from an earlier row. */
	size_t bytes;	 /* Of their paths and values. */
};

MUST_USE struct error *operations_apply(const operation_list *operations,
					struct row_writer *writer);
