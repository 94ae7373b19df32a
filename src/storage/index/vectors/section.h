/*
 * section.h: the codes of some rows' vectors, with their row keys, and perhaps a graph on them.
 *
 * Layer 0 has every node. In a graph, node i of each higher layer is a copy of node 16 i of the one
 * below, with links of its own, and the top layer is small and has none. A layer is cut into pages,
 * which lie in a pool or come from a file through the cache.
 */
#pragma once
#include "storage/index/kind.h"
#include "storage/index/vectors/code.h"

enum {
	LAYER_RATIO = 16,
	LAYERS_MAX = 5,
	TOP_NODES_MAX = 128,
	/* Up to here, comparing all nodes is as quick as walking a graph. */
	FLAT_NODES_MAX = 1024,
	PAGE_HEADER_BYTES = 128,
	MEASURE_MAX = 64,
};

struct node_layout {
	uint32_t code_bytes;
	uint32_t degree; /* The room for links. */
	uint32_t stride; /* From one code to the next. */
	uint32_t page_shift;
};

struct node_layout node_layout_of(size_t dimension, uint32_t degree);

/** Its nodes follow, at PAGE_HEADER_BYTES. */
struct page {
	struct cache_entry cached;
	struct slice *keys; /* NULL above layer 0. */
	/* In a file, for seeking. The last is here too, so that a page can be passed unread. */
	uint64_t *prefixes;
	uint64_t last_prefix;
};

struct layer {
	struct node_layout layout;
	uint32_t count;
	bool has_keys;
	/* In a file, a prefix is where its page begins, and one more slot has the end. */
	struct cache_slot *slots;
	struct index_file *file; /* NULL in a pool. */
};

struct vector_section {
	const float *centre;
	unsigned height; /* 1 if it has no graph. */
	struct layer layers[LAYERS_MAX];
};

/** The start of a part of a vector index. */
struct vector_segment {
	struct index_segment base;
	size_t dimension;
	VEC(struct vector_section *) sections; /* In a file, their nodes are in key order. */
	uint64_t scans;			       /* What a memtable's has cost searches. */
};

static inline struct vector_segment *
vector_segment_of(struct index_segment *segment)
{
	return container_of(segment, struct vector_segment, base);
}

static inline uint32_t
layer_page_count(const struct layer *layer)
{
	return (layer->count + (1U << layer->layout.page_shift) - 1) >> layer->layout.page_shift;
}

/** How many nodes page @at has. */
static inline uint32_t
layer_page_nodes(const struct layer *layer, uint32_t at)
{
	return MIN(1U << layer->layout.page_shift, layer->count - (at << layer->layout.page_shift));
}

/** How many nodes a graph's next layer has; 0 if this is the top. */
static inline uint32_t
layer_count_above(const struct layer *layer)
{
	return layer->count > TOP_NODES_MAX ? (layer->count + LAYER_RATIO - 1) / LAYER_RATIO : 0;
}

static inline uint32_t
place_in_page(const struct layer *layer, uint32_t id)
{
	return id & ((1U << layer->layout.page_shift) - 1);
}

static inline int8_t *
page_code(const struct layer *layer, struct page *page, uint32_t id)
{
	return (int8_t *)page + PAGE_HEADER_BYTES + place_in_page(layer, id) * layer->layout.stride;
}

static inline struct node *
node_after(const struct layer *layer, const int8_t *code)
{
	return (struct node *)(code + layer->layout.code_bytes);
}

/** What is kept of a row. */
struct row_point {
	const float *point; /* NULL if the row has no vector that can be compared. */
	float weight;
	uint32_t hash;
	struct slice key;
};

/* For layers in a pool. These do not yield. */

struct layer layer_in_pool(struct pool *pool, struct node_layout layout, uint32_t capacity,
			   bool has_keys);
/** Add a zeroed node, within the @capacity that it was made with, and return its code. */
int8_t *layer_append(struct layer *layer, struct pool *pool, uint32_t capacity);
/** Add a node without links to layer 0. Copies the key. */
void section_append(struct vector_section *section, struct pool *pool, uint32_t capacity,
		    struct row_point row);

static inline struct page *
pooled_page(const struct layer *layer, uint32_t id)
{
	return (struct page *)layer->slots[id >> layer->layout.page_shift].entry;
}

static inline int8_t *
pooled_code(const struct layer *layer, uint32_t id)
{
	return page_code(layer, pooled_page(layer, id), id);
}

static inline struct node *
pooled_node(const struct layer *layer, uint32_t id)
{
	return node_after(layer, pooled_code(layer, id));
}

static inline struct slice
pooled_key(const struct layer *layer, uint32_t id)
{
	return pooled_page(layer, id)->keys[place_in_page(layer, id)];
}
