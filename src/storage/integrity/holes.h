/* holes.h: the partitions that a stream over a damaged file must step over. */
#pragma once
#include "storage/sstable/sstable.h"

typedef VEC(struct key_range) key_range_vec;

/**
 * Read every block, and append the ranges around those that are damaged, ascending. A stream that
 * seeks a range's end as soon as it shows a partition in it meets no damage. Yields.
 */
MUST_USE struct error *sstable_find_holes(struct sstable *sstable, struct arena *arena,
					  const struct event *stopping, key_range_vec *holes);
