/*
 * bm25.h: Okapi BM25 with k1 = 1.2 and b = 0.75, in integers so that all machines agree.
 *
 *   argument = varint(256 * average length) (sized(term) varint(weight))*
 *
 * The entries of a tokenized index have the payload be32(hash of the row's terms) be16(how often
 * the term occurs) be16(how many terms the row has). The hash tells a row's versions apart.
 */
#pragma once
#include "row/search/search.h"

enum {
	BM25_TERMS_MAX = 256,
	BM25_COUNT_MAX = UINT16_MAX,
};

struct bm25_query {
	uint64_t average_length;
	size_t count;
	struct bm25_term {
		struct slice term;
		uint64_t weight;
	} terms[BM25_TERMS_MAX];
};

/** What is counted over the cluster: these two, and then the rows that have each term. */
enum {
	BM25_TOTAL_ROWS,
	BM25_TOTAL_TERMS,
	BM25_FIRST_TERM,
};

/** The argument for the words of @text, which is yet to be weighed. Refuses too many. */
MUST_USE struct error *bm25_argument(struct arena *arena, const struct term_source *source,
				     struct slice text, struct slice *argument);
/** @argument with the weights that @totals give. */
struct slice bm25_weigh(struct arena *arena, struct slice argument, const uint64_t *totals);
/** Borrows from @argument, and is safe on any bytes. */
void bm25_parse(struct slice argument, struct bm25_query *query);

/** What term @at adds to the score of a row of @length terms that has it @frequency times. */
uint64_t bm25_score(const struct bm25_query *query, size_t at, size_t frequency, size_t length);

/** The score that a hit's @term stands for, on BM25's own scale. */
double bm25_relevance(struct slice term);

static inline void
bm25_put_term(struct buffer *out, uint64_t score)
{
	buffer_put_be64(out, ~score);
}
