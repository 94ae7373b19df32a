/* row_blocks.h: a backed-up table's rows, cut into images for the table that takes them. */
#pragma once
#include "row/stream.h"

struct row_blocks;

/** In @arena. It borrows the rest. @target has each column of @source, by name. */
struct row_blocks *row_blocks_open(struct arena *arena, struct row_stream *stream,
				   const struct table *source, const struct table *target);
/** @image may be empty, and is null after the last. Several fibers may call it. Yields. */
MUST_USE struct error *row_blocks_next(struct row_blocks *blocks, struct arena *arena,
				       struct slice *image);
/** Leaves the stream open. */
void row_blocks_close(struct row_blocks *blocks);
