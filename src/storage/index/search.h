/* search.h: what a shard's store answers from its indexes. */
#pragma once
#include "row/search/search.h"

struct store;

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
