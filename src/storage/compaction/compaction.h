/*
 * compaction.h: merging runs into one, a file at a time.
 *
 * Each step writes one file and commits it together with a new floor for every input. So input
 * files go as soon as they are passed, and a purged tombstone and what it shadowed go at once.
 */
#pragma once
#include "storage/tables/state.h"

/** Claims its runs, so it must not move. */
struct compaction {
	struct table_files *files;
	run_vec inputs;	    /* What is left of them. */
	struct run *output; /* So far, or NULL. */
};

/** Claim @runs, which are free runs of @files. The table stays until compaction_end(). */
void compaction_begin(struct compaction *compaction, struct table_files *files,
		      const run_vec *runs);
/** Steps that were done before an error stay done. ECANCELED after a drop or a stop. Yields. */
MUST_USE struct error *compaction_run(struct compaction *compaction, struct arena *arena);
void compaction_end(struct compaction *compaction);
