#include "storage/log/backlog.h"

#include "base/reader.h"

#define HELD_BYTES_MAX (256 * KIB)

enum {
	RECORDS_PER_STEP = 16
};

/* The first @bytes of the oldest group, which are @count records unless they are all. */
static void
commit_oldest(struct backlog *backlog, size_t bytes, unsigned count)
{
	struct held_group *group = &backlog->groups[backlog->oldest];
	struct slice records = slice_of(group->records.ptr, bytes);
	uint64_t first_sequence = group->first_sequence;
	group->records = slice_skip(group->records, bytes);
	group->first_sequence += count;
	if (group->records.len == 0) {
		backlog->oldest = (backlog->oldest + 1) % BACKLOG_GROUPS_MAX;
		backlog->count--;
	}
	backlog->commit(backlog->context, first_sequence, records);
}

static void
commit_oldest_whole(struct backlog *backlog)
{
	commit_oldest(backlog, backlog->groups[backlog->oldest].records.len, 0);
}

void
backlog_add(struct backlog *backlog, struct group_buffer *buffer, uint64_t first_sequence,
	    struct slice records)
{
	if (unlikely(records.len > HELD_BYTES_MAX)) {
		backlog_commit_all(backlog);
		backlog->commit(backlog->context, first_sequence, records);
		return;
	}
	if (backlog->count == BACKLOG_GROUPS_MAX)
		commit_oldest_whole(backlog);
	struct held_group *group =
		&backlog->groups[(backlog->oldest + backlog->count++) % BACKLOG_GROUPS_MAX];
	struct group_buffer spent = group->buffer;
	*group = (struct held_group){*buffer, records, first_sequence};
	*buffer = spent;
}

void
backlog_commit_some(struct backlog *backlog)
{
	if (backlog_is_empty(backlog))
		return;
	struct slice records = backlog->groups[backlog->oldest].records;
	struct reader in = reader_of(records);
	unsigned count = 0;
	for (; count < RECORDS_PER_STEP && reader_left(&in) > 0; count++)
		reader_sized(&in);
	commit_oldest(backlog, records.len - reader_left(&in), count);
}

void
backlog_commit_all(struct backlog *backlog)
{
	while (!backlog_is_empty(backlog))
		commit_oldest_whole(backlog);
}

void
backlog_free(struct backlog *backlog)
{
	for (size_t i = 0; i < BACKLOG_GROUPS_MAX; i++)
		free(backlog->groups[i].buffer.bytes);
}
