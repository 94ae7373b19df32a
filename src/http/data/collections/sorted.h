/* sorted.h: documents in the order of several fields, from an index that orders by one. */
#pragma once
#include "http/data/collections/fetch.h"
#include "http/data/collections/sort.h"

/** A place in such an order is sized(form)* for the fields, a missing one being empty. */
bool sorted_place_is_valid(const struct doc_sort *sort, struct slice place);

/**
 * Set @found to the next 1 to @limit documents after @after, which is null at first, or to none.
 * @has_ended if there are known to be no more. Yields.
 */
MUST_USE struct error *sorted_fetch(const struct collection *collection, struct arena *arena,
				    const struct doc_filter *filter, const struct doc_sort *sort,
				    struct slice after, size_t limit, found_list *found,
				    bool *has_ended);
