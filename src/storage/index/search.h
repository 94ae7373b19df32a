/* search.h: what a shard's store answers from its indexes. */
#pragma once
#include "row/search/search.h"

struct store;
struct table_files;

/** The numbers are on the wire. */
enum search_task {
	SEARCH_FOR_HITS,
	SEARCH_FOR_CANDIDATES, /* See search_list_candidates(). */
	SEARCH_FOR_TOTALS,     /* Of a BM25 ordering: in place of hits, a varint for each. */
};

/**
 * The search may belong to another shard, which keeps it meanwhile. Waits a little for an index
 * that is being built, then fails with os_error EINPROGRESS. Yields.
 */
MUST_USE struct error *store_search(struct store *store, struct arena *arena, enum search_task task,
				    const struct search *search, struct search_result *result);
/** As search_source_ops has it, but 0 for an index that is not built. Yields. */
uint64_t store_estimate(struct store *store, const struct table *table,
			const struct predicate *test);

/** Zeroed, it is empty. */
struct index_status {
	uint64_t sstables;
	uint64_t indexed_sstables;
	uint64_t sstable_bytes;
	uint64_t indexed_bytes; /* Of those, with the finished part of the one in hand. */
	uint64_t file_bytes;	/* Its own. */
};

/** Add the figures of the table's index @id to @sum. */
void store_add_index_status(struct store *store, struct uuid table, uint32_t id,
			    struct index_status *sum);
void table_files_add_index_status(const struct table_files *files, uint32_t id,
				  struct index_status *sum);

/** 100 only once it is built. */
static inline unsigned
index_status_percent(const struct index_status *status)
{
	if (status->indexed_sstables == status->sstables)
		return 100;
	return (unsigned)MIN(100 * status->indexed_bytes / MAX(status->sstable_bytes, 1U), 99U);
}
