/*
 * in_memory.h: the parts of a table's indexes that lie beside one memtable. Nothing here yields.
 *
 * A memtable has parts for the indexes that were there at its first write. It is flushed for the
 * sake of a younger one, whose entries might take many times its memory.
 */
#pragma once
#include "storage/memtable/memtable.h"

struct index_segment;

/** Call it just before @mutations are applied, if the table has indexes. */
void memtable_index(struct memtable *memtable, const struct table *table,
		    const struct mutation *mutations, size_t count);
void memtable_indexes_free(struct memtable_indexes *indexes);

/** The part of the index @id, or NULL. */
struct index_segment *memtable_index_segment(const struct memtable *memtable, uint32_t id);

/** Whether @memtable, which may be NULL, has writes that the index @id lacks. */
static inline bool
memtable_predates_index(const struct memtable *memtable, uint32_t id)
{
	return memtable != NULL && memtable->stamp > 0 &&
	       memtable_index_segment(memtable, id) == NULL;
}
