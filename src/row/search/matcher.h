/* matcher.h: what a search makes of one live row. */
#pragma once
#include "row/search/search.h"

/** Set the search, and zero the rest. */
struct matcher {
	const struct search *search;
	const struct keyed_row *row;
	struct term_maker maker;
	const struct term_source *made; /* Whose terms of the row the maker holds; may be NULL. */
	struct buffer score;
};

void matcher_free(struct matcher *matcher);

/** Borrows @row until the next one. */
static inline void
matcher_enter(struct matcher *matcher, const struct keyed_row *row)
{
	matcher->row = row;
	matcher->made = NULL;
}

/** The row's terms, valid until the next call. */
const struct term_maker *matcher_terms(struct matcher *matcher, const struct term_source *source);
bool matcher_holds(struct matcher *matcher, const struct predicate *predicate);
/** The term that places the row in the search's order, valid likewise. Null if it has none. */
struct slice matcher_order_term(struct matcher *matcher);

/** Whether @term fits the pattern of @test. */
bool pattern_admits(const struct predicate *test, struct slice term);
