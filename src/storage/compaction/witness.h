/* witness.h: what the rest of a table holds at each key that a compaction passes. */
#pragma once
#include "row/reconcile.h"
#include "row/stream.h"

/** Set the stream, or leave it NULL for no data, and zero the rest. Keys only ascend. */
struct witness {
	struct row_stream *stream;
	bool has_begun;
	bool has_partition;
	bool has_position;
};

struct sighting {
	struct slice body; /* Empty if there is no row. Valid until the next call. */
	struct tombstone cover;
};

/** Sets has_partition. Yields. */
MUST_USE struct error *witness_enter(struct witness *witness, struct slice partition);
/** Yields. */
MUST_USE struct error *witness_look(struct witness *witness, struct slice position,
				    struct sighting *sighting);
void witness_close(struct witness *witness);

/** @body without the cells and the liveness that lose to those of @other; it may be empty. */
struct slice row_without_losers(struct row_scratch *scratch, struct buffer *out, struct slice body,
				struct slice other);
