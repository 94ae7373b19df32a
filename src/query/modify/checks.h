/* checks.h: the preconditions of a transaction, row by row, and the reply when they fail. */
#pragma once
#include "query/modify/change.h"
#include "query/row_decoder.h"

struct row_check {
	struct slice position; /* Perhaps the static row's. */
	enum precondition precondition;
	struct bound_condition condition; /* For PRECONDITION_COLUMNS. */
	size_t place;			  /* In the request. */
};

struct checks {
	struct arena *arena;
	const struct table *table;
	enum partitioner partitioner;
	struct slice partition;
	bool is_masked;
	VEC(struct row_check) rows;	  /* Ascending. */
	struct column_demand demand;	  /* Other columns are shown as null. */
	VEC(const struct column *) shown; /* After [applied], if a check fails. */
};

/** @changes each have one partition, the same, and one row at most. */
MUST_USE struct error *checks_bind(const struct write *write, const struct change *changes,
				   size_t count, struct slice partition, struct checks *checks);
/** Set @passed, and give the client's reply in @result. */
MUST_USE struct error *checks_run(const struct checks *checks, const struct stored_rows *stored,
				  bool *passed, struct result *result);
