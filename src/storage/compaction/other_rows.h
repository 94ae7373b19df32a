/* other_rows.h: what the rest of a table holds at each key that a compaction passes. */
#pragma once
#include "row/stream.h"

/** Set the stream, or leave it NULL for no data, and zero the rest. Keys only ascend. */
struct other_rows {
	struct row_stream *stream;
	bool has_begun;
	bool has_partition;
	bool has_position;
};

struct other_row {
	struct slice body; /* Empty if there is no row. Valid until the next call. */
	struct tombstone cover;
};

/** Sets has_partition. Yields. */
MUST_USE struct error *other_rows_enter(struct other_rows *others, struct slice partition);
/** Yields. */
MUST_USE struct error *other_rows_find(struct other_rows *others, struct slice position,
				       struct other_row *row);
void other_rows_close(struct other_rows *others);
