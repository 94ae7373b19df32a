#include "row/search/bm25.h"

#include <math.h>

#include "row/search/ranking.h"

enum {
	LENGTH_UNIT = 256,
	WEIGHT_UNIT = 1 << 28,
};

struct error *
bm25_argument(struct arena *arena, const struct term_source *source, struct slice text,
	      struct slice *argument)
{
	SCOPED(term_maker_free) struct term_maker maker = {0};
	terms_of_value(&maker, source, SLICE_EMPTY, text);
	if (term_count(&maker) > BM25_TERMS_MAX)
		return error_invalid(arena, "A BM25 query can have at most %d words (got %zu)",
				     BM25_TERMS_MAX, term_count(&maker));
	struct buffer out = buffer_in(arena);
	buffer_put_varint(&out, LENGTH_UNIT);
	for (size_t i = 0; i < term_count(&maker); i++) {
		size_t first = 0;
		while (!slice_equal(term_at(&maker, first), term_at(&maker, i)))
			first++;
		if (first < i)
			continue;
		buffer_put_sized(&out, term_at(&maker, i));
		buffer_put_varint(&out, 0);
	}
	*argument = buffer_slice(&out);
	return NULL;
}

void
bm25_parse(struct slice argument, struct bm25_query *query)
{
	struct reader in = reader_of(argument);
	query->average_length = (uint32_t)reader_varint(&in) ?: 1;
	for (query->count = 0; reader_left(&in) > 0 && query->count < BM25_TERMS_MAX;) {
		struct slice term = reader_sized(&in);
		query->terms[query->count++] = (struct bm25_term){term, reader_varint(&in)};
	}
}

struct slice
bm25_weigh(struct arena *arena, struct slice argument, const uint64_t *totals)
{
	struct bm25_query query;
	bm25_parse(argument, &query);
	uint64_t rows = MAX(totals[BM25_TOTAL_ROWS], 1U);
	struct buffer out = buffer_in(arena);
	buffer_put_varint(&out, totals[BM25_TOTAL_TERMS] * LENGTH_UNIT / rows);
	for (size_t i = 0; i < query.count; i++) {
		double having = (double)MIN(totals[BM25_FIRST_TERM + i], rows);
		double rarity = log1p(((double)rows - having + 0.5) / (having + 0.5));
		buffer_put_sized(&out, query.terms[i].term);
		buffer_put_varint(&out, (uint64_t)ceil(rarity * WEIGHT_UNIT));
	}
	return buffer_slice(&out);
}

double
bm25_relevance(struct slice term)
{
	return (double)~key_prefix(term) / WEIGHT_UNIT;
}

/* 2.2 f / (f + 0.3 + 0.9 length / average), with both sides times ten averages. */
uint64_t
bm25_score(const struct bm25_query *query, size_t at, size_t frequency, size_t length)
{
	uint64_t average = query->average_length, count = MIN(frequency, BM25_COUNT_MAX);
	unsigned __int128 above = (unsigned __int128)query->terms[at].weight * 22 * count * average;
	return (uint64_t)(above / ((10 * count + 3) * average +
				   9 * MIN(length, BM25_COUNT_MAX) * LENGTH_UNIT));
}

static void
score_row(struct matcher *matcher, struct buffer *term)
{
	const struct ordering *ordering = &matcher->search->ordering;
	const struct term_maker *terms = matcher_terms(matcher, &ordering->source);
	struct bm25_query query;
	bm25_parse(ordering->argument, &query);
	uint64_t score = 0;
	size_t found = 0;
	for (size_t at = 0; at < query.count; at++) {
		size_t frequency = 0;
		for (size_t i = 0; i < term_count(terms); i++)
			frequency += slice_equal(term_at(terms, i), query.terms[at].term);
		score += bm25_score(&query, at, frequency, term_count(terms));
		found += frequency;
	}
	if (found > 0)
		bm25_put_term(term, score);
}

const struct ranking ranking_bm25 = {score_row};
