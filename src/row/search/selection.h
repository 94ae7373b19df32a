/* selection.h: the first few of many keyed items that come in any order, in bounded memory. */
#pragma once
#include "base/vec.h"

struct selected {
	uint64_t prefix;
	struct slice key; /* The value follows it. */
	size_t value_len;
};

/** Set the first three fields, and zero the rest. It keeps one item of each key. */
struct selection {
	size_t limit;	   /* At least 1. */
	size_t byte_limit; /* The item that passes it is the last. */
	bool descending;

	VEC(struct selected) items;
	size_t bytes;
	struct arena arena;
	struct slice cutoff; /* If not null, items beyond this key have been left out. */
};

void selection_free(struct selection *selection);
/** Empty it for another round. */
void selection_reset(struct selection *selection);

static inline bool
selection_wants(const struct selection *selection, struct slice key)
{
	if (slice_is_null(selection->cutoff))
		return true;
	int order = slice_compare(key, selection->cutoff);
	return selection->descending ? order > 0 : order < 0;
}

/** Copies both, if it wants the key. */
void selection_add(struct selection *selection, struct slice key, struct slice value);
/** Put the items in order and within the limits. */
void selection_finish(struct selection *selection);

static inline struct slice
selected_value(const struct selected *item)
{
	return slice_of(item->key.ptr + item->key.len, item->value_len);
}
