/* stored_rows.h: the live rows of a partition that a write depends on. */
#pragma once
#include "query/restrictions/clustering.h"
#include "row/read.h"

enum {
	STORED_ROWS_BYTES_MAX = 64 << 20
};

/** Ascending, the static row first. Zeroed, there are none. */
struct stored_rows {
	VEC(struct fragment) fragments;
};

/** Borrow the rows of @image, which lie after those already there. */
void stored_rows_add(struct arena *arena, struct stored_rows *rows, struct slice image);
/** The body at @position; empty if there is none. */
struct slice stored_rows_find(const struct stored_rows *rows, struct slice position);

/** A read of the static row and of @ranges, or with none of those, of the first row. */
struct read_command stored_rows_command(const struct table *table, struct slice partition,
					struct position_ranges ranges, int64_t now);
MAKES_ERROR struct error *stored_rows_too_large(struct arena *arena);
