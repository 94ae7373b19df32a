/* backlog.h: records that are acknowledged, and have yet to reach the memtables. */
#pragma once
#include "base/slice.h"

enum {
	BACKLOG_GROUPS_MAX = 3
};

/** Takes consecutive records. Does not yield. */
typedef void commit_fn(void *context, uint64_t first_sequence, struct slice records);

struct group_buffer {
	uint8_t *bytes;
	size_t capacity;
};

/** Set the first two, and zero the rest. */
struct backlog {
	commit_fn *commit;
	void *context;
	unsigned oldest;
	unsigned count;
	struct held_group {
		struct group_buffer buffer;
		struct slice records; /* Those that are left. */
		uint64_t first_sequence;
	} groups[BACKLOG_GROUPS_MAX];
};

/**
 * Take over *@buffer, which holds @records, and leave a spent or empty one in its place. To stay
 * small it may commit earlier records, or these too.
 */
void backlog_add(struct backlog *backlog, struct group_buffer *buffer, uint64_t first_sequence,
		 struct slice records);
/** Commit the oldest, for a few microseconds. */
void backlog_commit_some(struct backlog *backlog);
void backlog_commit_all(struct backlog *backlog);
void backlog_free(struct backlog *backlog);

static inline bool
backlog_is_empty(const struct backlog *backlog)
{
	return backlog->count == 0;
}
