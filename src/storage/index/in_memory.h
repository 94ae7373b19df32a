/* in_memory.h: the parts of a table's indexes that lie beside one memtable. */
#pragma once
#include "storage/memtable/memtable.h"

struct index_segment;

/** Call it just before memtable_apply(), if the table has indexes. Does not yield. */
void memtable_index(struct memtable *memtable, const struct table *table,
		    const struct mutation *mutation);
void memtable_indexes_free(struct memtable_indexes *indexes);

/**
 * The part of @index, which has all that the memtable has. If the index is the younger of the two,
 * the first call makes it and the others wait. Hold a reference to the memtable. Yields.
 */
struct index_segment *memtable_index_segment(struct memtable *memtable, const struct table *table,
					     const struct table_index *index);
