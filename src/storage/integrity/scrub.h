/* scrub.h: replacing a damaged SSTable by one of its intact blocks. */
#pragma once
#include "storage/integrity/inspect.h"

/** Completes @found, with where the file is kept or why it is left. Yields. */
MUST_USE struct error *scrub_file(struct table_files *files, struct arena *arena,
				  struct inspection *inspection, struct sstable *sstable,
				  struct damaged_file *found);
