/*
 * ranking.h: orders by a score that depends only on the row and the ordering's argument, so that
 * every shard, replica and page agrees on it. storage/index/kind.h finds the rows in that order.
 */
#pragma once
#include "row/search/matcher.h"

struct ranking {
	/* Append the term of the matcher's row, the least for the best; nothing if it has none. */
	void (*score)(struct matcher *matcher, struct buffer *term);
	/* Its index knows only a lower bound of a candidate's term: see execute/rescore.h. */
	bool proposes_bounds;
};

extern const struct ranking ranking_bm25, ranking_nearest;

static inline const struct ranking *
ranking_of(enum ordering_kind kind)
{
	static const struct ranking *const rankings[ORDERING_KIND_COUNT] = {
		[ORDER_BY_BM25] = &ranking_bm25,
		[ORDER_BY_ANN] = &ranking_nearest,
	};
	return rankings[kind];
}
