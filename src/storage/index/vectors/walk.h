/* walk.h: a beam search on one layer of a graph, which can be widened later. */
#pragma once
#include "storage/index/vectors/page_reader.h"

enum {
	DESCENT_WIDTH = 4
};

struct walk {
	struct page_reader *reader; /* Its arena holds the rest. */
	const struct probe *probe;
	const struct layer *layer;
	uint64_t *visited; /* A bit for each node. */
	size_t width;
	mark_vec beam;	  /* The nearest so far, in order. */
	size_t expanded;  /* So many at its front are. */
	mark_vec spilled; /* For a query, the others that it has measured. */
};

/** For layers of up to @nodes. */
struct walk walk_of(struct page_reader *reader, const struct probe *probe, uint32_t nodes);
void walk_begin(struct walk *walk, const struct layer *layer, size_t width);

/* These yield. */

/** Measure those of up to MEASURE_MAX @ids that it has not seen. */
MUST_USE struct error *walk_visit(struct walk *walk, const uint32_t *ids, size_t count);
/** Follow links until all nodes in the beam are expanded. */
MUST_USE struct error *walk_run(struct walk *walk);
/** Go on with a greater @width. */
MUST_USE struct error *walk_widen(struct walk *walk, size_t width);

struct entrances {
	uint32_t ids[DESCENT_WIDTH];
	size_t count;
};

/** Walk down through the layers above @level, to find where to begin on that one. */
MUST_USE struct error *walk_descend(struct walk *walk, const struct vector_section *section,
				    unsigned level, struct entrances *entrances);
