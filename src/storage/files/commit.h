/* commit.h: changing which files a table has, and deleting the others. All of these yield. */
#pragma once
#include "storage/files/state.h"

struct run_change {
	run_vec removed;
	run_vec added;
	uint64_t sequence; /* Raises the table's. */
};

/**
 * Make @change durable, then visible, and delete the files that it leaves unused. If it fails, the
 * files that only it has are deleted instead. The caller keeps its references.
 */
MUST_USE struct error *table_files_commit(struct table_files *files, struct arena *arena,
					  const struct run_change *change);
/** Delete a file that no manifest has ever listed. */
void table_files_discard_sstable(struct table_files *files, uint64_t number);
/** Delete the files of @run that were never committed. */
void table_files_discard(struct table_files *files, const struct run *run);
/** Unlink the leftovers, which no manifest lists. False if some remain; that is logged. */
bool table_files_unlink_leftovers(struct table_files *files);
