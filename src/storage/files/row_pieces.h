/* row_pieces.h: cutting a row into smaller ones, which merge into it again. */
#pragma once
#include "base/vec.h"
#include "row/row.h"

/** Open its row, and zero the rest. */
struct row_pieces {
	struct row_reader row;
	VEC(struct cell) cells;
	struct buffer body;
};

/**
 * The row's header with its next cells, up to the one that passes about @bytes. It is valid until
 * the next call. False for the last piece.
 */
bool row_pieces_next(struct row_pieces *pieces, size_t bytes, struct slice *body);
void row_pieces_free(struct row_pieces *pieces);
