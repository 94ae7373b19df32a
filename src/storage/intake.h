/*
 * intake.h: taking ascending partitions from another node straight into files, which spares them
 * the log, a memtable and a flush. They are neither seen nor durable until they are committed.
 *
 * They count as having arrived when their run was begun. So from then until the commit, no repair
 * of the table may get further on this shard. All of these yield.
 */
#pragma once
#include "storage/store.h"

/** Set the store, and zero the rest. For one fiber at a time. */
struct intake {
	struct store *store;
	bool has_failed;	/* Some of what it took is lost, and it takes no more. */
	struct intake_run *run; /* NULL if nothing is uncommitted. */
};

/**
 * Take what it can of a valid @image, and return the start of it that the caller must still write.
 * That is all of it if it is small or the table has views, and any partition that is not beyond
 * those taken since the last commit. Commits by itself as often as a memtable would be flushed.
 */
MUST_USE struct slice intake_add(struct intake *intake, const struct table *table,
				 struct slice image);
void intake_commit(struct intake *intake);
/** Forget what is uncommitted. */
void intake_abandon(struct intake *intake);
