#include "storage/index/vectors/walk.h"

#include "runtime/fiber.h"

enum {
	BATCH_MIN = 8,
	SPILLED_MIN = 512,
};

static size_t
visited_bytes(uint32_t nodes)
{
	return (nodes / 64 + 1) * sizeof(uint64_t);
}

struct walk
walk_of(struct page_reader *reader, const struct probe *probe, uint32_t nodes)
{
	return (struct walk){reader, probe,
			     .visited = arena_alloc(reader->arena, visited_bytes(nodes))};
}

static void
reserve(struct arena *arena, mark_vec *marks, size_t capacity)
{
	if (capacity <= marks->capacity)
		return;
	marks->capacity = 2 * capacity;
	uint64_t *items = arena_alloc(arena, marks->capacity * sizeof(*items));
	if (marks->count > 0)
		memcpy(items, marks->items, marks->count * sizeof(*items));
	marks->items = items;
}

static void
set_width(struct walk *walk, size_t width)
{
	walk->width = width;
	reserve(walk->reader->arena, &walk->beam, width + 1);
}

void
walk_begin(struct walk *walk, const struct layer *layer, size_t width)
{
	walk->layer = layer;
	walk->beam.count = walk->spilled.count = walk->expanded = 0;
	memset(walk->visited, 0, visited_bytes(layer->count));
	set_width(walk, width);
}

/* Returns the mark that has no room, or NO_MARK. */
static inline uint64_t
offer(struct walk *walk, uint64_t mark)
{
	uint64_t *beam = walk->beam.items;
	size_t count = walk->beam.count, at = count;
	if (count == walk->width && mark > beam[count - 1])
		return mark;
	for (; at > 0 && beam[at - 1] > mark; at--)
		beam[at] = beam[at - 1];
	beam[at] = mark;
	walk->expanded = MIN(walk->expanded, at);
	if (count == walk->width)
		return beam[count];
	walk->beam.count++;
	return NO_MARK;
}

/*
 * Spill those of up to MEASURE_MAX @marks that have no room. Most are plainly too far, and go
 * without a branch. They may lie where the spilled ones will.
 */
static void
offer_all(struct walk *walk, const uint64_t *marks, size_t count)
{
	uint64_t worst =
		walk->beam.count == walk->width ? walk->beam.items[walk->width - 1] : NO_MARK;
	uint64_t near[MEASURE_MAX], *far = walk->spilled.items + walk->spilled.count;
	size_t near_count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t mark = marks[i];
		near[near_count] = far[i - near_count] = mark;
		near_count += mark < worst;
	}
	size_t far_count = count - near_count;
	for (size_t i = 0; i < near_count; i++) {
		far[far_count] = offer(walk, near[i]);
		far_count += far[far_count] != NO_MARK;
	}
	walk->spilled.count += walk->probe->is_query ? far_count : 0;
}

static struct error *
measure(struct walk *walk, const uint32_t *ids, size_t count)
{
	mark_vec *spilled = &walk->spilled;
	reserve(walk->reader->arena, spilled, MAX(spilled->count + count, SPILLED_MIN));
	for (size_t at = 0; at < count; at += MEASURE_MAX) {
		uint64_t marks[MEASURE_MAX];
		size_t some = MIN(count - at, MEASURE_MAX);
		TRY(layer_measure(walk->reader, walk->layer, walk->probe, ids + at, some, marks));
		offer_all(walk, marks, some);
	}
	return NULL;
}

/* Returns 1 if it was not seen before. */
static inline size_t
see(uint64_t *visited, uint32_t id)
{
	uint64_t word = visited[id / 64];
	visited[id / 64] = word | (uint64_t)1 << id % 64;
	return ~word >> id % 64 & 1;
}

struct error *
walk_visit(struct walk *walk, const uint32_t *ids, size_t count)
{
	uint32_t unseen[MEASURE_MAX];
	size_t found = 0;
	for (size_t i = 0; i < count; i++) {
		unseen[found] = ids[i];
		found += see(walk->visited, ids[i]);
	}
	layer_prefetch(walk->layer, unseen, found);
	return measure(walk, unseen, found);
}

/* Append the neighbours that are new to @unseen, which has @count. Returns the new count. */
static size_t
see_neighbours(struct walk *walk, const struct node *node, uint32_t *unseen, size_t count)
{
	uint64_t *visited = walk->visited;
	for (size_t i = 0, links = node->link_count; i < links; i++) {
		uint32_t link = unseen[count] = node_link(node, i);
		count += see(visited, link);
	}
	if (node->twin != NO_NODE && walk->probe->is_query && walk->layer->has_keys) {
		unseen[count] = node->twin;
		count += see(visited, node->twin);
	}
	return count;
}

struct batch {
	size_t count;
	uint32_t ids[BATCH_MIN + 2 * VECTOR_CONNECTIONS_MAX + 1];
};

/* A few nodes would take as long to come from memory as many, so the next ones' go with them. */
static struct error *
expand(struct walk *walk, struct batch *batch)
{
	batch->count = 0;
	while (batch->count < BATCH_MIN && walk->expanded < walk->beam.count) {
		uint64_t *mark = &walk->beam.items[walk->expanded++];
		if (*mark & MARK_EXPANDED)
			continue;
		*mark |= MARK_EXPANDED;
		const struct node *node;
		TRY(layer_node(walk->reader, walk->layer, mark_node(*mark), &node));
		batch->count = see_neighbours(walk, node, batch->ids, batch->count);
	}
	layer_prefetch(walk->layer, batch->ids, batch->count);
	return NULL;
}

/* One batch is measured while the next is on its way. */
struct error *
walk_run(struct walk *walk)
{
	struct batch batches[2];
	TRY(expand(walk, &batches[0]));
	for (size_t turn = 0; batches[turn].count > 0; turn ^= 1) {
		struct batch *next = &batches[turn ^ 1];
		TRY(expand(walk, next));
		TRY(measure(walk, batches[turn].ids, batches[turn].count));
		if (next->count == 0)
			TRY(expand(walk, next));
		fiber_maybe_yield();
	}
	return NULL;
}

struct error *
walk_widen(struct walk *walk, size_t width)
{
	mark_vec *spilled = &walk->spilled;
	set_width(walk, width);
	size_t count = spilled->count;
	spilled->count = 0;
	for (size_t at = 0; at < count; at += MEASURE_MAX)
		offer_all(walk, spilled->items + at, MIN(count - at, MEASURE_MAX));
	return walk_run(walk);
}

static struct error *
visit_all(struct walk *walk)
{
	uint32_t ids[TOP_NODES_MAX], count = walk->layer->count;
	for (uint32_t id = 0; id < count; id++)
		ids[id] = id;
	layer_prefetch(walk->layer, ids, count);
	return measure(walk, ids, count);
}

struct error *
walk_descend(struct walk *walk, const struct vector_section *section, unsigned level,
	     struct entrances *entrances)
{
	entrances->count = 0;
	for (unsigned above = section->height - 1; above > level; above--) {
		walk_begin(walk, &section->layers[above], DESCENT_WIDTH);
		TRY(above == section->height - 1
			    ? visit_all(walk)
			    : walk_visit(walk, entrances->ids, entrances->count) ?: walk_run(walk));
		entrances->count = walk->beam.count;
		for (size_t i = 0; i < entrances->count; i++)
			entrances->ids[i] = mark_node(walk->beam.items[i]) * LAYER_RATIO;
	}
	return NULL;
}
