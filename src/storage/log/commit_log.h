/* commit_log.h: making writes durable, many to one sync. */
#pragma once
#include "storage/log/backlog.h"
#include "storage/log/replay.h"
#include "storage/store.h"

struct commit_log;

struct commit_log_config {
	const char *directory;
	size_t segment_bytes;
	size_t total_bytes;
	uint32_t sync_period_ms; /* As in store_config. */
	uint64_t min_sequence;	 /* New records come after this one, whatever the log holds. */

	void *context;
	replay_fn *replay;
	/* Takes records once they count, in order, soon after their writers wake. */
	commit_fn *commit;
	/* Under periodic sync: records that were committed could not be written. Does not yield. */
	void (*lose)(void *context);
};

/** Replays what the directory holds. Yields. */
MUST_USE struct error *commit_log_open(struct arena *arena, const struct commit_log_config *config,
				       struct commit_log **log);
/** Write what is pending, and mark the end so that damage before it is noticed. Yields. */
void commit_log_close(struct commit_log *log);

/**
 * Copy @write into the log; done is set, and its waiter woken, later. Yields while it is behind.
 */
void commit_log_append(struct commit_log *log, struct store_write *write);
/** Give commit() every record that has been acknowledged. Call it before looking at the data. */
void commit_log_catch_up(struct commit_log *log);
/** Records up to @sequence are no longer needed. */
void commit_log_release(struct commit_log *log, uint64_t sequence);
/** The size of the finished segments that still hold needed records. */
size_t commit_log_bytes_needed(const struct commit_log *log);
