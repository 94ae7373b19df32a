/* stand_in.h: opening an SSTable whose header, root or footer is damaged, so the node starts. */
#pragma once
#include "storage/sstable/sstable.h"

/**
 * Like sstable_open(). The result claims to hold anything from @first to @last (null for no end),
 * and every read of it fails. @facts has its table, generation and sequence. Yields.
 */
MUST_USE struct error *sstable_open_stand_in(struct sstable_context *context, struct arena *arena,
					     const char *path, struct sstable_id id,
					     struct sstable_facts facts, struct slice first,
					     struct slice last, struct sstable **sstable);
