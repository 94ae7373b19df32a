/* purge.h: the one rule that says which tombstones and expired cells may go. */
#pragma once
#include "row/reconcile.h"
#include "storage/tables/state.h"

/** Nothing deleted at or after this time may go. */
static inline int64_t
purge_grace_limit(const struct table *table, int64_t now)
{
	return now - table->storage.gc_grace_seconds;
}

/**
 * What @compaction may purge from @partition at Unix second @now: what is past its grace period,
 * has reached the other replicas, and shadows nothing that the shard holds elsewhere. Yields.
 */
MUST_USE struct error *purge_limit_for(struct table_files *files,
				       const struct compaction *compaction, struct arena *arena,
				       struct slice partition, int64_t now,
				       struct purge_limit *limit);
