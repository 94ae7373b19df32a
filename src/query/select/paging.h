/* paging.h: how far a SELECT has come, and that as the bytes that a client sends back. */
#pragma once
#include "query/select/select.h"

/** Zeroed, it is the start. It does not depend on shards, nodes or the page size. */
struct progress {
	struct read_cursor cursor;
	uint32_t partition_results; /* Result rows from the cursor's partition. */
	struct slice order;	    /* Where the cursor lies in an order by an index. Else empty. */
};

/** @results is the number of result rows on all pages so far. */
struct slice paging_state_encode(struct arena *arena, const struct select *select,
				 const struct progress *progress, uint32_t results);
/** @progress borrows from @state. Refuses one that is damaged, or of another table or order. */
MUST_USE struct error *paging_state_decode(struct arena *arena, const struct select *select,
					   struct slice state, struct progress *progress,
					   uint32_t *results);
MAKES_ERROR struct error *paging_state_error(struct arena *arena);
