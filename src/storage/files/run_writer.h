/* run_writer.h: writing ascending partitions to a new run, or to one for each time window. */
#pragma once
#include "storage/files/commit.h"
#include "storage/files/new_file.h"
#include "storage/files/windows.h"

enum {
	/* Further windows share a run for each lane. */
	RUN_WRITER_WINDOWS_MAX = 24
};

struct run_output;

/** Set the fields before the gap, and zero the rest. */
struct run_writer {
	struct table_files *files;
	struct arena *arena; /* For errors. It may change after a commit. */
	uint64_t sequence;
	uint64_t file_bytes;
	struct run_label label;
	struct time_window_options windows;  /* Zeroed unless it is to split by them. */
	const struct compaction *compaction; /* That is to claim what is committed, or NULL. */
	uint64_t sifted_through;

	VEC(struct run_output *) outputs;
	struct slice partition;
	uint64_t partitions; /* Begun so far. */
};

/* These yield. After an error, only free it. */

/** @partition is borrowed until the next. It is left out if nothing is given for it. */
MUST_USE struct error *run_writer_begin_partition(struct run_writer *writer, struct slice partition,
						  struct tombstone tombstone);
/** A row that is too large is spread over runs of LANE_OVERFLOW. */
MUST_USE struct error *run_writer_add(struct run_writer *writer, struct fragment fragment);
/** Whether its open files should end with this partition. Does not yield. */
bool run_writer_is_full(const struct run_writer *writer);
MUST_USE struct error *run_writer_end_files(struct run_writer *writer);
/** End its files and commit them, along with @change, whose lists grow in its arena. */
MUST_USE struct error *run_writer_commit(struct run_writer *writer, struct run_change *change);
/** Append its runs, as they were last committed. Does not yield. */
void run_writer_list(const struct run_writer *writer, struct arena *arena, run_vec *runs);
/** Delete the files that are not committed. */
void run_writer_abandon(struct run_writer *writer);
/** Also abandons, and lets go of the claims. */
void run_writer_free(struct run_writer *writer);
