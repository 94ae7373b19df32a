/* cursor.h: the documents that a command's filter and sort choose, by batches and pages. */
#pragma once
#include "http/data/collections/fetch.h"
#include "http/data/collections/sort.h"

struct doc_cursor {
	struct collection collection;
	struct doc_filter filter;
	struct doc_sort sort;

	bool is_resumed;     /* From "pageState". */
	uint64_t given;	     /* By the pages before. */
	struct buffer after; /* The place that has been reached; empty at first. */
	bool has_ended;
};

/** From the call's filter, sort and page state. A sort by vector finds the nearest @depth. Yields.
 */
MUST_USE struct error *doc_cursor_open(struct data_call *call, uint32_t depth,
				       struct doc_cursor *cursor);
/** Set @found to the next 1 to @limit documents, in @arena, or to none at the end. Yields. */
MUST_USE struct error *doc_cursor_next(struct doc_cursor *cursor, struct arena *arena, size_t limit,
				       found_list *found);
/** Add "nextPageState" to @out, for going on after @place when @given documents have been. */
void doc_cursor_put_state(struct buffer *out, const struct doc_cursor *cursor, struct slice place,
			  uint64_t given);
