#include "row/range_deletion.h"

static int
compare_latest_first(const void *a, const void *b)
{
	struct tombstone left = ((const struct range_deletion *)a)->tombstone;
	struct tombstone right = ((const struct range_deletion *)b)->tombstone;
	return tombstone_equal(left, right)			   ? 0
	       : tombstone_equal(tombstone_max(left, right), left) ? -1
								   : 1;
}

/* An end of a range, with the stretch from it to the next one. */
struct edge {
	struct slice position;
	struct tombstone above;
	size_t next_bare; /* Leads to the first edge from here on whose stretch has no tombstone. */
};

static size_t
first_bare_edge(struct edge *edges, size_t at)
{
	while (edges[at].next_bare != at)
		at = edges[at].next_bare = edges[edges[at].next_bare].next_bare;
	return at;
}

static int
compare_edges(const void *a, const void *b)
{
	const struct edge *left = a, *right = b;
	return slice_compare(left->position, right->position);
}

static size_t
distinct_edges(const struct range_deletion *deletions, size_t count, struct edge *edges)
{
	for (size_t i = 0; i < count; i++) {
		edges[2 * i].position = deletions[i].range.start;
		edges[2 * i + 1].position = deletions[i].range.end;
	}
	qsort(edges, 2 * count, sizeof(*edges), compare_edges);
	size_t distinct = 0;
	for (size_t i = 0; i < 2 * count; i++) {
		if (distinct == 0 ||
		    !slice_equal(edges[distinct - 1].position, edges[i].position)) {
			edges[distinct] = (struct edge){edges[i].position, NO_TOMBSTONE, distinct};
			distinct++;
		}
	}
	return distinct;
}

/* Put @deletion on those of its stretches that are still bare. */
static void
lay_down(struct edge *edges, size_t count, const struct range_deletion *deletion)
{
	struct edge *start = bsearch(&(struct edge){deletion->range.start}, edges, count,
				     sizeof(*edges), compare_edges);
	for (size_t at = first_bare_edge(edges, (size_t)(start - edges));
	     slice_compare(edges[at].position, deletion->range.end) < 0;
	     at = first_bare_edge(edges, at)) {
		edges[at].above = deletion->tombstone;
		edges[at].next_bare = at + 1;
	}
}

void
range_deletions_to_bounds(struct arena *arena, struct range_deletion *deletions, size_t count,
			  fragment_vec *out)
{
	struct edge *edges = arena_array(arena, struct edge, 2 * count);
	size_t edge_count = distinct_edges(deletions, count, edges);
	qsort(deletions, count, sizeof(*deletions), compare_latest_first);
	for (size_t i = 0; i < count; i++)
		lay_down(edges, edge_count, &deletions[i]);

	struct tombstone below = NO_TOMBSTONE;
	for (size_t i = 0; i < edge_count; below = edges[i++].above) {
		if (tombstone_equal(below, edges[i].above))
			continue;
		struct buffer body = buffer_in(arena);
		bound_write(&body, (struct bound){below, edges[i].above});
		vec_push(arena, out, (struct fragment){edges[i].position, buffer_slice(&body)});
	}
}
