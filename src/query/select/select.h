/* select.h: the plan of a SELECT. */
#pragma once
#include "query/expr/preview.h"
#include "query/restrictions/restrictions.h"
#include "query/row_decoder.h"
#include "row/search/search.h"

enum {
	/** A page ends with the row that takes it past this size. */
	PAGE_BYTES = 4 << 20,
	/** The most that a result may take if the client does not page it. */
	UNPAGED_RESULT_BYTES_MAX = 64 << 20,
};

enum grouping_kind {
	GROUPING_NONE,
	GROUPING_ALL_ROWS,
	GROUPING_BY_KEY,
};

/** A group's rows share their partition, some clustering columns and perhaps a function's value. */
struct grouping {
	enum grouping_kind kind;
	uint32_t clustering_count;
	const struct expr *function;
};

struct sort_column {
	const struct expr *selector;
	bool descending;
};

struct select {
	struct statement statement;
	const struct table *table;
	struct restrictions restrictions;
	struct read_command command; /* All that does not depend on the request. */
	struct column_demand demand;

	struct selectors selectors;
	VEC(const struct expr *) outputs;
	preview_list previews;
	/* For SELECT JSON, what goes before each output. Else NULL. */
	const struct slice *json_keys;
	bool copies_columns; /* The result is plain columns of single rows. */

	bool searches; /* Its rows come from indexes: see search_scan.h. */
	bool allows_filtering;
	struct ordering ordering;	  /* Without its argument, */
	const struct expr *ordering_term; /* which this gives unless it is NULL. */

	bool distinct;
	struct grouping grouping;
	/* Only for ORDER BY across the partitions of an IN. */
	VEC(struct sort_column) sort_columns;
	const struct expr *limit;		/* May be NULL, */
	const struct expr *per_partition_limit; /* and so may this. */
};

MUST_USE struct error *select_plan(struct planner *planner, const struct ast_statement *ast,
				   struct statement **statement);
MUST_USE struct error *select_execute(const struct statement *statement,
				      struct query_service *service, struct request *request,
				      struct result *result);
MAKES_ERROR struct error *result_too_large(struct arena *arena);

bool select_is_point_read(const struct select *select);
/** select_execute() for such a plan, in half the instructions. */
MUST_USE struct error *select_execute_point(const struct statement *statement,
					    struct query_service *service, struct request *request,
					    struct result *result);
