/* new_file.h: making an SSTable for a table, ahead of its commit. */
#pragma once
#include "storage/files/state.h"
#include "storage/sstable/writer.h"

/** Set the first three fields, and zero the rest. */
struct new_file {
	struct table_files *files;
	struct arena *arena;
	uint64_t sequence;
	struct sstable_writer *writer; /* NULL unless it is open. */
	uint64_t number;
	bool is_one_of_many; /* May be set: see sstable_options. */
	bool is_compacted;   /* May be set: see indexing_attach_new(). */
};

bool new_file_is_full(const struct new_file *file);

/* These yield. */

MUST_USE struct error *new_file_open(struct new_file *file);
/** Close it, and replace *@run, which may be NULL, by one that ends with it. */
MUST_USE struct error *new_file_finish(struct new_file *file, struct run **run);
/** Delete it if it is open. */
void new_file_discard(struct new_file *file);
