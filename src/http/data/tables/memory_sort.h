/* memory_sort.h: a SELECT's rows in an order that neither their key nor an index gives. */
#pragma once
#include "http/data/tables/batches.h"
#include "http/data/tables/sort.h"

/**
 * As batch_read(), in the order of the last selectors, which are those of @keys and end with the
 * primary key. Nulls come last. It reads all of the SELECT's rows, and holds twice a batch at most.
 */
MUST_USE struct error *memory_sort_read(const struct planned_select *select, struct arena *arena,
					const struct sort_key *keys, size_t key_count,
					struct slice from, size_t count, struct row_batch *batch);
