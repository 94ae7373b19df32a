#include "storage/index/vectors/cursor.h"

#include "base/prefetch.h"
#include "runtime/fiber.h"
#include "runtime/trace.h"

/* How far beyond a node's distance the beam should reach, as a share of that. */
#define MARGIN 0.15

enum {
	WIDTH_MIN = 6,
	WIDENING_MAX = 256, /* For the margin's sake. */
	WIDTH_MAX = 4096,
	DESCENT_COST = 512, /* In nodes scanned. */
	PREFETCHED_KEYS_MAX = 32,
	ROUND_MIN = 16,
	ROUND_MAX = 4096, /* Twice as many are sorted without a yield. */
};

static void
trim_best(struct cursor *cursor, uint64_t *ceiling)
{
	mark_vec *best = &cursor->best;
	marks_sort(best->items, best->count);
	best->count = MIN(best->count, cursor->round);
	if (best->count == cursor->round)
		*ceiling = best->items[best->count - 1];
}

struct scan {
	uint64_t floor;
	uint64_t ceiling;
	size_t count;
	uint32_t ids[MEASURE_MAX];
};

static struct error *
scan_batch(struct cursor *cursor, struct scan *scan)
{
	uint64_t marks[MEASURE_MAX];
	layer_prefetch(cursor->section->layers, scan->ids, scan->count);
	TRY(layer_measure(cursor->reader, cursor->section->layers, &cursor->probe, scan->ids,
			  scan->count, marks));
	for (size_t i = 0; i < scan->count; i++) {
		if (marks[i] >= scan->ceiling || marks[i] <= scan->floor || (marks[i] & MARK_GIVEN))
			continue;
		vec_push(cursor->reader->arena, &cursor->best, marks[i]);
		if (cursor->best.count == 2 * cursor->round)
			trim_best(cursor, &scan->ceiling);
	}
	scan->count = 0;
	fiber_maybe_yield();
	return NULL;
}

static bool
is_outside_keys(const struct cursor *cursor, uint32_t id)
{
	const struct layer *layer = cursor->section->layers;
	struct key_range keys = cursor->keys;
	return (keys.start.len > 0 && slice_compare(pooled_key(layer, id), keys.start) < 0) ||
	       (!slice_is_null(keys.end) && slice_compare(pooled_key(layer, id), keys.end) >= 0);
}

/* Keep the best of the marks beyond @floor. */
static struct error *
scan_round(struct cursor *cursor, size_t round, uint64_t floor)
{
	cursor->is_walking = false;
	cursor->round = MIN(round, ROUND_MAX);
	cursor->best.count = cursor->at = 0;
	struct scan scan = {floor, NO_MARK};
	vec_for_each(range, &cursor->wanted) {
		for (uint32_t id = range->first; id < range->end; id++) {
			scan.ids[scan.count] = id;
			scan.count += !is_outside_keys(cursor, id);
			if (scan.count == MEASURE_MAX)
				TRY(scan_batch(cursor, &scan));
		}
	}
	TRY(scan_batch(cursor, &scan));
	trim_best(cursor, &scan.ceiling);
	cursor->head = cursor->best.count > 0 ? cursor->best.items[0] : NO_MARK;
	return NULL;
}

static size_t
width_for(const struct cursor *cursor, size_t nodes)
{
	return cursor->effort * (WIDTH_MIN + nodes);
}

/* A walk must be the wider, the more of what it finds is not wanted. */
static bool
walking_pays(const struct cursor *cursor, size_t width)
{
	const struct layer *layer = cursor->section->layers;
	uint64_t wanted = 0;
	vec_for_each(range, &cursor->wanted)
		wanted += range->end - range->first;
	return cursor->section->height > 1 && width > 0 && width <= WIDTH_MAX &&
	       wanted * wanted > (width * layer->layout.degree + DESCENT_COST) * layer->count;
}

/*
 * The further down the beam a node lies, the wider the beam must be before that node is trusted to
 * be next. The beam must also reach well beyond it: where all nodes seem equally far, the walk has
 * either not arrived yet, or many ways lead on.
 */
static struct error *
judge_width(const struct cursor *cursor, bool *suffices)
{
	const struct walk *walk = &cursor->walk;
	size_t usual = width_for(cursor, cursor->at);
	*suffices = cursor->at < walk->beam.count && usual <= walk->width;
	if (!*suffices || walk->width >= usual + cursor->effort * WIDENING_MAX)
		return NULL;
	uint64_t head = walk->beam.items[cursor->at];
	const struct node *node;
	TRY(layer_node(cursor->reader, walk->layer, mark_node(head), &node));
	double near = nearest_distance(head);
	double reach = nearest_distance(walk->beam.items[walk->beam.count - 1]) - near;
	*suffices = reach >=
		    cursor->effort * MARGIN * (near - probe_least_distance(&cursor->probe, node));
	return NULL;
}

/* A scan that takes over gives the earlier nodes again, and those that the walk missed. */
static struct error *
find_head_in_beam(struct cursor *cursor)
{
	struct walk *walk = &cursor->walk;
	for (;; cursor->at = 0) {
		while (cursor->at < walk->beam.count && (walk->beam.items[cursor->at] & MARK_GIVEN))
			cursor->at++;
		bool suffices;
		TRY(judge_width(cursor, &suffices));
		if (suffices) {
			cursor->head = walk->beam.items[cursor->at];
			return NULL;
		}
		size_t width =
			MAX(width_for(cursor, cursor->at), walk->width + walk->width / 4 + 1);
		if (walk->beam.count < walk->width || !walking_pays(cursor, width)) {
			RARE_PATH("index: a walk gives way to a scan");
			return scan_round(cursor, 4 * walk->width, 0);
		}
		TRY(walk_widen(walk, width));
	}
}

/* Of the nodes that are likely to be given: first where their keys are, and then those. */
static void
prefetch_keys(const struct cursor *cursor)
{
	const struct walk *walk = &cursor->walk;
	const struct slice *keys[PREFETCHED_KEYS_MAX];
	size_t count = 0, most = MIN(cursor->expected + cursor->expected / 2, ARRAY_SIZE(keys));
	for (size_t i = 0; i < MIN(most, walk->beam.count); i++) {
		uint32_t id = mark_node(walk->beam.items[i]);
		const struct page *page = layer_peek(walk->layer, id);
		if (page == NULL)
			continue;
		keys[count] = &page->keys[place_in_page(walk->layer, id)];
		prefetch(keys[count++]);
	}
	for (size_t i = 0; i < count; i++)
		prefetch(keys[i]->ptr);
}

struct error *
cursor_begin(struct cursor *cursor)
{
	size_t width = width_for(cursor, cursor->expected);
	if (!walking_pays(cursor, width))
		return scan_round(cursor, ROUND_MIN + 2 * cursor->expected, 0);
	const struct layer *layer = cursor->section->layers;
	struct walk *walk = &cursor->walk;
	*walk = walk_of(cursor->reader, &cursor->probe, layer->count);
	struct entrances entrances;
	TRY(walk_descend(walk, cursor->section, 0, &entrances));
	walk_begin(walk, layer, width);
	TRY(walk_visit(walk, entrances.ids, entrances.count));
	TRY(walk_run(walk));
	prefetch_keys(cursor);
	cursor->is_walking = true;
	cursor->at = 0;
	return find_head_in_beam(cursor);
}

struct error *
cursor_next(struct cursor *cursor)
{
	if (cursor->is_walking) {
		cursor->walk.beam.items[cursor->at] |= MARK_GIVEN;
		return find_head_in_beam(cursor);
	}
	if (++cursor->at == cursor->round) {
		RARE_PATH("index: another scan of vectors");
		return scan_round(cursor, 4 * cursor->round, cursor->head);
	}
	cursor->head = cursor->at < cursor->best.count ? cursor->best.items[cursor->at] : NO_MARK;
	return NULL;
}
