/* inherit.c: carrying the links of a compaction's input over to its output. */
#include "base/prng.h"
#include "runtime/trace.h"
#include "storage/index/vectors/graph.h"
#include "storage/index/vectors/page_reader.h"

/** An old graph, and the new node of each of its nodes, or NO_NODE. */
struct node_map {
	const struct layer *old;
	uint32_t *new_ids;
	uint32_t count;
};

static void
node_map_free(struct node_map *map)
{
	free(map->new_ids);
}

/* With less than two thirds of its nodes, nearly all would have to be linked anew. */
static bool
is_better(const struct layer *old, uint32_t count, const struct node_map *best)
{
	return count > best->count && 3 * count >= 2 * old->count;
}

static struct error *
map_nodes(struct page_reader *reader, const struct layer *layer, uint32_t first,
	  struct node_map *map)
{
	const struct layer *old = map->old;
	map->new_ids =
		memset(xmalloc(old->count * sizeof(uint32_t)), 0xff, old->count * sizeof(uint32_t));
	for (uint32_t id = 0, was = first; id < layer->count && was < old->count;) {
		struct slice key;
		TRY(layer_key(reader, old, was, &key));
		int order = slice_compare(key, pooled_key(layer, id));
		const struct node *node;
		TRY(layer_node(reader, old, was, &node));
		if (order == 0 && node->hash == pooled_node(layer, id)->hash) {
			map->new_ids[was] = id;
			map->count++;
		}
		was += order <= 0;
		id += order >= 0;
		fiber_maybe_yield();
	}
	return NULL;
}

static struct error *
consider(struct page_reader *reader, const struct layer *layer, const struct layer *old,
	 struct node_map *best)
{
	uint32_t first = 0;
	TRY(layer_seek(reader, old, pooled_key(layer, 0), &first));
	uint32_t end = first;
	TRY(layer_seek(reader, old, pooled_key(layer, layer->count - 1), &end));
	if (!is_better(old, end - first, best))
		return NULL;
	SCOPED(node_map_free) struct node_map map = {old};
	TRY(map_nodes(reader, layer, first, &map));
	if (is_better(old, map.count, best)) {
		struct node_map worse = *best;
		*best = map;
		map = worse;
	}
	return NULL;
}

/* A node that has lost few links is renewed only by chance, so that the work follows the loss. */
static enum node_state
copy_links(const struct node *old, const uint32_t *new_ids, struct node *node, struct prng *prng)
{
	for (size_t i = 0; i < old->link_count; i++)
		if (new_ids[node_link(old, i)] != NO_NODE)
			node_set_link(node, node->link_count++, new_ids[node_link(old, i)]);
	uint32_t lost = old->link_count - node->link_count;
	return node->link_count < 2 || prng_below(prng, old->link_count) < 2 * lost ? NODE_STALE
										    : NODE_LINKED;
}

static struct error *
inherit(struct page_reader *reader, const struct index_builder *builder, const struct layer *layer,
	uint8_t *states)
{
	SCOPED(node_map_free) struct node_map best = {0};
	vec_for_each(predecessor, &builder->predecessors) {
		vec_for_each(section, &vector_segment_of(*predecessor)->sections) {
			const struct layer *old = (*section)->layers;
			if ((*section)->height > 1 && old->layout.degree == layer->layout.degree)
				TRY(consider(reader, layer, old, &best));
		}
	}
	struct prng prng = {builder->output->salt};
	for (uint32_t was = 0; best.old != NULL && was < best.old->count; was++) {
		uint32_t id = best.new_ids[was];
		if (id == NO_NODE)
			continue;
		const struct node *old;
		TRY(layer_node(reader, best.old, was, &old));
		states[id] = copy_links(old, best.new_ids, pooled_node(layer, id), &prng);
		builder->counts->carried_vectors += states[id] == NODE_LINKED;
		fiber_maybe_yield();
	}
	return NULL;
}

void
graph_inherit(const struct index_builder *builder, const struct layer *layer, uint8_t *states)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(page_reader_close) struct page_reader reader = page_reader_of(&arena);
	reader.admission = CACHE_NEVER;
	if (inherit(&reader, builder, layer, states) == NULL)
		return;
	/* The damage has been logged, and costs only time. */
	for (uint32_t id = 0; id < layer->count; id++) {
		pooled_node(layer, id)->link_count = 0;
		states[id] = NODE_FRESH;
		fiber_maybe_yield();
	}
}
