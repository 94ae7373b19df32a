/* scheduler.h: when a shard compacts what, and how much of the core that gets. */
#pragma once
#include "storage/tables/state.h"

/** The table's runs or options have changed. Does not yield. */
void compaction_consider(struct table_files *files);
/** The table has been dropped. Does not yield. */
void compaction_forget(struct table_files *files);
/** Tell the workers to stop; they are among the shard's fibers. Does not yield. */
void compaction_stop(struct shard_files *shard);
