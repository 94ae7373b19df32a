/* graph.h: linking the nodes of a section that lies in a pool. */
#pragma once
#include "storage/index/vectors/section.h"

enum node_state {
	NODE_FRESH,
	NODE_STALE, /* It has links, but has lost too many of those it had. */
	NODE_LINKED,
	NODE_TWIN,
};

/** Give @section its graph, unless the builder comes to be hurried. Yields. */
void graph_build(struct index_builder *builder, struct vector_section *section, struct pool *pool);

/**
 * Give the nodes of layer 0 the links that they had in one of the builder's predecessors, if most
 * of that graph is here, and set their @states. Yields.
 */
void graph_inherit(const struct index_builder *builder, const struct layer *layer, uint8_t *states);
