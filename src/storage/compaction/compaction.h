/*
 * compaction.h: merging runs into one, a file at a time.
 *
 * Each step writes one file and commits it together with a new floor for every input. So input
 * files go as soon as they are passed, and a purged tombstone and what it shadowed go at once.
 */
#pragma once
#include "storage/compaction/job.h"
#include "storage/files/run_writer.h"

/** Claims its runs, so it must not move. */
struct compaction {
	struct table_files *files;
	struct job job;	   /* Its sections are spent. */
	run_vec inputs;	   /* What is left of them. */
	run_vec set_aside; /* The other parts of the runs that they were cut from. */
	struct run_writer writer;
	bool gives_way; /* May be set: it ends after any step if the whole table is asked for. */

	struct list link; /* In the shard's running. */
	uint64_t id;
	uint64_t total_bytes;
	uint64_t bytes_reached;		/* By the last step. */
	const struct compaction *whole; /* If it is a part of another, which reports for it. */
	stream_vec reading;		/* During a step, a stream for each input. */
};

/** How many runs one merge has the memory for. */
size_t compaction_inputs_max(void);

/** Claim the sections of @job, which are of free runs. The table stays until compaction_end(). */
void compaction_begin(struct compaction *compaction, struct table_files *files,
		      const struct job *job);
/** Steps that were done before an error stay done. ECANCELED after a drop or a stop. Yields. */
MUST_USE struct error *compaction_run(struct compaction *compaction, struct arena *arena);
/** Does not yield. */
void compaction_end(struct compaction *compaction);

/** Of its total. */
uint64_t compaction_bytes_done(const struct compaction *compaction);

static inline MUST_USE struct error *
compaction_check_wanted(const struct compaction *compaction)
{
	const struct table_files *files = compaction->files;
	const bool *cancelled = compaction->job.cancelled;
	if (unlikely(files->dropped || files->shard->stopping.is_set || (cancelled && *cancelled)))
		return error_os(compaction->writer.arena, ECANCELED, "compaction stopped");
	return NULL;
}
