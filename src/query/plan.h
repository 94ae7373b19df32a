/* plan.h: the query layer's side of a struct prepared. */
#pragma once
#include "base/list.h"
#include "query/query.h"
#include "schema/schema.h"

enum {
	PLAN_CLEARANCES = 4
};

/** A role that may run a plan under the schema of this position. See access/guard.h. */
struct clearance {
	uint64_t role;
	uint64_t position;
};

/** A struct prepared and what keeps it alive. */
struct plan {
	struct prepared prepared;
	size_t references;
	struct clearance clearances[PLAN_CLEARANCES];
	struct arena arena;	    /* Holds the plan itself. */
	const char *keyspace;	    /* NULL if the text does not depend on one. */
	struct slice text;	    /* Null unless it is prepared. */
	struct slice borrowed_text; /* Otherwise the request's, if it had one. */
	const struct ast_statement *syntax;
	const char *audit_text;	     /* May be NULL. */
	const struct table **tables; /* Held. */
	size_t table_count;

	/* Where its runs are counted, as long as the monitor has this epoch. */
	uint64_t monitor_epoch;
	struct timing *timing;
	struct query_tally *tally;

	struct list link;
	bool recently_used;
};

static inline struct plan *
plan_of(const struct prepared *prepared)
{
	return container_of(prepared, struct plan, prepared);
}

void plan_unref(struct plan *plan);
