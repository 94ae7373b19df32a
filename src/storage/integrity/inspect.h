/* inspect.h: what checking and scrubbing share. */
#pragma once
#include "storage/files/state.h"
#include "storage/integrity/integrity.h"

static inline bool
table_is_internal(const struct table *table)
{
	return strcmp(table->keyspace, "system") == 0;
}

/** ECANCELED after a drop or a stop. */
MUST_USE struct error *inspection_check_wanted(const struct table_files *files,
					       struct arena *arena);
/** The run that lists the file of this @number now, or NULL. */
struct run *table_files_run_of(const struct table_files *files, uint64_t number,
			       struct sstable **sstable);
/** Put in @found the damage to @sstable, read from @bytes: its own file, or a copy. Yields. */
MUST_USE struct error *inspection_examine(struct table_files *files, struct arena *arena,
					  struct inspection *inspection, struct sstable *sstable,
					  struct file *bytes, struct damaged_file *found);
