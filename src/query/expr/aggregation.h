/* aggregation.h: selectors over a group of rows, in memory that does not grow with the rows. */
#pragma once
#include "query/expr/selector.h"

/** With an empty group. It needs no release; @arena outlives it. */
struct aggregation *aggregation_new(struct arena *arena, const struct selectors *selectors);

/** Take in @context's row. Nothing of the row or of @context's arena is kept. */
MUST_USE struct error *aggregation_add(struct aggregation *aggregation,
				       const struct expr_context *context);
/** Whether @selectors ask nothing of rows but how many there are. */
bool selectors_only_count_rows(const struct selectors *selectors);
/** For such selectors: take in @count rows. */
void aggregation_add_count(struct aggregation *aggregation, uint32_t count);
/**
 * End the group, which may be empty, and start another. Selectors evaluated against the result give
 * the group's results, and for a plain column its first row's value, until the next add.
 */
struct expr_context aggregation_finish(struct aggregation *aggregation,
				       const struct expr_context *context);
