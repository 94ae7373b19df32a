#include "storage/index/search.h"

#include "row/search/bm25.h"
#include "runtime/trace.h"
#include "storage/index/key_stream.h"
#include "storage/index/terms/segment.h"
#include "storage/store_state.h"

#define BUILD_PATIENCE (3 * SECOND)

enum {
	SAMPLED_RANGES_MAX = 16,
	WASTED_STEPS_USUAL = 16, /* Beyond one for each hit. No file is rewritten for so few. */
	GRAPH_SEARCHES_MAX = 16,
	GRAPH_SEARCH_BYTES_USUAL = 96 << 10,
};

struct shard_source {
	struct search_source base;
	struct index_snapshot snapshot;
};

static struct index_snapshot *
snapshot_of(struct search_source *source)
{
	return &container_of(source, struct shard_source, base)->snapshot;
}

static uint64_t
rows_of(const struct index_view *view)
{
	uint64_t rows = 0;
	vec_for_each(segment, &view->in_memory)
		rows += (*segment)->rows;
	vec_for_each(segment, &view->in_files)
		rows += (*segment)->rows;
	return rows;
}

static struct error *
estimate(struct search_source *source, struct arena *arena, const struct predicate *test,
	 uint64_t *entries)
{
	const struct index_view *view;
	TRY(index_snapshot_view(snapshot_of(source), test->source.index, &view));
	size_t samples = MIN(test->range_count, SAMPLED_RANGES_MAX);
	uint64_t sum = 0;
	for (size_t i = 0; i < samples; i++) {
		TRY(term_view_count(view, arena, test->ranges[i * test->range_count / samples],
				    entries));
		sum += *entries;
	}
	*entries = samples > 0 ? sum * test->range_count / samples : rows_of(view);
	return NULL;
}

/** Candidates, with the key stream that they draw on. */
struct filtered {
	struct candidates base;
	struct candidates *inner;
	struct key_stream *stream;
};

static struct error *
filtered_next(struct candidates *base, struct slice *place)
{
	struct candidates *inner = container_of(base, struct filtered, base)->inner;
	TRY(inner->next(inner, place));
	base->is_pause = inner->is_pause;
	return NULL;
}

static void
filtered_close(struct candidates *base)
{
	struct filtered *filtered = container_of(base, struct filtered, base);
	candidates_close(&filtered->inner);
	key_stream_close(&filtered->stream);
}

static struct error *
open_candidates(struct search_source *source, struct arena *arena, const struct search *search,
		struct candidates **candidates)
{
	struct index_snapshot *snapshot = snapshot_of(source);
	const struct ordering *ordering = &search->ordering;
	const struct index_view *view = NULL;
	if (ordering->kind != ORDER_BY_KEY) {
		TRY(index_snapshot_view(snapshot, ordering->source.index, &view));
		TRACE("Following index %s in order", view->index->name);
	}
	if (ordering->kind == ORDER_BY_TERM) {
		*candidates = term_view_walk(arena, view, search);
		return NULL;
	}
	struct filtered *filtered = arena_new(arena, struct filtered);
	filtered->base = (struct candidates){filtered_next, filtered_close};
	*candidates = &filtered->base;
	const struct predicate *predicate = search->predicate;
	if (ordering->kind == ORDER_BY_KEY || predicate->kind != PREDICATE_ALL ||
	    predicate->child_count > 0) {
		TRACE("Looking up %zu index tests", predicate_count_tests(predicate));
		TRY(key_stream_open(snapshot, arena, search, predicate, &filtered->stream));
	}
	if (view != NULL)
		return index_kind_of(view->index)
			->rank(arena, view, search, filtered->stream, &filtered->inner);
	filtered->inner = key_stream_candidates(arena, filtered->stream, search);
	return NULL;
}

static struct error *
read_rows(struct search_source *source, struct arena *arena, const struct read_command *command,
	  struct read_result *result)
{
	return index_snapshot_scan(snapshot_of(source), arena, command, result);
}

static struct error *
fetch_rows(struct search_source *source, struct arena *arena, const struct read_command *command,
	   const struct row_fetch *fetches, size_t count, row_judge_fn *judge, void *context)
{
	return index_snapshot_fetch(snapshot_of(source), arena, command, fetches, count, judge,
				    context);
}

static const struct search_source_ops shard_ops = {estimate, open_candidates, read_rows,
						   fetch_rows};

static void
close_source(struct shard_source *source)
{
	index_snapshot_close(&source->snapshot);
}

static struct error *
count_totals(struct index_snapshot *snapshot, const struct search *search,
	     struct search_result *result)
{
	struct arena *arena = snapshot->arena;
	const struct index_view *view;
	TRY(index_snapshot_view(snapshot, search->ordering.source.index, &view));
	uint64_t count = 0;
	vec_for_each(segment, &view->in_memory)
		count += term_segment_of(*segment)->terms;
	vec_for_each(segment, &view->in_files)
		count += term_segment_of(*segment)->terms;
	struct buffer totals = buffer_in(arena);
	buffer_put_varint(&totals, rows_of(view));
	buffer_put_varint(&totals, count);

	struct bm25_query query;
	bm25_parse(search->ordering.argument, &query);
	for (size_t i = 0; i < query.count; i++) {
		struct slice term = query.terms[i].term;
		TRY(term_view_count(view, arena,
				    (struct term_range){term, prefix_successor(arena, term)},
				    &count));
		buffer_put_varint(&totals, count);
	}
	*result = (struct search_result){buffer_slice(&totals)};
	return NULL;
}

static struct error *
attempt(struct store *store, struct arena *arena, enum search_task task,
	const struct search *search, struct search_result *result)
{
	commit_log_catch_up(store->log);
	struct table_store *table = store_find_table(store, search->table->id);
	if (table == NULL)
		return error_invalid(arena, "table with id %s does not exist",
				     uuid_format(search->table->id).text);
	struct key_range keys = KEY_RANGE_ALL;
	if (task != SEARCH_FOR_TOTALS && search->key_count > 0)
		keys = (struct key_range){search->keys->start,
					  search->keys[search->key_count - 1].end};
	SCOPED(close_source)
	struct shard_source source = {{&shard_ops, SNAPSHOT_FETCH_MAX},
				      index_snapshot_take(table, arena, keys)};
	if (task == SEARCH_FOR_TOTALS)
		return count_totals(&source.snapshot, search, result);
	TRY(task == SEARCH_FOR_HITS ? search_execute(arena, &source.base, search, result)
				    : search_list_candidates(arena, &source.base, search, result));
	if (source.base.waste.steps > result->count + WASTED_STEPS_USUAL && table->files != NULL)
		table_files_note_waste(table->files, source.base.waste);
	TRACE("Found %u %s%s", result->count, task == SEARCH_FOR_HITS ? "rows" : "candidates",
	      slice_is_null(result->last) ? "" : ", and stopped at a limit");
	return NULL;
}

/* Each holds a bit for every vector, so only a few run at a time. */
static struct error *
attempt_in_turn(struct store *store, struct arena *arena, enum search_task task,
		const struct search *search, struct search_result *result)
{
	struct shard_indexing *state = &store->files->indexing;
	while (state->graph_searches == GRAPH_SEARCHES_MAX)
		wait_queue_wait(&state->graph_search_ended);
	state->graph_searches++;
	SCOPED(arena_free) struct arena scratch = {0};
	arena_grow(&scratch, GRAPH_SEARCH_BYTES_USUAL);
	struct error *error = error_copy(arena, attempt(store, &scratch, task, search, result));
	if (error == NULL) {
		result->hits = arena_copy(arena, result->hits);
		result->last = arena_copy(arena, result->last);
	}
	state->graph_searches--;
	wait_queue_wake_one(&state->graph_search_ended);
	return error;
}

struct error *
store_search(struct store *store, struct arena *arena, enum search_task task,
	     const struct search *search, struct search_result *result)
{
	for (uint64_t deadline = deadline_after(BUILD_PATIENCE);;) {
		struct error *error = (search->ordering.kind == ORDER_BY_ANN
					       ? attempt_in_turn
					       : attempt)(store, arena, task, search, result);
		if (likely(error == NULL || error->os_error != EINPROGRESS) ||
		    (search->may_scan && search->ordering.kind == ORDER_BY_KEY) ||
		    clock_monotonic_ns() >= deadline)
			return error;
		wait_queue_wait_until(&store->files->indexing.progressed, deadline);
	}
}

uint64_t
store_estimate(struct store *store, const struct table *definition, const struct predicate *test)
{
	struct table_store *table = store_find_table(store, definition->id);
	if (table == NULL)
		return 0;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(close_source)
	struct shard_source source = {.snapshot =
					      index_snapshot_take(table, &arena, KEY_RANGE_ALL)};
	uint64_t entries = 0;
	return estimate(&source.base, &arena, test, &entries) == NULL ? entries : 0;
}
