#include "storage/index/vectors/section.h"

#include "base/prefetch.h"

enum {
	PAGE_BYTES_MAX = 48 << 10,
};

_Static_assert(sizeof(struct page) <= PAGE_HEADER_BYTES, "nodes follow the header");

struct node_layout
node_layout_of(size_t dimension, uint32_t degree)
{
	struct node_layout layout = {(uint32_t)code_bytes_of(dimension), degree};
	layout.stride =
		layout.code_bytes + (uint32_t)align_up(sizeof(struct node) + degree * LINK_BYTES,
						       degree > 0 ? CACHE_LINE_BYTES : 16);
	while (layout.stride << (layout.page_shift + 1) <= PAGE_BYTES_MAX)
		layout.page_shift++;
	return layout;
}

struct layer
layer_in_pool(struct pool *pool, struct node_layout layout, uint32_t capacity, bool has_keys)
{
	size_t pages = (capacity >> layout.page_shift) + 1;
	return (struct layer){layout, 0, has_keys,
			      pool_alloc(pool, pages * sizeof(struct cache_slot))};
}

/* It passes for an entry of the cache that is never evicted, so that readers have one path. */
static struct page *
new_page(const struct layer *layer, struct pool *pool, size_t nodes)
{
	size_t bytes = PAGE_HEADER_BYTES + nodes * layer->layout.stride;
	uint8_t *memory = pool_alloc(pool, bytes + CACHE_LINE_BYTES);
	struct page *page = (struct page *)(memory + -(uintptr_t)memory % CACHE_LINE_BYTES);
	*page = (struct page){{.loaded = true},
			      layer->has_keys ? pool_alloc(pool, nodes * sizeof(struct slice))
					      : NULL};
	return page;
}

int8_t *
layer_append(struct layer *layer, struct pool *pool, uint32_t capacity)
{
	uint32_t id = layer->count++, shift = layer->layout.page_shift;
	ASSERT(id < capacity);
	if (place_in_page(layer, id) == 0)
		layer->slots[id >> shift].entry =
			&new_page(layer, pool, MIN(1U << shift, capacity - id))->cached;
	int8_t *code = memset(pooled_code(layer, id), 0, layer->layout.stride);
	node_after(layer, code)->twin = NO_NODE;
	return code;
}

void
section_append(struct vector_section *section, struct pool *pool, uint32_t capacity,
	       struct row_point row)
{
	struct layer *layer = section->layers;
	uint32_t id = layer->count;
	int8_t *code = layer_append(layer, pool, capacity);
	struct node *node = node_after(layer, code);
	code_of_point(row.point, section->centre, layer->layout.code_bytes, code, node);
	node->weight = row.weight;
	node->hash = row.hash;
	pooled_page(layer, id)->keys[place_in_page(layer, id)] = slice_of(
		memcpy(pool_alloc(pool, row.key.len), row.key.ptr, row.key.len), row.key.len);
}
