/*
 * preview.h: the faults of a selector that no row can cause or cure, such as a malformed bound
 * value. They are reported even if the result is empty.
 */
#pragma once
#include "base/vec.h"
#include "query/expr/expr.h"

/** Expressions that read no row. One that fails fails the statement. */
typedef VEC(const struct expr *) preview_list;

/** Add what must be evaluated for each request before @selector meets a row. Mostly nothing. */
void preview_plan(struct arena *arena, const struct expr *selector, preview_list *previews);

MUST_USE struct error *previews_run(const preview_list *previews,
				    const struct expr_context *context);
