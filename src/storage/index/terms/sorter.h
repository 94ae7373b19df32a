/* sorter.h: putting entries that come in key order into the order of their terms, in any number. */
#pragma once
#include "storage/index/terms/segment.h"

/** Set the first two fields, and zero the rest. What memory cannot hold goes to scratch files. */
struct entry_sorter {
	struct index_output *output;
	size_t memory_bytes;

	struct buffer bytes;
	VEC(struct sort_item) items;
	VEC(struct spill *) spills;
	size_t declared_bytes;
};

void entry_sorter_free(struct entry_sorter *sorter);
/** Both yield. */
MUST_USE struct error *entry_sorter_add(struct entry_sorter *sorter, struct arena *arena,
					struct slice entry);
/** Write all as a tree in the output, and append its root. */
MUST_USE struct error *entry_sorter_finish(struct entry_sorter *sorter, struct arena *arena,
					   struct buffer *root);
