/* relation.h: one relation of a WHERE clause as a restriction. */
#pragma once
#include "query/restrictions/restrictions.h"

/** For token(...), the restriction's columns are the partition key's. */
MUST_USE struct error *relation_plan(struct planner *planner, const struct table *table,
				     const struct ast_relation *relation,
				     struct restriction **restriction);

/** Add to @earlier the bound or tests of @later, which shares a column; or say why not. */
MUST_USE struct error *restriction_merge(struct arena *arena, struct restriction *earlier,
					 const struct restriction *later, bool on_token);
