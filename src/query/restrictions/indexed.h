/* indexed.h: the WHERE clause of a SELECT from a table that has indexes. */
#pragma once
#include "query/restrictions/restrictions.h"
#include "row/search/predicate.h"

enum clause_kind {
	CLAUSE_RESTRICTION,
	CLAUSE_TEST, /* One that no restriction can hold: !=, LIKE, :, or a bound on map[key]. */
	CLAUSE_ALL,
	CLAUSE_ANY,
	CLAUSE_NONE,
};

struct clause {
	enum clause_kind kind;
	const struct restriction *restriction;
	VEC(struct clause) children;

	struct term_source source;
	enum ast_operator op;
	const struct expr *key; /* May be NULL. */
	const struct expr *value;
};

/**
 * Whether @where is for indexed_plan(): the table has indexes, or it holds a relation of one
 * branch, which no CQL text gives. Within that, a front door may test any column in any way.
 * Branches with AST_OP_NE hold if none of them does, and there IS NOT NULL may be asked.
 */
bool indexed_plan_applies(const struct table *table, const ast_relations *where);
/**
 * restrictions_plan() for such a table. If an index serves any of @where, or only a search can test
 * it, the restrictions get extras, and have been checked for their need of ALLOW FILTERING.
 */
MUST_USE struct error *indexed_plan(struct planner *planner, const struct table *table,
				    const ast_relations *where, struct restriction_rules rules,
				    struct restrictions *restrictions);

/** The restrictions' filters and extras, with a request's values. */
MUST_USE struct error *restrictions_bind_predicate(const struct restrictions *restrictions,
						   const struct expr_context *context,
						   const struct predicate **predicate);
