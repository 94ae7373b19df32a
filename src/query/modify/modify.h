/* modify.h: the plan of an INSERT, UPDATE or DELETE, and of a batch of them. */
#pragma once
#include "query/modify/condition.h"
#include "query/modify/operation.h"
#include "query/restrictions/restrictions.h"

/** What a statement changes in a partition, besides static columns. */
enum modify_target {
	TARGET_NO_ROW,
	TARGET_ROWS,	   /* Columns of named rows. */
	TARGET_WHOLE_ROWS, /* This and the next two are deleted. */
	TARGET_RANGES,
	TARGET_PARTITION,
};

enum precondition {
	PRECONDITION_NONE,
	PRECONDITION_EXISTS,
	PRECONDITION_NOT_EXISTS,
	PRECONDITION_COLUMNS,
};

struct modify {
	struct statement statement;
	enum ast_statement_kind kind;
	const struct table *table;
	struct restrictions restrictions;
	enum modify_target target;
	bool marks_row_live;
	/* If set, why it is refused; as in Cassandra, only once there is something to write. */
	const char *late_fault;

	/* Ordered by column id, and within a column as written. */
	operation_list row_operations;
	operation_list static_operations;
	bool needs_stored_rows;
	bool adds_to_list;
	/* It adds to a collection without replacing it: see growth.h. */
	bool grows_rows;
	bool grows_static_row;

	enum precondition precondition;
	VEC(struct condition) conditions;

	/* Each may be NULL. */
	const struct expr *timestamp;
	const struct expr *ttl;
	/* With it, the markers of restrictions and operations stand for columns, by their index. */
	const struct expr *json;
	bool json_default_unset;
};

MUST_USE struct error *modify_plan(struct planner *planner, const struct ast_statement *ast,
				   struct statement **statement);
MUST_USE struct error *modify_execute(const struct statement *statement,
				      struct query_service *service, struct request *request,
				      struct result *result);

/** NULL if @statement is of another kind. */
static inline const struct modify *
modify_of(const struct statement *statement)
{
	return statement->execute == modify_execute
		       ? container_of(statement, struct modify, statement)
		       : NULL;
}

MUST_USE struct error *batch_plan(struct planner *planner, const struct ast_statement *ast,
				  struct statement **statement);
