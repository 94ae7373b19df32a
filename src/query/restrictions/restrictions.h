/* restrictions.h: a WHERE clause, checked against its table and sorted by what it narrows. */
#pragma once
#include "cql/ast.h"
#include "query/expr/term.h"
#include "query/receiver.h"
#include "row/partitioner.h"

/** A value for each of some adjacent columns. */
struct operand {
	uint32_t width;		   /* 0 if there is none. */
	const struct expr **terms; /* One for each column, */
	const struct expr *tuple;  /* or a marker for them all. */
};

struct slice_bound {
	struct operand operand;
	bool inclusive;
};

/** CONTAINS has a value, CONTAINS KEY a key, and map[key] = value both. */
struct element_test {
	const struct expr *key;
	const struct expr *value;
};

enum restriction_kind {
	RESTRICTION_EQ,
	RESTRICTION_IN,
	RESTRICTION_SLICE,
	RESTRICTION_CONTAINS,
};

/** All that the clause says of one column, of a tuple of clustering columns, or of the token. */
struct restriction {
	enum restriction_kind kind;
	const struct column *column; /* The first. */
	uint32_t width;
	bool on_tuple; /* Written in parentheses, even if with one column. */

	VEC(struct operand) operands; /* EQ has one, and IN (...) any number. */
	const struct expr *list;      /* IN ? */
	struct slice_bound lower;
	struct slice_bound upper;
	VEC(struct element_test) tests;
};

typedef VEC(const struct restriction *) restriction_list;

struct restrictions {
	const struct table *table;
	enum partitioner partitioner;
	bool is_for_write;
	struct restriction **by_column; /* By the column's index; NULL if it has none. */
	struct restriction *token;

	bool names_partitions; /* Each partition key column has = or IN. Else it is a scan. */
	bool partition_has_in;
	uint32_t restricted_clustering_count;
	bool clustering_has_in;
	bool clustering_has_slice;
	bool restricts_regular_columns;

	restriction_list clustering_prefix; /* Give the ranges to read. Only the last is a slice. */
	restriction_list filters;	    /* Are tested on the rows that were read. */

	/* If not NULL, a search tests these and the filters. See indexed.h. */
	const struct clause *extras;
	bool extras_test_rows;

	/* If a plain = restricts every column of that part of the key, its terms. Else NULL. */
	const struct expr **partition_terms;
	const struct expr **clustering_terms;
};

struct restriction_rules {
	enum ast_statement_kind statement;
	bool allow_filtering;
	bool only_static_columns; /* Are selected or written. */
};

MUST_USE struct error *restrictions_plan(struct planner *planner, const struct table *table,
					 const ast_relations *where, struct restriction_rules rules,
					 struct restrictions *restrictions);

/** With advice on a better key, unless @restrictions is NULL. */
MAKES_ERROR struct error *restrictions_filtering_error(struct arena *arena,
						       const struct restrictions *restrictions);
/** For SELECT, once its other clauses are checked: refuse a scan that drops rows. */
MUST_USE struct error *restrictions_refuse_filtering(struct arena *arena,
						     const struct restrictions *restrictions);

static inline bool
restrictions_fix_column(const struct restrictions *restrictions, const struct column *column)
{
	const struct restriction *restriction = restrictions->by_column[column->index];
	return restriction != NULL && restriction->kind == RESTRICTION_EQ;
}

/** Whether = or IN restricts every clustering column. */
static inline bool
restrictions_name_rows(const struct restrictions *restrictions)
{
	return restrictions->restricted_clustering_count == restrictions->table->clustering_count &&
	       !restrictions->clustering_has_slice;
}
