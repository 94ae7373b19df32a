/* fetch.h: documents from the cluster, at the call's consistency level. All of these yield. */
#pragma once
#include "http/data/collections/filter.h"

/** A batch stops at the document that takes it past this. */
#define FETCH_BYTES_MAX MIB

struct found_document {
	struct stored_document stored;
	struct slice place; /* In the order that found it. */
};

typedef VEC(struct found_document) found_list;

/** It may not exist. */
MUST_USE struct error *fetch_by_partition(const struct collection *collection, struct arena *arena,
					  struct slice partition, struct stored_document *document);

/** For @predicate, among the ids that @filter names if it is not NULL and names any. */
struct search fetch_search_of(const struct collection *collection, struct arena *arena,
			      const struct doc_filter *filter, const struct predicate *predicate,
			      struct ordering ordering);
/**
 * Set @found to the next 1 to @limit documents, or to none at the end, and move @search on. Its
 * cursor is null afterwards only if it is known to have ended.
 */
MUST_USE struct error *fetch_next(const struct collection *collection, struct arena *arena,
				  struct search *search, size_t limit, found_list *found);
