/* bm25_rank.c: scoring rows from their entries alone, a round of the best at a time. */
#include "row/search/bm25.h"
#include "row/search/selection.h"
#include "storage/index/key_stream.h"
#include "storage/index/terms/merge.h"

enum {
	FIRST_ROUND_MIN = 64,
	ROUND_MAX = 1 << 16,
	ROUND_BYTES = 2 << 20,
	HASH_BYTES = 4,
};

struct ranker {
	struct candidates base;
	struct arena *arena;
	struct bm25_query query;
	struct term_merge *merges; /* One for each of the query's terms. */
	struct key_stream *filter;
	struct selection best;
	size_t given;
	bool has_round;
	struct buffer floor; /* Places up to this one have been given. */
	struct buffer version;
	struct buffer term;
	struct buffer place;
};

/* The row key and the hash that follows it. */
static struct slice
version_of(struct slice bytes)
{
	struct entry entry = entry_parse(bytes);
	return slice_of(entry.row.ptr, entry.row.len + MIN(entry.payload.len, HASH_BYTES));
}

/* False if none is left. */
static bool
find_next_version(struct ranker *ranker)
{
	struct slice least = SLICE_NULL;
	for (size_t i = 0; i < ranker->query.count; i++) {
		struct slice entry = ranker->merges[i].entry;
		if (!slice_is_null(entry) &&
		    (slice_is_null(least) || slice_compare(version_of(entry), least) < 0))
			least = version_of(entry);
	}
	buffer_set(&ranker->version, least);
	return least.len > HASH_BYTES;
}

static struct error *
score_version(struct ranker *ranker, uint64_t *score)
{
	*score = 0;
	for (size_t i = 0; i < ranker->query.count; i++) {
		struct term_merge *merge = &ranker->merges[i];
		uint64_t part = 0;
		while (!slice_is_null(merge->entry) &&
		       slice_equal(version_of(merge->entry), buffer_slice(&ranker->version))) {
			struct reader in = reader_of(entry_parse(merge->entry).payload);
			reader_bytes(&in, HASH_BYTES);
			size_t frequency = reader_be16(&in);
			part = bm25_score(&ranker->query, i, frequency, reader_be16(&in));
			TRY(term_merge_next(merge));
		}
		*score += part;
	}
	return NULL;
}

static struct error *
offer(struct ranker *ranker, uint64_t score)
{
	struct slice row = slice_of(ranker->version.data, ranker->version.len - HASH_BYTES);
	ranker->term.len = ranker->place.len = 0;
	bm25_put_term(&ranker->term, score);
	entry_put(&ranker->place, (struct entry){buffer_slice(&ranker->term), row});
	struct slice place = buffer_slice(&ranker->place);
	if (!selection_wants(&ranker->best, place) ||
	    slice_compare(place, buffer_slice(&ranker->floor)) <= 0)
		return NULL;
	if (ranker->filter != NULL) {
		TRY(key_stream_seek(ranker->filter, row));
		if (!slice_equal(ranker->filter->key, row))
			return NULL;
	}
	selection_add(&ranker->best, place, SLICE_EMPTY);
	return NULL;
}

static struct error *
run_round(struct ranker *ranker)
{
	if (ranker->has_round) {
		RARE_PATH("index: another round of scores");
		buffer_set(&ranker->floor, ranker->best.cutoff);
		selection_reset(&ranker->best);
		ranker->best.limit = MIN(8 * ranker->best.limit, ROUND_MAX);
	}
	ranker->has_round = true;
	ranker->given = 0;
	if (ranker->filter != NULL)
		key_stream_rewind(ranker->filter);
	for (size_t i = 0; i < ranker->query.count; i++) {
		struct slice term = ranker->query.terms[i].term;
		TRY(term_merge_seek(
			&ranker->merges[i],
			(struct term_range){term, prefix_successor(ranker->arena, term)}));
	}
	while (find_next_version(ranker)) {
		uint64_t score;
		TRY(score_version(ranker, &score));
		TRY(offer(ranker, score));
		fiber_maybe_yield();
	}
	selection_finish(&ranker->best);
	return NULL;
}

static struct error *
ranker_next(struct candidates *base, struct slice *place)
{
	struct ranker *ranker = container_of(base, struct ranker, base);
	struct selection *best = &ranker->best;
	if (!ranker->has_round ||
	    (ranker->given == best->items.count && !slice_is_null(best->cutoff)))
		TRY(run_round(ranker));
	*place = ranker->given < best->items.count ? best->items.items[ranker->given++].key
						   : SLICE_NULL;
	return NULL;
}

static void
ranker_close(struct candidates *base)
{
	struct ranker *ranker = container_of(base, struct ranker, base);
	for (size_t i = 0; i < ranker->query.count; i++)
		term_merge_close(&ranker->merges[i]);
	selection_free(&ranker->best);
}

struct error *
term_view_rank(struct arena *arena, const struct index_view *view, const struct search *search,
	       struct key_stream *filter, struct candidates **candidates)
{
	struct ranker *ranker = arena_new(arena, struct ranker);
	ranker->base = (struct candidates){ranker_next, ranker_close};
	ranker->arena = arena;
	ranker->filter = filter;
	bm25_parse(search->ordering.argument, &ranker->query);
	ranker->merges = arena_array(arena, struct term_merge, ranker->query.count);
	for (size_t i = 0; i < ranker->query.count; i++)
		ranker->merges[i] = term_merge_of(arena, view, false);
	ranker->best = (struct selection){
		MIN(2 * search_rows_expected(search) + FIRST_ROUND_MIN, ROUND_MAX), ROUND_BYTES};
	ranker->floor = ranker->version = ranker->term = ranker->place = buffer_in(arena);
	buffer_put(&ranker->floor, search->after);
	*candidates = &ranker->base;
	return NULL;
}
