/* control.h: compactions that moving ranges and operators ask a store for, and their reports. */
#pragma once
#include "storage/statistics/shape.h"
#include "storage/store.h"

/**
 * Flush, then rewrite each file in its place, without what anything else shadows and without what
 * may be purged. Yields.
 */
MUST_USE struct error *store_garbage_collect(struct store *store, struct arena *arena,
					     struct uuid table);
/**
 * Remove for good all that has arrived so far in @ranges, which ascend and are disjoint. After an
 * error or a crash any part may be left, though no deleted row comes back: call it again.
 * Once *@cancelled is set it fails with ECANCELED, and drops nothing that arrives later. Yields.
 */
MUST_USE struct error *store_drop_ranges(struct store *store, struct arena *arena,
					 struct uuid table, const struct key_range *ranges,
					 size_t count, const bool *cancelled);

/** Append those under way. */
void store_list_compactions(struct store *store, struct arena *arena, compaction_reports *reports);
/** Add the table's figures to @sum. */
void store_add_shape(struct store *store, struct uuid table, struct table_shape *sum);
