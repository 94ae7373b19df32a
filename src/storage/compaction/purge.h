/* purge.h: the one rule that says which tombstones and expired cells may go. */
#pragma once
#include "row/reconcile.h"
#include "storage/compaction/compaction.h"
#include "storage/compaction/other_rows.h"

/** Nothing deleted at or after this time may go. */
static inline int64_t
purge_grace_limit(const struct table *table, int64_t now)
{
	return now - table->storage.gc_grace_seconds;
}

/** Whether such data would show if what shadows it went. What expired within the grace counts. */
static inline bool
purge_could_reveal(const struct row_summary *summary, int64_t grace_limit)
{
	return summary->live_until > 0 && summary->live_until >= grace_limit;
}

/** When the last of a file is deleted or expires; INT64_MAX if some of it lasts. */
static inline int64_t
sstable_dies_at(const struct sstable *sstable)
{
	const struct sstable_facts *facts = &sstable->facts;
	return facts->summary.live_until == INT64_MAX ? INT64_MAX
						      : mortality_last_time(&facts->mortality);
}

/**
 * What @compaction may purge from @partition at Unix second @now: what is past its grace period,
 * has reached the other replicas, and shadows nothing that the shard holds elsewhere. Yields.
 */
MUST_USE struct error *purge_limit_for(const struct compaction *compaction, struct arena *arena,
				       struct slice partition, int64_t now,
				       struct purge_limit *limit);

/** The same rule for each row, for one step of a compaction that consults the other runs. */
struct row_purge {
	struct other_rows filed;
	struct other_rows unflushed;
	struct purge_limit limit; /* Where they hold nothing. */
	bool all_may_go;	  /* Likewise. */
	uint64_t first_unflushed;
};

/** Does not yield. */
struct row_purge row_purge_open(const struct compaction *compaction, struct arena *arena,
				int64_t now);
/** Open it anew if it holds a memtable that has been flushed, and say so. Does not yield. */
bool row_purge_renew(struct row_purge *purge, const struct compaction *compaction, int64_t now);
/** The limit for the row at @position, and what the other files hold there. Yields. */
MUST_USE struct error *row_purge_limit(struct row_purge *purge, struct slice position,
				       struct purge_limit *limit, struct other_row *filed);
void row_purge_close(struct row_purge *purge);
