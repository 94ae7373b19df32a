/* rewrite.h: copying merged partitions to a compaction's output, without what is dead. */
#pragma once
#include "storage/compaction/purge.h"

/** Set the fields before the gap, and zero the rest. */
struct rewrite {
	struct compaction *compaction;
	struct row_stream *source;
	/* Its table is referenced by the caller. The cover and purge limit are set here. */
	struct row_filter filter;
	struct row_purge *row_purge; /* NULL unless the compaction consults the other runs. */
	bool has_deletions;	     /* Whether the source has any tombstone or expiry. */

	struct row_scratch scratch;
	struct buffer body;
	bool knows_purge_limit;
	struct purge_limit purge_limit; /* For the whole partition. */
};

/** Copy the partition that the source has entered. Fails with ECANCELED if told to stop. Yields. */
MUST_USE struct error *rewrite_partition(struct rewrite *rewrite);
void rewrite_free(struct rewrite *rewrite);
