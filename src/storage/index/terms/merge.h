/* merge.h: the entries of all of an index's parts, in one order. Equal ones come in turn. */
#pragma once
#include "storage/index/terms/segment.h"

struct term_merge {
	struct slice entry; /* Null past the range. Valid until it moves. */
	bool leaves_cache;  /* May be set before the first seek. */

	const struct index_view *view;
	struct arena *arena; /* For errors, after which it may only be closed. */
	bool descending;
	struct prefixed_key limit; /* Where the range ends, in the direction of travel. */
	struct term_cursor *cursors;
	size_t count;
	struct term_cursor **heap;
	size_t heap_count;
};

/** Borrows @view. */
struct term_merge term_merge_of(struct arena *arena, const struct index_view *view,
				bool descending);
void term_merge_close(struct term_merge *merge);

/* These yield. */

/** To the near end of @range, from anywhere. Borrows the far end until the next seek. */
MUST_USE struct error *term_merge_seek(struct term_merge *merge, struct term_range range);
MUST_USE struct error *term_merge_next(struct term_merge *merge);
/** If it ascends: on to the first entry that is at least @bytes, unless it is there already. */
MUST_USE struct error *term_merge_skip(struct term_merge *merge, struct slice bytes);
