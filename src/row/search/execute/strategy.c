#include "row/search/execute/strategy.h"

#include <math.h>

enum {
	/* Reading a row costs about as much as passing this many entries, */
	ENTRIES_PER_FETCH = 16,
	/* or this many if it is the next of a scan. */
	ENTRIES_PER_SCANNED_ROW = 6,
	FETCHES_SPARED_BY_CODES = 4,
	PAGE_ROWS_MIN = 1000,
	SORT_BUDGET_MIN = 1000,
	FILTER_ENTRIES_MAX = 1 << 16,
	/* More than this, and reading a named partition is likely to be quicker. */
	PARTITION_ENTRIES_MAX = 256,
};

struct chooser {
	struct arena *arena;
	struct search_source *source;
	const struct search *search;
	const struct predicate *any_test;
};

/* A part of a predicate that holds of every row that satisfies it. */
struct driver {
	const struct predicate *predicate; /* NULL if indexes serve no such part. */
	uint64_t rows;
	uint64_t unsorted; /* Entries that must all be passed to give any in key order. */
};

static struct error *narrow(struct chooser *chooser, const struct predicate *predicate,
			    struct driver *driver);

static struct error *
count_all(struct chooser *chooser, const struct term_source *source, uint64_t *entries)
{
	return chooser->source->ops->estimate(chooser->source, chooser->arena,
					      &(struct predicate){.source = *source}, entries);
}

static struct error *
narrow_test(struct chooser *chooser, const struct predicate *test, struct driver *driver)
{
	if (test->range_count == 0) {
		driver->predicate = predicate_any(chooser->arena, NULL, 0);
		return NULL;
	}
	if (test->source.index == NULL)
		return NULL;
	TRY(chooser->source->ops->estimate(chooser->source, chooser->arena, test, &driver->rows));
	driver->predicate = chooser->any_test = test;
	driver->unsorted = test->is_one_term ? 0 : driver->rows + 1;
	return NULL;
}

static struct error *
narrow_any(struct chooser *chooser, const struct predicate *any, struct driver *driver)
{
	predicate_list parts = {0};
	for (size_t i = 0; i < any->child_count; i++) {
		struct driver child;
		TRY(narrow(chooser, any->children[i], &child));
		if (child.predicate == NULL)
			return NULL;
		vec_push(chooser->arena, &parts, child.predicate);
		driver->rows += child.rows;
		driver->unsorted += child.unsorted;
	}
	driver->predicate = predicate_any(chooser->arena, parts.items, parts.count);
	return NULL;
}

static struct error *
narrow_all(struct chooser *chooser, const struct predicate *all, struct driver *driver)
{
	struct driver *children = arena_array(chooser->arena, struct driver, all->child_count);
	const struct driver *best = NULL;
	for (size_t i = 0; i < all->child_count; i++) {
		struct driver *child = &children[i];
		TRY(narrow(chooser, all->children[i], child));
		if (child->predicate != NULL &&
		    (best == NULL ||
		     child->rows + (child->unsorted > 0) < best->rows + (best->unsorted > 0)))
			best = child;
	}
	if (best == NULL)
		return NULL;
	*driver = *best;
	predicate_list parts = {0};
	vec_push(chooser->arena, &parts, best->predicate);
	for (size_t i = 0; i < all->child_count && !chooser->source->is_divided; i++) {
		const struct driver *child = &children[i];
		if (child == best || child->predicate == NULL ||
		    child->rows > ENTRIES_PER_FETCH * best->rows ||
		    child->unsorted > (uint64_t)ENTRIES_PER_FETCH * PAGE_ROWS_MIN)
			continue;
		vec_push(chooser->arena, &parts, child->predicate);
	}
	driver->predicate = predicate_all(chooser->arena, parts.items, parts.count);
	return NULL;
}

static struct error *
narrow(struct chooser *chooser, const struct predicate *predicate, struct driver *driver)
{
	*driver = (struct driver){0};
	switch (predicate->kind) {
	case PREDICATE_TEST:
		return narrow_test(chooser, predicate, driver);
	case PREDICATE_ALL:
		return narrow_all(chooser, predicate, driver);
	case PREDICATE_ANY:
		return narrow_any(chooser, predicate, driver);
	default:
		return NULL;
	}
}

/* Each page passes all the unsorted entries again, while a scan passes the rows in between. */
static struct error *
choose_by_key(struct chooser *chooser, struct search_strategy *strategy)
{
	const struct search *search = chooser->search;
	const struct predicate *predicate = search->predicate;
	if (predicate->is_one_term && predicate->source.index != NULL) {
		strategy->driver = predicate;
		return NULL;
	}
	struct driver driver;
	TRY(narrow(chooser, predicate, &driver));
	strategy->driver = driver.predicate;
	if (driver.predicate == NULL || driver.unsorted <= PARTITION_ENTRIES_MAX)
		return NULL;
	uint64_t entries;
	TRY(count_all(chooser, &chooser->any_test->source, &entries));
	double page = (double)MAX(search_rows_expected(search), PAGE_ROWS_MIN);
	if (search->names_partitions || (double)driver.unsorted * (double)driver.rows >
						page * (double)entries * ENTRIES_PER_SCANNED_ROW)
		strategy->driver = NULL;
	return NULL;
}

/* The part of the predicate that bounds the terms to walk, and the rest. */
static const struct predicate *
split_walk(struct chooser *chooser, const struct predicate **rest)
{
	const struct search *search = chooser->search;
	const struct ordering *ordering = &search->ordering;
	struct arena *arena = chooser->arena;
	struct term_range scope = {ordering->argument, prefix_successor(arena, ordering->argument)};
	bool is_all = search->predicate->kind == PREDICATE_ALL;
	const struct predicate *walk = NULL;
	predicate_list others = {0};
	for (size_t i = 0; i < (is_all ? search->predicate->child_count : 1); i++) {
		const struct predicate *part =
			is_all ? search->predicate->children[i] : search->predicate;
		bool bounds = walk == NULL && part->kind == PREDICATE_TEST &&
			      part->range_count > 0 &&
			      term_source_equal(&part->source, &ordering->source);
		if (bounds) {
			struct term_range hull = {part->ranges[0].start,
						  part->ranges[part->range_count - 1].end};
			struct term_range inside = term_range_intersect(hull, scope);
			bounds = slice_equal(inside.start, hull.start) &&
				 slice_equal(inside.end, hull.end);
		}
		if (bounds)
			walk = part;
		else
			vec_push(arena, &others, part);
	}
	*rest = predicate_all(arena, others.items, others.count);
	return walk ?: predicate_range(arena, ordering->source, scope);
}

/* With M matches among R rows, a page of N takes M reads if it is sorted, and N R / M if walked. */
static struct error *
choose_ordered(struct chooser *chooser, struct search_strategy *strategy)
{
	const struct search *search = chooser->search;
	const struct predicate *rest = search->predicate;
	strategy->walk = predicate_all(chooser->arena, NULL, 0);
	if (search->ordering.kind == ORDER_BY_TERM)
		strategy->walk = split_walk(chooser, &rest);
	struct driver driver;
	TRY(narrow(chooser, rest, &driver));
	if (search->ordering.kind != ORDER_BY_TERM && driver.predicate != NULL &&
	    !chooser->source->is_divided && driver.unsorted <= FILTER_ENTRIES_MAX)
		strategy->walk = driver.predicate;
	strategy->walk_matches = driver.rows;
	if (driver.predicate == NULL && !search->names_partitions)
		return NULL;

	uint64_t entries;
	TRY(count_all(chooser, &search->ordering.source, &entries));
	double balance = sqrt((double)search_rows_expected(search) * (double)entries);
	if (search->ordering.kind == ORDER_BY_TERM && rest != search->predicate) {
		TRY(chooser->source->ops->estimate(chooser->source, chooser->arena, strategy->walk,
						   &entries));
		balance = MIN(balance, (double)entries);
	}
	/* A vector index compares just the matches, or the partitions, without reading them. */
	bool narrows_itself = search->ordering.kind == ORDER_BY_ANN &&
			      !chooser->source->is_divided &&
			      !term_source_is_wide(&search->ordering.source);
	if (narrows_itself)
		balance /= FETCHES_SPARED_BY_CODES;
	bool sorts = driver.predicate != NULL && (double)driver.rows <= balance;
	if (sorts)
		strategy->driver = driver.predicate;
	if (sorts || (search->names_partitions && !narrows_itself))
		strategy->sort_budget = SORT_BUDGET_MIN + 2 * (uint64_t)balance;
	return NULL;
}

struct error *
search_choose_strategy(struct arena *arena, struct search_source *source,
		       const struct search *search, struct search_strategy *strategy)
{
	struct chooser chooser = {arena, source, search};
	*strategy = (struct search_strategy){0};
	if (!source->lacks_indexes)
		return search->ordering.kind == ORDER_BY_KEY ? choose_by_key(&chooser, strategy)
							     : choose_ordered(&chooser, strategy);
	strategy->sort_budget = UINT64_MAX;
	return NULL;
}
