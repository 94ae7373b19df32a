/* rewrite.h: copying merged partitions to a new file, without what is dead. */
#pragma once
#include "row/reconcile.h"
#include "storage/tables/commit.h"

/** Set the first five fields, and zero the rest. */
struct rewrite {
	struct new_file file; /* Opened when there is something to write. */
	const struct compaction *compaction;
	struct row_stream *source;
	/* Its table is referenced by the caller. The cover and purge limit are set here. */
	struct row_filter filter;

	bool has_deletions; /* Whether the source has any tombstone or expiry. */
	struct row_scratch scratch;
	struct buffer bound;
	bool knows_purge_limit;
	bool has_begun;
};

/** Copy the partition that the source has entered. Fails with ECANCELED if told to stop. Yields. */
MUST_USE struct error *rewrite_partition(struct rewrite *rewrite);
/** Deletes the file unless it was finished. Yields. */
void rewrite_free(struct rewrite *rewrite);
