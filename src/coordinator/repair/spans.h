/*
 * spans.h: the nodes of a Merkle tree, worked out from the top as they are needed. A span is a
 * stretch of items with its digest. Spans need not adjoin, but leave no gap under a range
 * tombstone.
 */
#pragma once
#include "replica/repair/items.h"

struct span {
	struct place start;
	struct place end; /* Not included. */
	struct digest digest;
	bool differs; /* It is to be sent as it is. */
};

typedef VEC(struct span) span_vec;

struct cutting {
	struct item_stream *items;
	struct item_stream *changes; /* Of the same instant: the sources that hold what is new. */
	struct place limit;
	uint64_t step_weight;

	span_vec spans;
	uint64_t weight;   /* Of all that was passed. */
	struct place next; /* Where to go on from: the limit, if nothing is left. */
};

/**
 * Cover what is new from @start on. Stops between partitions once it has passed the step's weight,
 * and within one only some megabytes later. Set the first four fields. Yields.
 */
MUST_USE struct error *spans_cover_changes(struct cutting *cutting, struct place start);

/** One of about @weight, from @start itself, and up to @limit if nothing else is left. Yields. */
MUST_USE struct error *span_from(struct item_stream *items, struct place start, uint64_t weight,
				 struct place limit, struct span *span);

/**
 * Append spans of about @weight that cover what @span shows; with 0, one for each item. @items has
 * been sought, and has passed none of them. Yields.
 */
MUST_USE struct error *spans_split(struct item_stream *items, const struct span *span,
				   uint64_t weight, span_vec *spans);
