#include "row/search/matcher.h"

#include "row/search/ranking.h"
#include "types/ordered.h"
#include "types/ordered_form.h"

void
matcher_free(struct matcher *matcher)
{
	term_maker_free(&matcher->maker);
	buffer_free(&matcher->score);
}

const struct term_maker *
matcher_terms(struct matcher *matcher, const struct term_source *source)
{
	const struct search *search = matcher->search;
	if (matcher->made == NULL || !term_source_equal(matcher->made, source))
		terms_of_row(&matcher->maker, search->table, search->partitioner, source,
			     matcher->row);
	matcher->made = source;
	return &matcher->maker;
}

bool
pattern_admits(const struct predicate *test, struct slice term)
{
	if (test->pattern == PATTERN_NONE)
		return true;
	if (term.len < 2)
		return false;
	struct slice text = slice_of(term.ptr + 1, term.len - 2), needle = test->needle;
	SCOPED(buffer_free) struct buffer unescaped = {0};
	if (memchr(text.ptr, ORDERED_ESCAPE, text.len) != NULL) {
		struct reader in = reader_of(term);
		ordered_decode_into(&unescaped, type_native(TYPE_BLOB), &in, false);
		text = buffer_slice(&unescaped);
	}
	if (test->pattern != PATTERN_SUFFIX)
		return (memmem(text.ptr, text.len, needle.ptr, needle.len) != NULL) ==
		       (test->pattern == PATTERN_SUBSTRING);
	return text.len >= needle.len &&
	       slice_equal(slice_skip(text, text.len - needle.len), needle);
}

static bool
ranges_admit(const struct predicate *test, struct slice term)
{
	for (size_t low = 0, high = test->range_count; low < high;) {
		size_t middle = (low + high) / 2;
		const struct term_range *range = &test->ranges[middle];
		if (slice_compare(term, range->start) < 0)
			high = middle;
		else if (!slice_is_null(range->end) && slice_compare(term, range->end) >= 0)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

/* A set keeps its elements in order, and no analysis changes a blob. A document has very many. */
static bool
terms_ascend(const struct term_source *source)
{
	const struct type *type = source->column->type;
	return type->kind == TYPE_SET && type->parameters[0]->kind == TYPE_BLOB;
}

/* Of the first of @terms, which ascend, that is not below @bound. */
static size_t
position_of(const struct term_maker *terms, struct slice bound)
{
	size_t low = 0;
	for (size_t high = term_count(terms); low < high;) {
		size_t middle = (low + high) / 2;
		if (slice_compare(term_at(terms, middle), bound) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
test_holds(struct matcher *matcher, const struct predicate *test)
{
	const struct term_maker *terms = matcher_terms(matcher, &test->source);
	size_t at = 0, end = term_count(terms);
	if (test->range_count > 0 && terms_ascend(&test->source)) {
		struct slice last = test->ranges[test->range_count - 1].end;
		at = position_of(terms, test->ranges->start);
		end = slice_is_null(last) ? end : position_of(terms, last);
	}
	for (; at < end; at++)
		if (ranges_admit(test, term_at(terms, at)) &&
		    pattern_admits(test, term_at(terms, at)))
			return true;
	return false;
}

bool
matcher_holds(struct matcher *matcher, const struct predicate *predicate)
{
	if (predicate->kind == PREDICATE_NOT)
		return !matcher_holds(matcher, predicate->children[0]);
	if (predicate->kind == PREDICATE_TEST)
		return test_holds(matcher, predicate);
	bool decisive = predicate->kind == PREDICATE_ANY;
	for (size_t i = 0; i < predicate->child_count; i++)
		if (matcher_holds(matcher, predicate->children[i]) == decisive)
			return decisive;
	return !decisive;
}

struct slice
matcher_order_term(struct matcher *matcher)
{
	const struct ordering *ordering = &matcher->search->ordering;
	if (ordering->kind == ORDER_BY_KEY)
		return SLICE_EMPTY;
	if (ordering->kind != ORDER_BY_TERM) {
		matcher->score.len = 0;
		ranking_of(ordering->kind)->score(matcher, &matcher->score);
		return matcher->score.len > 0 ? buffer_slice(&matcher->score) : SLICE_NULL;
	}
	const struct term_maker *terms = matcher_terms(matcher, &ordering->source);
	for (size_t i = 0; i < term_count(terms); i++)
		if (slice_starts_with(term_at(terms, i), ordering->argument))
			return term_at(terms, i);
	return SLICE_NULL;
}
