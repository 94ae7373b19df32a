/* writer.h: making an SSTable from partitions in ascending order. */
#pragma once
#include "storage/sstable/sstable.h"

struct sstable_writer;

struct sstable_options {
	const char *path; /* Must not exist. Borrowed until the writer is freed. */
	uint64_t number;
	const struct table *table;
	uint64_t sequence;
	bool is_one_of_many; /* Then it has smaller buffers. */
};

/* Errors live in the arena that it was opened in. After one, only free it. All of these yield. */

MUST_USE struct error *sstable_writer_open(struct sstable_context *context, struct arena *arena,
					   const struct sstable_options *options,
					   struct sstable_writer **writer);
/** Ends the one before. */
MUST_USE struct error *sstable_writer_begin_partition(struct sstable_writer *writer,
						      struct slice partition,
						      struct tombstone tombstone);
MUST_USE struct error *sstable_writer_add(struct sstable_writer *writer, struct fragment fragment);
/** Sync the file, which has a partition or more, though not its directory, and open it. */
MUST_USE struct error *sstable_writer_finish(struct sstable_writer *writer,
					     struct sstable **sstable);
/** Leaves the file, finished or not. */
void sstable_writer_free(struct sstable_writer *writer);

/** The bytes written so far, to within a block. */
uint64_t sstable_writer_size(const struct sstable_writer *writer);
