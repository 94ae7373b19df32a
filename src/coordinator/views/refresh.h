/*
 * refresh.h: reading base rows as this shard has them now, and sending them to their views.
 *
 * The work is done in chunks of bounded size, one at a time on a shard. A chunk begins with its
 * first read and ends with refresh_commit(); a call that fills one sends and commits it. Errors
 * live until refresh_end(), which is all that may follow one.
 */
#pragma once
#include "coordinator/state.h"
#include "coordinator/views/row_update.h"
#include "replica/epoch.h"

/** A snapshot of a base table or a ledger. */
struct refresh_source {
	struct row_stream *stream;
	struct uuid table;
	struct slice only_partition;
	struct slice entered;
	bool has_partition;
};

struct refresh {
	struct coordinator *coordinator;
	const struct schema *schema;

	/* The chunk. */
	struct arena arena;
	bool is_open;
	struct work work;
	size_t rows;
	size_t bytes;
	struct row_updates updates;
	mutation_vec receipts; /* The caller's: written here once the views have the chunk. */
	struct refresh_source base;
	struct refresh_source ledger;
};

/** It serves the changes that are durable by now. */
struct refresh refresh_begin(struct coordinator *coordinator);
/** For SCOPED(). */
void refresh_end(struct refresh *refresh);

/**
 * Add the rows that @change touches. Those of one partition must be given together. It gives up,
 * leaving *@is_whole false, after @deleted_rows_max rows under its range tombstones. Yields.
 */
MUST_USE struct error *refresh_change(struct refresh *refresh, const struct mutation *change,
				      size_t deleted_rows_max, bool *is_whole);
/**
 * Fill the chunk with the base rows of @view from @cursor on, and move that past them. Its
 * partition is empty at first and null at the end. The new one lives with the chunk. Yields.
 */
MUST_USE struct error *refresh_stretch(struct refresh *refresh, const struct table *view,
				       struct read_cursor *cursor);

/** Write the chunk to the views. Yields. */
MUST_USE struct error *refresh_send(struct refresh *refresh);
/** Then record that here, and end the chunk. Yields. */
MUST_USE struct error *refresh_commit(struct refresh *refresh);
