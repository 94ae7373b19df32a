/*
 * A filter that few rows pass is applied first, and only their codes are compared. Otherwise rows
 * are tested as they are read. If that goes on for as long as the first way would have taken, as
 * when the rows that pass all lie far away, the search changes over.
 */
#include "storage/index/vectors/rank.h"

#include "runtime/trace.h"
#include "storage/index/key_stream.h"
#include "storage/index/vectors/cursor.h"

enum {
	/* Finding and reading a row costs about as much as looking up this many of a filter's. */
	MATCHES_PER_FETCH = 8,
	MATCHES_MAX = 1 << 20,
	/* Building a graph costs about as much as comparing all of its nodes so many times. */
	SCANS_BEFORE_FLUSH = 512,
	FLUSHED_BYTES_MIN = 2 << 20,
	FETCH_COST_BYTES = 16 << 10, /* Of codes that could be compared in that time. */
};

struct ranker {
	struct candidates base;
	const struct search *search;
	struct shard_indexing *counts;
	struct page_reader reader;
	VEC(struct cursor) cursors;
	struct cursor *latest; /* Whose head was given last. */
	uint64_t given;
	struct index_segment *memtable; /* The one that takes writes, or NULL. */
	uint64_t given_from_memory;
	struct key_stream *filter; /* NULL once it is applied. */
	struct buffer key;
	struct buffer place;
};

static void
add_range(struct arena *arena, node_ranges *ranges, uint32_t first, uint32_t end)
{
	if (ranges->count > 0 && ranges->items[ranges->count - 1].end == first)
		ranges->items[ranges->count - 1].end = end;
	else if (first < end)
		vec_push(arena, ranges, (struct node_range){first, end});
}

static struct slice
row_bound(struct arena *arena, struct slice partition)
{
	if (slice_is_null(partition))
		return SLICE_NULL;
	struct buffer bound = buffer_in(arena);
	row_key_put_bound(&bound, partition);
	return buffer_slice(&bound);
}

/* As row keys. The many ranges of a node's tokens are not worth telling apart. */
static struct key_range *
row_ranges(struct arena *arena, const struct search *search, size_t *count)
{
	*count = search->names_partitions ? search->key_count : MIN(search->key_count, 1U);
	struct key_range *ranges = arena_array(arena, struct key_range, *count + 1);
	for (size_t i = 0; i < *count; i++) {
		size_t last = search->names_partitions ? i : search->key_count - 1;
		ranges[i] = (struct key_range){row_bound(arena, search->keys[i].start),
					       row_bound(arena, search->keys[last].end)};
	}
	return ranges;
}

static struct error *
want_keys(struct cursor *cursor, const struct key_range *ranges, size_t count)
{
	const struct layer *layer = cursor->section->layers;
	struct arena *arena = cursor->reader->arena;
	if (layer->file == NULL) {
		cursor->keys = (struct key_range){ranges[0].start, ranges[count - 1].end};
		add_range(arena, &cursor->wanted, 0, layer->count);
		return NULL;
	}
	for (uint32_t i = 0, id = 0; i < count && id < layer->count; i++) {
		if (ranges[i].start.len > 0)
			TRY(layer_seek(cursor->reader, layer, ranges[i].start, &id));
		uint32_t first = id;
		if (slice_is_null(ranges[i].end))
			id = layer->count;
		TRY(layer_seek(cursor->reader, layer, ranges[i].end, &id));
		add_range(arena, &cursor->wanted, first, id);
		fiber_maybe_yield();
	}
	return NULL;
}

/*
 * The filter and the nodes leap over each other. After a node that passes, the filter goes first,
 * to whatever follows that key, which spares a look at the next node.
 */
static struct error *
filter_range(struct ranker *ranker, const struct layer *layer, struct node_range range,
	     node_ranges *passing)
{
	struct key_stream *filter = ranker->filter;
	struct buffer *target = &ranker->key;
	struct slice key;
	TRY(layer_key(&ranker->reader, layer, range.first, &key));
	if (slice_compare(key, buffer_slice(target)) < 0)
		key_stream_rewind(filter);
	buffer_set(target, key);
	for (uint32_t id = range.first; id < range.end;) {
		TRY(key_stream_seek(filter, buffer_slice(target)));
		if (slice_is_null(filter->key))
			return NULL;
		TRY(layer_seek(&ranker->reader, layer, filter->key, &id));
		if (id >= range.end)
			return NULL;
		TRY(layer_key(&ranker->reader, layer, id, &key));
		int order = slice_compare(key, filter->key);
		buffer_set(target, key);
		if (order <= 0) {
			add_range(ranker->reader.arena, passing, id, id + 1);
			id++;
			target->data[target->len - 1]++;
		}
		fiber_maybe_yield();
	}
	return NULL;
}

/* A memtable's nodes are not in key order, so its rows are still tested as they are read. */
static struct error *
apply_filter(struct ranker *ranker)
{
	RARE_PATH("index: vectors filtered first");
	TRACE("Comparing only the vectors that the filter passes");
	vec_for_each(cursor, &ranker->cursors) {
		if (cursor->section->layers->file == NULL)
			continue;
		node_ranges passing = {0};
		vec_for_each(range, &cursor->wanted)
			TRY(filter_range(ranker, cursor->section->layers, *range, &passing));
		cursor->wanted = passing;
		cursor->effort = 0;
		if (ranker->given > 0)
			TRY(cursor_begin(cursor));
	}
	ranker->filter = NULL;
	return NULL;
}

static struct error *
ranker_next(struct candidates *base, struct slice *place)
{
	struct ranker *ranker = container_of(base, struct ranker, base);
	if (ranker->latest != NULL)
		TRY(cursor_next(ranker->latest));
	if (ranker->filter != NULL && ranker->given > ranker->search->matches / MATCHES_PER_FETCH)
		TRY(apply_filter(ranker));
	struct cursor *best = NULL;
	uint64_t head = NO_MARK;
	vec_for_each(cursor, &ranker->cursors) {
		best = cursor->head < head ? cursor : best;
		head = MIN(head, cursor->head);
	}
	ranker->latest = best;
	*place = SLICE_NULL;
	if (best == NULL)
		return NULL;
	ranker->given++;
	ranker->given_from_memory += best->section->layers->file == NULL;
	uint8_t term[sizeof(head)];
	store_be64(term, mark_rank(head));
	struct entry entry = {slice_of(term, sizeof(term))};
	TRY(layer_key(&ranker->reader, best->section->layers, mark_node(head), &entry.row));
	ranker->place.len = 0;
	entry_put(&ranker->place, entry);
	*place = buffer_slice(&ranker->place);
	return NULL;
}

/*
 * A memtable has no graph, takes no filter and keeps every version of a vector. Once that has cost
 * searches as much as a graph would, it is flushed.
 */
static void
charge_memtable(struct index_segment *segment, uint64_t rows_read)
{
	struct vector_segment *vectors = vector_segment_of(segment);
	uint64_t bytes = segment->rows * code_bytes_of(vectors->dimension);
	if (bytes < FLUSHED_BYTES_MIN || vectors->scans >= SCANS_BEFORE_FLUSH)
		return;
	vectors->scans += 1 + rows_read * FETCH_COST_BYTES / bytes;
	segment->wants_flush = vectors->scans >= SCANS_BEFORE_FLUSH;
}

static void
ranker_close(struct candidates *base)
{
	struct ranker *ranker = container_of(base, struct ranker, base);
	size_t walks = 0;
	vec_for_each(cursor, &ranker->cursors)
		walks += cursor->is_walking;
	TRACE("Compared %zu vectors, walking graphs in %zu of %zu sections",
	      (size_t)ranker->reader.measured, walks, ranker->cursors.count);
	ranker->counts->compared_vectors += ranker->reader.measured;
	if (ranker->memtable != NULL)
		charge_memtable(ranker->memtable, ranker->given_from_memory);
	page_reader_close(&ranker->reader);
}

static struct error *
add_cursors(struct ranker *ranker, struct index_segment *segment, const float *point)
{
	const struct search *search = ranker->search;
	struct arena *arena = ranker->reader.arena;
	const struct vector_segment *vectors = vector_segment_of(segment);
	vec_for_each(section, &vectors->sections) {
		if (vectors->dimension != search->ordering.source.column->type->dimension)
			return index_file_damaged((*section)->layers->file, arena,
						  "another dimension", 0);
		vec_push(
			arena, &ranker->cursors,
			(struct cursor){&ranker->reader, *section,
					probe_of_search(arena, search, point, (*section)->centre)});
	}
	return NULL;
}

/* Rows are expected to come from each section by its share of the nodes. */
static struct error *
begin_cursors(struct ranker *ranker)
{
	const struct search *search = ranker->search;
	const struct ordering *ordering = &search->ordering;
	bool is_exact = ordering->depth == READ_NO_LIMIT;
	double rows = is_exact ? (double)search_rows_expected(search) : ordering->depth, nodes = 1;
	vec_for_each(cursor, &ranker->cursors)
		nodes += cursor->section->layers->count;
	vec_for_each(cursor, &ranker->cursors) {
		cursor->expected = (size_t)ceil(rows * cursor->section->layers->count / nodes);
		cursor->effort = is_exact ? 0 : 1U + ordering->source.index->vectors.favours_recall;
	}
	double matches = (double)search->matches;
	if (ranker->filter != NULL && matches * matches <= MATCHES_PER_FETCH * rows * nodes)
		TRY(apply_filter(ranker));
	vec_for_each(cursor, &ranker->cursors)
		TRY(cursor_begin(cursor));
	return NULL;
}

struct error *
vector_view_rank(struct arena *arena, const struct index_view *view, const struct search *search,
		 struct key_stream *filter, struct candidates **candidates)
{
	const struct ordering *ordering = &search->ordering;
	bool may_filter = !term_source_is_wide(&ordering->source) && search->matches <= MATCHES_MAX;
	struct ranker *ranker = arena_alloc(arena, sizeof(*ranker));
	*ranker = (struct ranker){{ranker_next, ranker_close},
				  search,
				  view->counts,
				  page_reader_of(arena),
				  .filter = may_filter ? filter : NULL,
				  .key = buffer_in(arena),
				  .place = buffer_in(arena)};
	*candidates = &ranker->base;
	size_t range_count;
	const struct key_range *ranges = row_ranges(arena, search, &range_count);
	if (range_count == 0)
		return NULL;

	size_t elements = code_bytes_of(ordering->source.column->type->dimension);
	float *point = arena_alloc(arena, elements * sizeof(float));
	point_of_vector(view->index->vectors.similarity, ordering->argument, point);
	ranker->memtable = view->in_memory.count > 0 ? view->in_memory.items[0] : NULL;
	vec_for_each(segment, &view->in_memory)
		TRY(add_cursors(ranker, *segment, point));
	vec_for_each(segment, &view->in_files) {
		TRY(add_cursors(ranker, *segment, point));
		fiber_maybe_yield();
	}
	vec_for_each(cursor, &ranker->cursors)
		TRY(want_keys(cursor, ranges, range_count));
	return begin_cursors(ranker);
}
