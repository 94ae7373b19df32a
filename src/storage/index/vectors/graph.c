/*
 * Each node is linked, both ways, to near nodes that lie in different directions, as in HNSW
 * (Malkov and Yashunin).
 */
#include "storage/index/vectors/graph.h"

#include "runtime/fiber.h"
#include "storage/index/vectors/walk.h"

struct linker {
	struct index_builder *builder;
	struct vector_section *section;
	struct arena arena;
	struct page_reader reader;
	struct probe probe;
	struct walk walk;

	unsigned level;
	const struct layer *layer;
	uint8_t *states;
	uint32_t anchor; /* Some node that is in the graph, or NO_NODE. */

	/* Candidates for one node's links. */
	uint64_t *marks;
	const int8_t **codes;
	int32_t *dots;
};

static void
linker_free(struct linker *linker)
{
	arena_free(&linker->arena);
}

/* Link @node to the nearest of the sorted marks, leaving out those that lie behind another. */
static void
choose_links(struct linker *linker, struct node *node, size_t count, size_t most)
{
	const struct layer *layer = linker->layer;
	uint64_t *marks = linker->marks;
	const int8_t **codes = linker->codes;
	for (size_t i = 0; i < count; i++)
		codes[i] = pooled_code(layer, mark_node(marks[i]));
	for (node->link_count = 0; count > 0;) {
		node_set_link(node, node->link_count++, mark_node(marks[0]));
		if (node->link_count == most || --count == 0)
			return;
		struct probe chosen = probe_of_node(codes[0], node_after(layer, codes[0]));
		linker->reader.kernels->dots(chosen.code, codes + 1, count,
					     layer->layout.code_bytes, linker->dots);
		size_t kept = 0;
		for (size_t i = 0; i < count; i++) {
			marks[kept] = marks[i + 1];
			codes[kept] = codes[i + 1];
			double apart = probe_link_distance(&chosen, node_after(layer, codes[kept]),
							   linker->dots[i]);
			kept += nearest_rank(apart) >= mark_rank(marks[kept]);
		}
		count = kept;
		fiber_maybe_yield();
	}
}

static bool
is_linked_to(const struct node *node, uint32_t id)
{
	for (size_t i = 0; i < node->link_count; i++)
		if (node_link(node, i) == id)
			return true;
	return false;
}

/* Seen from an outlier, all nodes lie behind the nearest. So few links would not lead to it. */
static void
add_nearest_links(struct linker *linker, uint32_t id, size_t least)
{
	struct node *node = pooled_node(linker->layer, id);
	vec_for_each(mark, &linker->walk.beam) {
		if (node->link_count >= least)
			return;
		if (mark_node(*mark) != id && !is_linked_to(node, mark_node(*mark)))
			node_set_link(node, node->link_count++, mark_node(*mark));
	}
}

static struct error *
link_back(struct linker *linker, uint32_t from, uint32_t to)
{
	const struct layer *layer = linker->layer;
	struct node *node = pooled_node(layer, from);
	uint32_t ids[2 * VECTOR_CONNECTIONS_MAX + 1];
	size_t count = node->link_count;
	if (is_linked_to(node, to))
		return NULL;
	if (count < layer->layout.degree) {
		node_set_link(node, node->link_count++, to);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		ids[i] = node_link(node, i);
	ids[count++] = to;
	struct probe probe = probe_of_node(pooled_code(layer, from), node);
	layer_prefetch(layer, ids, count);
	for (size_t at = 0; at < count; at += MEASURE_MAX)
		TRY(layer_measure(&linker->reader, layer, &probe, ids + at,
				  MIN(count - at, MEASURE_MAX), linker->marks + at));
	marks_sort(linker->marks, count);
	choose_links(linker, node, count, layer->layout.degree);
	return NULL;
}

/* Into the linker's marks. */
static struct error *
find_neighbours(struct linker *linker, uint32_t id, size_t *count)
{
	const struct layer *layer = linker->layer;
	struct walk *walk = &linker->walk;
	linker->probe = probe_of_node(pooled_code(layer, id), pooled_node(layer, id));
	struct entrances entrances;
	TRY(walk_descend(walk, linker->section, linker->level, &entrances));
	size_t usable = 0;
	for (size_t i = 0; i < entrances.count; i++)
		if (linker->states[entrances.ids[i]] != NODE_FRESH && entrances.ids[i] != id)
			entrances.ids[usable++] = entrances.ids[i];
	if (usable == 0)
		entrances.ids[usable++] = linker->anchor;
	walk_begin(walk, layer, linker->builder->index->vectors.build_beam);
	TRY(walk_visit(walk, entrances.ids, usable));
	TRY(walk_run(walk));
	*count = 0;
	vec_for_each(mark, &walk->beam)
		if (mark_node(*mark) != id)
			linker->marks[(*count)++] = *mark;
	return NULL;
}

/* Many equal nodes would link only to each other, so they hang in a chain from one of them. */
static bool
join_twin(struct linker *linker, uint32_t id, uint32_t nearest)
{
	const struct layer *layer = linker->layer;
	struct node *node = pooled_node(layer, id), *other = pooled_node(layer, nearest);
	if (node->twin != NO_NODE || node->scale != other->scale ||
	    memcmp(pooled_code(layer, id), pooled_code(layer, nearest), layer->layout.code_bytes) !=
		    0)
		return false;
	node->twin = other->twin;
	other->twin = id;
	node->link_count = 1;
	node_set_link(node, 0, nearest);
	linker->states[id] = NODE_TWIN;
	return true;
}

static struct error *
place_node(struct linker *linker, uint32_t id)
{
	if (linker->states[id] > NODE_STALE)
		return NULL;
	if (linker->anchor == NO_NODE)
		linker->anchor = id;
	size_t count;
	TRY(find_neighbours(linker, id, &count));
	linker->builder->counts->linked_vectors += linker->level == 0;
	linker->states[id] = NODE_LINKED;
	if (count == 0 || join_twin(linker, id, mark_node(linker->marks[0])))
		return NULL;
	struct node *node = pooled_node(linker->layer, id);
	size_t connections = linker->builder->index->vectors.connections;
	choose_links(linker, node, count, connections);
	add_nearest_links(linker, id, connections / 2);
	for (size_t i = 0; i < node->link_count; i++)
		TRY(link_back(linker, node_link(node, i), id));
	return NULL;
}

/* In a neighbour with room, or else in place of a link to a node that others lead to as well. */
static void
adopt(const struct layer *layer, uint32_t *arrivals, uint32_t id)
{
	const struct node *orphan = pooled_node(layer, id);
	for (size_t i = 0; i < orphan->link_count; i++) {
		struct node *host = pooled_node(layer, node_link(orphan, i));
		size_t at = host->link_count;
		if (at < layer->layout.degree)
			host->link_count++;
		else if (arrivals[node_link(host, --at)] > 1)
			arrivals[node_link(host, at)]--;
		else
			continue;
		node_set_link(host, at, id);
		arrivals[id]++;
		return;
	}
}

static void
adopt_orphans(struct linker *linker)
{
	const struct layer *layer = linker->layer;
	uint32_t *arrivals = arena_array(&linker->arena, uint32_t, layer->count);
	for (uint32_t id = 0; id < layer->count; id++) {
		const struct node *node = pooled_node(layer, id);
		for (size_t i = 0; i < node->link_count; i++)
			arrivals[node_link(node, i)] += linker->states[id] != NODE_TWIN || i > 0;
		fiber_maybe_yield();
	}
	for (uint32_t id = 0; id < layer->count; id++) {
		if (arrivals[id] == 0 && linker->states[id] != NODE_TWIN)
			adopt(layer, arrivals, id);
		fiber_maybe_yield();
	}
}

/* The nodes that the layer above leads to come first. False if it was hurried. */
static bool
link_layer(struct linker *linker, unsigned level)
{
	const struct layer *layer = &linker->section->layers[level];
	linker->level = level;
	linker->layer = layer;
	linker->states = arena_array(&linker->arena, uint8_t, layer->count);
	if (level == 0)
		graph_inherit(linker->builder, layer, linker->states);
	const uint8_t *linked = memchr(linker->states, NODE_LINKED, layer->count);
	linker->anchor = linked != NULL ? (uint32_t)(linked - linker->states) : NO_NODE;
	for (uint32_t step = LAYER_RATIO; step > 0; step /= LAYER_RATIO) {
		for (uint32_t id = 0; id < layer->count; id += step) {
			if (index_builder_is_hurried(linker->builder))
				return false;
			struct error *error = place_node(linker, id);
			ASSERT(error == NULL); /* Only files fail. */
			fiber_maybe_yield();
		}
	}
	adopt_orphans(linker);
	return true;
}

static void
add_layers(struct vector_section *section, struct pool *pool)
{
	for (struct layer *below = section->layers; layer_count_above(below) > 0; below++) {
		uint32_t count = layer_count_above(below);
		below[1] = layer_in_pool(pool, below->layout, count, false);
		for (uint32_t id = 0; id < count; id++) {
			memcpy(layer_append(below + 1, pool, count),
			       pooled_code(below, id * LAYER_RATIO), below->layout.stride);
			fiber_maybe_yield();
		}
		section->height++;
	}
}

void
graph_build(struct index_builder *builder, struct vector_section *section, struct pool *pool)
{
	SCOPED(linker_free) struct linker linker = {builder, section};
	struct arena *arena = &linker.arena;
	linker.reader = page_reader_of(arena);
	linker.walk = walk_of(&linker.reader, &linker.probe, section->layers->count);
	size_t most = MAX(builder->index->vectors.build_beam, section->layers->layout.degree + 1);
	linker.marks = arena_array(arena, uint64_t, most);
	linker.codes = arena_array(arena, const int8_t *, most);
	linker.dots = arena_array(arena, int32_t, most);
	add_layers(section, pool);
	for (unsigned level = section->height - 1; level-- > 0;) {
		if (!link_layer(&linker, level)) {
			section->height = 1;
			return;
		}
	}
}
