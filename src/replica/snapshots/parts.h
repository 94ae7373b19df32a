/* parts.h: what the files of snapshots/ share. */
#pragma once
#include "replica/shard.h"
#include "replica/snapshots/catalog.h"

static inline int64_t
wall_seconds(void)
{
	return clock_wall_us() / 1000000;
}

/* take.c */

/**
 * Link the files of all shards, each once it has the log up to @position, into @snapshot's folder.
 * *@is_whole is false if one no longer had the table. On shard 0, with the lock. Yields.
 */
MUST_USE struct error *snapshot_link(struct replica *replica, struct arena *arena,
				     struct snapshot *snapshot, uint64_t position, bool flushes,
				     bool *is_whole);
/** Make that a snapshot if @is_good, and otherwise remove it. Likewise. */
MUST_USE struct error *snapshot_conclude(struct replica *replica, struct arena *arena,
					 const struct snapshot *snapshot, bool is_good);

/* due.c */

/** Record that no automatic snapshot is due up to @position. With the lock. Yields. */
MUST_USE struct error *snapshots_mark_done(struct arena *arena, const char *root,
					   uint64_t position);

/* automatic.c */

/** The fiber of each shard that sees its departed tables through. */
void save_departed_tables(void *replica);

/* janitor.c */

/** The fiber of shard 0 that removes what has expired, is unfinished, or must give way. */
void run_janitor(void *replica);
void janitor_note(struct snapshots *snapshots, const struct snapshot *snapshot);
/** Yields. */
MUST_USE struct error *disk_is_short(const struct snapshots *snapshots, struct arena *arena,
				     const char *path, bool *is_short);
