/* walk.c: the entries of a test's ranges as candidates, in the order of their terms. */
#include "row/search/matcher.h"
#include "storage/index/terms/merge.h"

struct walk {
	struct candidates base;
	const struct predicate *test;
	struct term_merge merge;
	struct term_range rest; /* What lies beyond the search's cursor. */
	size_t ranges_begun;
	struct buffer place;
	struct buffer skipped;
};

/* The term of the last place did not fit the pattern, so none of its entries will. */
static struct error *
skip_term(struct walk *walk)
{
	struct slice term = entry_parse(buffer_slice(&walk->place)).term;
	buffer_set(&walk->skipped, term);
	if (term.len == 0 || term.ptr[term.len - 1] == UINT8_MAX)
		return NULL;
	walk->skipped.data[term.len - 1]++;
	return term_merge_skip(&walk->merge, slice_of(walk->skipped.data, term.len));
}

static struct error *
walk_next(struct candidates *base, struct slice *place)
{
	struct walk *walk = container_of(base, struct walk, base);
	struct term_merge *merge = &walk->merge;
	const struct predicate *test = walk->test;
	if (base->is_pause && !merge->descending)
		TRY(skip_term(walk));
	while (!slice_is_null(merge->entry) &&
	       slice_equal(merge->entry, buffer_slice(&walk->place)))
		TRY(term_merge_next(merge));
	while (slice_is_null(merge->entry) && walk->ranges_begun < test->range_count) {
		size_t at = walk->ranges_begun++;
		struct term_range range = term_range_intersect(
			test->ranges[merge->descending ? test->range_count - 1 - at : at],
			walk->rest);
		if (slice_is_null(range.end) || slice_compare(range.start, range.end) < 0)
			TRY(term_merge_seek(merge, range));
	}
	*place = merge->entry;
	if (slice_is_null(*place))
		return NULL;
	buffer_set(&walk->place, *place);
	base->is_pause = !pattern_admits(test, entry_parse(*place).term);
	return NULL;
}

static void
walk_close(struct candidates *base)
{
	term_merge_close(&container_of(base, struct walk, base)->merge);
}

/* An entry for a whole partition is still to come while the cursor is inside that. */
static struct term_range
beyond_cursor(struct arena *arena, const struct search *search)
{
	struct slice after = search->after;
	if (slice_is_null(after))
		return (struct term_range){SLICE_EMPTY};
	if (term_source_is_wide(&search->ordering.source)) {
		struct entry entry = entry_parse(after);
		after.len = entry.term.len + row_key_position_at(entry.row);
		if (search->ordering.descending)
			after = prefix_successor(arena, after);
	}
	return search->ordering.descending ? (struct term_range){SLICE_EMPTY, after}
					   : (struct term_range){after};
}

struct candidates *
term_view_walk(struct arena *arena, const struct index_view *view, const struct search *search)
{
	struct walk *walk = arena_alloc(arena, sizeof(*walk));
	*walk = (struct walk){{walk_next, walk_close},
			      search->predicate,
			      term_merge_of(arena, view, search->ordering.descending),
			      beyond_cursor(arena, search),
			      .place = buffer_in(arena),
			      .skipped = buffer_in(arena)};
	return &walk->base;
}
