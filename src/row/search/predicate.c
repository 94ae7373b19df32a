#include "row/search/predicate.h"

#include "base/sort.h"
#include "row/search/entry.h"
#include "types/ordered.h"
#include "types/ordered_form.h"

struct term_source
term_source_choose(const struct table *table, const struct column *column, enum index_part part,
		   bool wants_tokens)
{
	struct term_source source = {column, part};
	unsigned best = 0;
	for (uint32_t i = 0; i < table->index_count; i++) {
		const struct table_index *index = &table->indexes[i];
		bool has_tokens = index_is_tokenized(index);
		if (index->column != column->id || index->part != part ||
		    index->method != METHOD_TERMS ||
		    (has_tokens && !wants_tokens && part == PART_WHOLE))
			continue;
		unsigned merit =
			1U + (index->dialect != DIALECT_PLAIN) + 2U * (has_tokens == wants_tokens);
		if (merit > best) {
			best = merit;
			source.index = index;
		}
	}
	return source;
}

struct slice
term_source_scope(struct arena *arena, const struct term_source *source, struct slice key)
{
	struct buffer scope = buffer_in(arena);
	if (source->part == PART_ENTRIES)
		ordered_encode(&scope, source->column->type->parameters[0], key, false);
	return buffer_slice(&scope);
}

static bool
has_tokens(const struct term_source *source)
{
	return source->index != NULL && index_is_tokenized(source->index);
}

typedef VEC(struct slice) term_list;

static void
add_terms(struct arena *arena, const struct term_source *source, struct slice scope,
	  struct slice value, term_list *terms)
{
	if (!term_source_is_analyzed(source)) {
		struct buffer term = buffer_in(arena);
		buffer_put(&term, scope);
		ordered_encode(&term, term_source_type(source), value, false);
		vec_push(arena, terms, buffer_slice(&term));
		return;
	}
	SCOPED(term_maker_free) struct term_maker maker = {0};
	terms_of_value(&maker, source, scope, value);
	for (size_t i = 0; i < term_count(&maker); i++)
		vec_push(arena, terms, arena_copy(arena, term_at(&maker, i)));
}

static struct predicate *
new_test(struct arena *arena, struct term_source source, size_t range_count,
	 struct term_range **ranges)
{
	*ranges = arena_array(arena, struct term_range, range_count);
	struct predicate *test = arena_new(arena, struct predicate);
	test->source = source;
	test->ranges = *ranges;
	test->range_count = range_count;
	return test;
}

static struct predicate *
range_test(struct arena *arena, struct term_source source, struct term_range range)
{
	struct term_range *ranges;
	struct predicate *test = new_test(arena, source, 1, &ranges);
	ranges[0] = range;
	test->range_count = slice_is_null(range.end) || slice_compare(range.start, range.end) < 0;
	return test;
}

const struct predicate *
predicate_range(struct arena *arena, struct term_source source, struct term_range range)
{
	return range_test(arena, source, range);
}

const struct predicate *
predicate_term(struct arena *arena, struct term_source source, struct slice term)
{
	struct predicate *test =
		range_test(arena, source, (struct term_range){term, prefix_successor(arena, term)});
	test->is_one_term = true;
	return test;
}

static const struct predicate *
new_branch(struct arena *arena, enum predicate_kind kind, predicate_list children)
{
	if (children.count == 1 && kind != PREDICATE_NOT)
		return children.items[0];
	struct predicate *branch = arena_new(arena, struct predicate);
	*branch = (struct predicate){kind, children.items, children.count};
	return branch;
}

static void
sort_distinct(term_list *terms)
{
	if (terms->count < 2)
		return;
	qsort(terms->items, terms->count, sizeof(struct slice), compare_slices);
	size_t kept = 1;
	for (size_t i = 1; i < terms->count; i++)
		if (!slice_equal(terms->items[kept - 1], terms->items[i]))
			terms->items[kept++] = terms->items[i];
	terms->count = kept;
}

/* One more than a search may have is enough for it to be refused. */
static void
keep_for_tests(term_list *terms)
{
	sort_distinct(terms);
	terms->count = MIN(terms->count, PREDICATE_TESTS_MAX + 1U);
}

static const struct predicate *
each_term(struct arena *arena, struct term_source source, term_list terms)
{
	keep_for_tests(&terms);
	predicate_list tests = {0};
	vec_for_each(term, &terms)
		vec_push(arena, &tests, predicate_term(arena, source, *term));
	return new_branch(arena, terms.count > 0 ? PREDICATE_ALL : PREDICATE_ANY, tests);
}

const struct predicate *
predicate_compare(struct arena *arena, struct term_source source, struct slice key,
		  enum comparison comparison, struct slice value)
{
	struct slice scope = term_source_scope(arena, &source, key);
	term_list terms = {0};
	add_terms(arena, &source, scope, value, &terms);
	if (comparison == COMPARE_EQ || terms.count == 0)
		return each_term(arena, source, terms);

	struct slice term = terms.items[0], next = prefix_successor(arena, term);
	struct term_range below = {scope, comparison == COMPARE_LE ? next : term};
	struct term_range above = {comparison == COMPARE_GE ? term : next,
				   prefix_successor(arena, scope)};
	if (comparison == COMPARE_NE) {
		struct term_range *ranges;
		struct predicate *test = new_test(arena, source, 2, &ranges);
		ranges[0] = below;
		ranges[1] = above;
		return test;
	}
	struct predicate *test =
		range_test(arena, source, comparison <= COMPARE_LE ? below : above);
	if ((source.part == PART_WHOLE || source.part == PART_ENTRIES) && !has_tokens(&source))
		test->scope = scope;
	return test;
}

const struct predicate *
predicate_in(struct arena *arena, struct term_source source, struct slice key,
	     const struct slice *values, size_t count)
{
	struct slice scope = term_source_scope(arena, &source, key);
	term_list terms = {0};
	for (size_t i = 0; i < count; i++)
		add_terms(arena, &source, scope, values[i], &terms);
	sort_distinct(&terms);
	struct term_range *ranges;
	struct predicate *test = new_test(arena, source, terms.count, &ranges);
	for (size_t i = 0; i < terms.count; i++)
		ranges[i] = (struct term_range){terms.items[i],
						prefix_successor(arena, terms.items[i])};
	test->is_one_term = terms.count == 1;
	return test;
}

static const struct predicate *
like_term(struct arena *arena, struct term_source source, struct slice term, bool open_start,
	  bool open_end)
{
	if (!open_start && !open_end)
		return predicate_term(arena, source, term);
	struct term_range all = {SLICE_EMPTY};
	if (term.ptr[0] != ORDERED_VALUE)
		return range_test(arena, source, all);
	if (!open_start) {
		term.len--;
		return range_test(arena, source,
				  (struct term_range){term, prefix_successor(arena, term)});
	}
	struct predicate *test = range_test(arena, source, all);
	struct reader in = reader_of(term);
	test->pattern = open_end ? PATTERN_SUBSTRING : PATTERN_SUFFIX;
	test->needle = ordered_decode(arena, type_native(TYPE_BLOB), &in, false);
	return test;
}

const struct predicate *
predicate_like(struct arena *arena, struct term_source source, struct slice text)
{
	bool open_start = text.len > 0 && text.ptr[0] == '%';
	text = slice_skip(text, open_start);
	bool open_end = text.len > 0 && text.ptr[text.len - 1] == '%';
	text.len -= open_end;
	term_list terms = {0};
	add_terms(arena, &source, SLICE_EMPTY, text, &terms);
	keep_for_tests(&terms);
	predicate_list tests = {0};
	vec_for_each(term, &terms)
		vec_push(arena, &tests, like_term(arena, source, *term, open_start, open_end));
	return new_branch(arena, PREDICATE_ANY, tests);
}

struct term_range
term_range_intersect(struct term_range a, struct term_range b)
{
	bool ends_with_b =
		slice_is_null(a.end) || (!slice_is_null(b.end) && slice_compare(b.end, a.end) < 0);
	return (struct term_range){slice_compare(a.start, b.start) > 0 ? a.start : b.start,
				   ends_with_b ? b.end : a.end};
}

static bool
is_bound(const struct predicate *test)
{
	return !slice_is_null(test->scope) && test->range_count == 1;
}

static void
add_conjunct(struct arena *arena, predicate_list *all, const struct predicate *added)
{
	for (size_t i = 0; is_bound(added) && i < MIN(all->count, PREDICATE_TESTS_MAX); i++) {
		const struct predicate *other = all->items[i];
		if (!is_bound(other) || !term_source_equal(&other->source, &added->source) ||
		    !slice_equal(other->scope, added->scope))
			continue;
		struct predicate *both = range_test(
			arena, added->source, term_range_intersect(*other->ranges, *added->ranges));
		both->scope = added->scope;
		all->items[i] = both;
		return;
	}
	vec_push(arena, all, added);
}

static const struct predicate *
flatten(struct arena *arena, enum predicate_kind kind, const struct predicate *const *children,
	size_t count)
{
	if (count == 1)
		return children[0];
	predicate_list flat = {0};
	for (size_t i = 0; i < count; i++) {
		bool is_alike = children[i]->kind == kind;
		for (size_t j = 0; j < (is_alike ? children[i]->child_count : 1); j++) {
			const struct predicate *child =
				is_alike ? children[i]->children[j] : children[i];
			if (kind == PREDICATE_ALL)
				add_conjunct(arena, &flat, child);
			else
				vec_push(arena, &flat, child);
		}
	}
	return new_branch(arena, kind, flat);
}

const struct predicate *
predicate_all(struct arena *arena, const struct predicate *const *children, size_t count)
{
	return flatten(arena, PREDICATE_ALL, children, count);
}

const struct predicate *
predicate_any(struct arena *arena, const struct predicate *const *children, size_t count)
{
	return flatten(arena, PREDICATE_ANY, children, count);
}

const struct predicate *
predicate_not(struct arena *arena, const struct predicate *child)
{
	predicate_list children = {0};
	vec_push(arena, &children, child);
	return new_branch(arena, PREDICATE_NOT, children);
}

size_t
predicate_count_tests(const struct predicate *predicate)
{
	size_t count = predicate->kind == PREDICATE_TEST;
	for (size_t i = 0; i < predicate->child_count; i++)
		count += predicate_count_tests(predicate->children[i]);
	return count;
}
