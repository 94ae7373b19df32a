/* sort.h: a command's "sort". */
#pragma once
#include "http/data/collections/collection.h"

enum {
	SORT_FIELDS_MAX = 16
};

struct sort_field {
	struct slice key;
	bool descending;
	bool may_be_within_array; /* So shapes do not tell whether a document has it. */
};

/** Zeroed, it leaves documents in the order of their tokens. */
struct doc_sort {
	struct sort_field *fields; /* The last, and only that, is _id. */
	size_t field_count;
	struct ordering ranking; /* By $vector or $lexical, unless it is ORDER_BY_KEY. */
};

static inline bool
doc_sort_is_ranked(const struct doc_sort *sort)
{
	return sort->ranking.kind != ORDER_BY_KEY;
}

/** Of the collection's call, in its arena. A sort by vector finds the nearest @depth. */
MUST_USE struct error *doc_sort_read(struct collection *collection, uint32_t depth,
				     struct doc_sort *sort);
