/* commit.h: making new files for a table, and swapping them in. All of these yield. */
#pragma once
#include "storage/files/state.h"
#include "storage/sstable/writer.h"

/** An SSTable in the making. Set the first three fields, and zero the rest. */
struct new_file {
	struct table_files *files;
	struct arena *arena;
	uint64_t sequence;
	struct sstable_writer *writer; /* NULL unless it is open. */
	uint64_t number;
	bool is_one_of_many; /* May be set: see sstable_options. */
	bool is_compacted;   /* May be set: see indexing_attach_new(). */
};

MUST_USE struct error *new_file_open(struct new_file *file);
bool new_file_is_full(const struct new_file *file);
/** Close it, and replace *@run, which may be NULL, by one that ends with it. */
MUST_USE struct error *new_file_finish(struct new_file *file, struct run **run);
/** Delete it if it is open. */
void new_file_discard(struct new_file *file);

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
/** Delete the files of @run that were never committed. */
void table_files_discard(struct table_files *files, const struct run *run);
/** Unlink the leftovers, which no manifest lists. False if some remain; that is logged. */
bool table_files_unlink_leftovers(struct table_files *files);
