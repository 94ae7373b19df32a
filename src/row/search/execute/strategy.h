/* strategy.h: which indexes a search uses, judged by how many entries they have for it. */
#pragma once
#include "row/search/source.h"

struct search_strategy {
	/* What indexes find candidates by, in key order. NULL to read all rows of the keys. */
	const struct predicate *driver;
	/* If ordered: sort what that finds, unless it takes more than this many rows. Else 0. */
	uint64_t sort_budget;
	/* Otherwise follow the ordering's index, with this as the predicate for open(). */
	const struct predicate *walk;
	uint64_t walk_matches; /* In a ranking, about how many rows that proposes. */
};

/** Yields. */
MUST_USE struct error *search_choose_strategy(struct arena *arena, struct search_source *source,
					      const struct search *search,
					      struct search_strategy *strategy);
