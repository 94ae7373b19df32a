/* scheduler.h: when a shard compacts what, and how much of the core that gets. */
#pragma once
#include "storage/compaction/compaction.h"

/** Begin to watch the clock. Does not yield. */
void compaction_start(struct shard_files *shard);
/** The table's runs or options have changed. Does not yield. */
void compaction_consider(struct table_files *files);
/** The table has been dropped. Does not yield. */
void compaction_forget(struct table_files *files);
/** Tell the workers to stop; they are among the shard's fibers. Does not yield. */
void compaction_stop(struct shard_files *shard);
/**
 * Wait until every run is free, and begin @compaction with them all as inputs. After
 * compaction_end(), call compaction_consider(). Yields.
 */
void compaction_claim_all(struct compaction *compaction, struct table_files *files,
			  const char *kind);
