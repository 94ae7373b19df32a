/* search.h: a search (row/search/search.h) of the whole cluster, at a consistency level. */
#pragma once
#include "coordinator/consistency.h"
#include "row/search/search.h"

struct coordinator;

/**
 * The first hits after the search's cursor: those that a read of all rows at @consistency would
 * give, filtered and sorted. It may be short or empty, so go on until it has no last place. Yields.
 */
MUST_USE struct error *coordinator_search(struct coordinator *coordinator, struct arena *arena,
					  const struct search *search, enum consistency consistency,
					  struct search_result *result);

/**
 * Weigh the words of a BM25 ordering by how rare they are in the cluster. Do it once, and keep the
 * ordering's new argument for every page. Yields.
 */
MUST_USE struct error *coordinator_weigh_search(struct coordinator *coordinator,
						struct arena *arena, struct search *search);
