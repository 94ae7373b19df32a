/* elements.h: between the cells of a multi-cell column (row/row.h) and its elements. */
#pragma once
#include "row/row.h"
#include "types/type.h"

/** The path of a set's element or of a map's key, in the arena of @scratch. */
struct slice element_path(struct buffer *scratch, const struct type *collection, struct slice key);
/** What the cell at that path holds. For a set, @value is empty. */
struct slice element_cell_value(struct arena *arena, const struct type *collection,
				struct slice key, struct slice value);
struct slice field_path(struct arena *arena, size_t field);

/** Orders the list elements of one request, after or before all those of earlier requests. */
struct list_clock {
	int64_t micros;
	uint32_t writer; /* Random, so that two nodes in one microsecond differ. */
	uint32_t taken;
};

/** The paths of @count elements added at a list's end, or at its front, in their order. */
struct slice *list_paths(struct arena *arena, struct list_clock *clock, size_t count,
			 bool at_front);

/** The value of a multi-cell or counter column from its live @cells. Null if there is none. */
struct slice value_of_cells(struct arena *arena, const struct type *type, const struct cell *cells,
			    size_t count);
