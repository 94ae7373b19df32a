/* status.h: how far an index is built. */
#pragma once
#include "base/uuid.h"

struct store;
struct table_store;

/** Zeroed, it is empty. */
struct index_status {
	uint64_t sstables; /* A memtable that is to be flushed for the index counts as one. */
	uint64_t indexed_sstables;
	uint64_t sstable_bytes;
	uint64_t indexed_bytes; /* Of those, with the finished part of the one in hand. */
	uint64_t file_bytes;	/* Its own. */
};

/** Add the figures of the table's index @id to @sum. */
void store_add_index_status(struct store *store, struct uuid table, uint32_t id,
			    struct index_status *sum);
void table_store_add_index_status(const struct table_store *table, uint32_t id,
				  struct index_status *sum);

/** 100 only once it is built. */
static inline unsigned
index_status_percent(const struct index_status *status)
{
	if (status->indexed_sstables == status->sstables)
		return 100;
	return (unsigned)MIN(100 * status->indexed_bytes / MAX(status->sstable_bytes, 1U), 99U);
}
