/* predicate.h: a tree of tests on a row's terms. Immutable, and in one arena. */
#pragma once
#include "row/search/terms.h"

enum {
	PREDICATE_DEPTH_MAX = 256,
	PREDICATE_TESTS_MAX = 1024,
};

/** Terms from start up to, not including, end. An empty start and a null end are open. */
struct term_range {
	struct slice start;
	struct slice end;
};

enum predicate_kind {
	PREDICATE_TEST, /* Some term of the row lies in the ranges and fits the pattern. */
	PREDICATE_ALL,	/* True without children. */
	PREDICATE_ANY,	/* False without children. */
	PREDICATE_NOT,	/* Of one child. No index serves it. */
};

enum pattern_kind {
	PATTERN_NONE,
	PATTERN_SUFFIX,
	PATTERN_SUBSTRING,
	PATTERN_WITHOUT, /* The term does not have the substring. */
};

struct predicate {
	enum predicate_kind kind;
	const struct predicate *const *children;
	size_t child_count;

	struct term_source source;
	const struct term_range *ranges; /* Ascending and disjoint. */
	size_t range_count;
	bool is_one_term; /* The one range holds only its start. */
	enum pattern_kind pattern;
	struct slice needle;
	/* If not null, a row has at most one term that begins with it. Not sent to other nodes. */
	struct slice scope;
};

typedef VEC(const struct predicate *) predicate_list;

enum comparison {
	COMPARE_EQ,
	COMPARE_NE,
	COMPARE_LT,
	COMPARE_LE,
	COMPARE_GT,
	COMPARE_GE,
};

/**
 * @part of @column, with the index that serves it if there is one. Of a tokenized index and
 * another, the first is taken if @wants_tokens. Without that, it is never taken for a whole value.
 */
struct term_source term_source_choose(const struct table *table, const struct column *column,
				      enum index_part part, bool wants_tokens);
/** What the terms of map entries with @key begin with. Empty for any other source. */
struct slice term_source_scope(struct arena *arena, const struct term_source *source,
			       struct slice key);

/*
 * Values are valid, not null, and of term_source_type(). @key is the map's key for PART_ENTRIES.
 * No test holds of a row that lacks the value. On a tokenized source, equality asks for each token.
 */

const struct predicate *predicate_compare(struct arena *arena, struct term_source source,
					  struct slice key, enum comparison comparison,
					  struct slice value);
const struct predicate *predicate_in(struct arena *arena, struct term_source source,
				     struct slice key, const struct slice *values, size_t count);
/** @text has a % at either end, both or neither. On a tokenized source, any token may fit. */
const struct predicate *predicate_like(struct arena *arena, struct term_source source,
				       struct slice text);
/** The test for raw terms; with a scope's own range, whether a map has that key. */
const struct predicate *predicate_range(struct arena *arena, struct term_source source,
					struct term_range range);
const struct predicate *predicate_term(struct arena *arena, struct term_source source,
				       struct slice term);
/** These two flatten their like, and the first joins bounds on one value into one range. */
const struct predicate *predicate_all(struct arena *arena, const struct predicate *const *children,
				      size_t count);
const struct predicate *predicate_any(struct arena *arena, const struct predicate *const *children,
				      size_t count);
const struct predicate *predicate_not(struct arena *arena, const struct predicate *child);

size_t predicate_count_tests(const struct predicate *predicate);
/** The terms that both admit. */
struct term_range term_range_intersect(struct term_range a, struct term_range b);
