#include "storage/log/commit_log.h"

#include <stdio.h>

#include "storage/log/group.h"

/* While one group is at the disk others can be on their way; more only makes them smaller. */
enum {
	GROUPS_IN_FLIGHT = 3
};

#define GROUP_BUFFER_BYTES (128 * KIB)
#define GROUP_FULL_BYTES MIB

struct group {
	struct commit_log *log;
	struct group_buffer buffer;
	size_t payload_bytes;
	uint64_t first_sequence;
	uint64_t last_sequence;
	uint64_t offset;
	struct list writes;
	bool is_written;
	bool failed;
};

struct commit_log {
	struct commit_log_config config;
	struct segments segments;

	struct segment segment;
	struct file *file; /* NULL between segments. */
	uint64_t offset;
	uint64_t durable_offset;
	bool is_broken; /* A write failed, so nothing more in this segment counts. */

	/* A ring: those in flight, from oldest, then the one being filled. */
	struct group groups[GROUPS_IN_FLIGHT + 1];
	unsigned oldest;
	unsigned in_flight;
	struct group *filling;
	struct backlog backlog;
	uint64_t last_sequence;
	uint64_t sent_sequence;
	uint64_t durable_sequence;

	struct core_hook hook;
	struct core_hook late_hook;
	struct wait_queue progress;
	bool sync_is_due;
	struct event stopping;
	struct wait_group timer;
	struct error failure;
	char failure_text[512];
};

static void
record_failure(struct commit_log *log, const struct error *error)
{
	snprintf(log->failure_text, sizeof(log->failure_text), "commit log: %s", error->message);
	log->failure = (struct error){ERROR_SERVER, log->failure_text, error->os_error};
}

static struct slice
records_of(const struct group *group)
{
	return slice_of(group->buffer.bytes + GROUP_HEADER_BYTES, group->payload_bytes);
}

static void
end_group(struct group *group, const struct error *error)
{
	list_for_each(link, &group->writes) {
		struct store_write *write = container_of(link, struct store_write, link);
		write->done = true;
		write->error = error;
		if (write->waiter != NULL)
			fiber_wake(write->waiter);
	}
	const struct commit_log_config *config = &group->log->config;
	if (error != NULL && config->sync_period_ms > 0 && group->payload_bytes > 0)
		config->lose(config->context);
	list_init(&group->writes);
	group->payload_bytes = 0;
	if (group->buffer.capacity > 2 * GROUP_FULL_BYTES) {
		free(group->buffer.bytes);
		group->buffer = (struct group_buffer){0};
	}
	wait_queue_wake_all(&group->log->progress);
}

void
commit_log_catch_up(struct commit_log *log)
{
	if (unlikely(!backlog_is_empty(&log->backlog)))
		backlog_commit_all(&log->backlog);
}

/* Replies and new requests go first, so records are applied while a client or the disk works. */
static void
catch_up_when_idle(struct core_hook *hook)
{
	struct commit_log *log = container_of(hook, struct commit_log, late_hook);
	if (!fiber_others_are_ready())
		backlog_commit_some(&log->backlog);
	if (!backlog_is_empty(&log->backlog))
		core_hook_arm(hook);
}

static void send_if_due(struct commit_log *log);

/* Groups count in order, so that a crash leaves a prefix of what was acknowledged. */
static void
settle_written_groups(struct commit_log *log)
{
	while (log->in_flight > 0 && log->groups[log->oldest].is_written) {
		struct group *group = &log->groups[log->oldest];
		log->is_broken |= group->failed;
		if (!log->is_broken) {
			log->durable_offset = group->offset + group_size(group->payload_bytes);
			if (group->payload_bytes > 0)
				log->durable_sequence = group->last_sequence;
			if (group->payload_bytes > 0 && log->config.sync_period_ms == 0)
				backlog_add(&log->backlog, &group->buffer, group->first_sequence,
					    records_of(group));
		}
		end_group(group, log->is_broken ? &log->failure : NULL);
		log->oldest = (log->oldest + 1) % ARRAY_SIZE(log->groups);
		log->in_flight--;
	}
	core_hook_arm(&log->hook);
	send_if_due(log);
}

static void
write_group(void *arg)
{
	struct group *group = arg;
	struct commit_log *log = group->log;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error =
		file_write_durable(log->file, &arena, group->offset,
				   slice_of(group->buffer.bytes, group_size(group->payload_bytes)));
	group->is_written = true;
	group->failed = error != NULL;
	if (error != NULL) {
		RARE_PATH("log: write failed");
		record_failure(log, error);
		log_error("%s", log->failure_text);
	}
	settle_written_groups(log);
}

/* Make room for @extra bytes of payload, and return where they go. */
static uint8_t *
reserve(struct group *group, size_t extra)
{
	size_t used = GROUP_HEADER_BYTES + group->payload_bytes;
	if (unlikely(used + extra > group->buffer.capacity)) {
		group->buffer.capacity =
			align_up(MAX(2 * used + extra, GROUP_BUFFER_BYTES), DISK_ALIGNMENT);
		uint8_t *bytes = xaligned_alloc(DISK_ALIGNMENT, group->buffer.capacity);
		if (group->buffer.bytes != NULL)
			memcpy(bytes, group->buffer.bytes, used);
		free(group->buffer.bytes);
		group->buffer.bytes = bytes;
	}
	return group->buffer.bytes + used;
}

static void
send_group(struct commit_log *log)
{
	struct group *group = log->filling;
	struct group_header header = {LOG_FORMAT_VERSION, (uint32_t)group->payload_bytes,
				      (uint32_t)log->durable_offset, group->first_sequence,
				      log->sent_sequence};
	group_seal(group->buffer.bytes, header, log->segment.salt, log->offset);
	group->offset = log->offset;
	group->last_sequence = log->sent_sequence = log->last_sequence;
	group->is_written = false;
	log->offset += group_size(group->payload_bytes);
	log->in_flight++;
	log->filling = &log->groups[(log->oldest + log->in_flight) % ARRAY_SIZE(log->groups)];
	log->sync_is_due = false;
	wait_queue_wake_all(&log->progress);
	if (log->offset > log->config.segment_bytes / 4)
		segments_want_spare(&log->segments);
	fiber_start(write_group, group);
}

static void
leave_segment(struct commit_log *log)
{
	file_close(log->file);
	log->file = NULL;
	log->segment.last_sequence = log->durable_offset > 0 ? log->durable_sequence : 0;
	segments_finish(&log->segments, log->segment);
	log->offset = log->durable_offset = 0;
	log->sent_sequence = log->durable_sequence;
	log->is_broken = false;
}

/* Whether the group being filled has a place to go now. If not, the hook will run again. */
static bool
find_place(struct commit_log *log)
{
	size_t size = group_size(log->filling->payload_bytes);
	if (log->file != NULL && !log->is_broken && log->offset + size <= log->config.segment_bytes)
		return true;
	/* A segment's first group vouches for the whole of the one before. */
	if (log->in_flight > 0)
		return false;
	if (log->file != NULL)
		leave_segment(log);
	struct error *error = segments_take(&log->segments, &log->segment, &log->file);
	if (error != NULL) {
		record_failure(log, error);
		end_group(log->filling, &log->failure);
	}
	return log->file != NULL;
}

static void
send_if_due(struct commit_log *log)
{
	size_t pending = log->filling->payload_bytes;
	bool is_due =
		log->config.sync_period_ms == 0 || log->sync_is_due || pending >= GROUP_FULL_BYTES;
	if (pending > 0 && is_due && log->in_flight < GROUPS_IN_FLIGHT && find_place(log))
		send_group(log);
}

static void
commit_pending(struct core_hook *hook)
{
	struct commit_log *log = container_of(hook, struct commit_log, hook);
	send_if_due(log);
	/* Armed from here, it runs after the hooks that flush sockets. */
	if (!backlog_is_empty(&log->backlog))
		core_hook_arm(&log->late_hook);
}

void
commit_log_append(struct commit_log *log, struct store_write *write)
{
	while (unlikely(log->filling->payload_bytes >= GROUP_FULL_BYTES))
		wait_queue_wait(&log->progress);

	size_t size = 0;
	for (size_t i = 0; i < write->count; i++)
		size += varint_size(write->mutations[i].bytes.len) + write->mutations[i].bytes.len;
	struct group *group = log->filling;
	uint8_t *start = reserve(group, VARINT_MAX_BYTES + size);
	uint8_t *at = store_varint(start, size);
	for (size_t i = 0; i < write->count; i++)
		at = slice_store(store_varint(at, write->mutations[i].bytes.len),
				 write->mutations[i].bytes);
	log->last_sequence++;
	if (group->payload_bytes == 0)
		group->first_sequence = log->last_sequence;
	group->payload_bytes += (size_t)(at - start);
	core_hook_arm(&log->hook);

	write->waiter = NULL;
	write->error = NULL;
	bool is_periodic = log->config.sync_period_ms > 0;
	write->done = is_periodic && !write->always_syncs;
	log->sync_is_due |= write->always_syncs;
	if (is_periodic)
		log->config.commit(log->config.context, log->last_sequence,
				   slice_of(start, (size_t)(at - start)));
	if (!write->done)
		list_push_back(&group->writes, &write->link);
}

static void
sync_periodically(void *arg)
{
	struct commit_log *log = arg;
	while (!event_wait_until(&log->stopping,
				 deadline_after(log->config.sync_period_ms * MILLISECOND))) {
		log->sync_is_due = true;
		core_hook_arm(&log->hook);
	}
}

static void
log_free(struct commit_log *log)
{
	segments_stop(&log->segments);
	core_hook_disarm(&log->hook);
	core_hook_disarm(&log->late_hook);
	backlog_free(&log->backlog);
	file_close(log->file);
	for (size_t i = 0; i < ARRAY_SIZE(log->groups); i++)
		free(log->groups[i].buffer.bytes);
	free(log);
}

struct error *
commit_log_open(struct arena *arena, const struct commit_log_config *config,
		struct commit_log **opened)
{
	struct commit_log *log = xcalloc(1, sizeof(*log));
	log->config = *config;
	log->hook.run = commit_pending;
	log->late_hook.run = catch_up_when_idle;
	log->backlog = (struct backlog){config->commit, config->context};
	log->segments = (struct segments){
		.directory = xstrdup(config->directory),
		.segment_bytes = config->segment_bytes,
		.count_max = config->total_bytes / config->segment_bytes,
		.on_change = &log->hook,
	};
	for (size_t i = 0; i < ARRAY_SIZE(log->groups); i++) {
		log->groups[i].log = log;
		list_init(&log->groups[i].writes);
	}
	log->filling = log->groups;

	struct error *error = log_replay(&log->segments, arena, config->replay, config->context,
					 &log->durable_sequence);
	if (error != NULL) {
		log_free(log);
		return error;
	}
	log->sent_sequence = log->durable_sequence;
	log->last_sequence = MAX(log->durable_sequence, config->min_sequence);
	segments_start(&log->segments);
	if (config->sync_period_ms > 0)
		wait_group_spawn(&log->timer, FIBER_FOREGROUND, sync_periodically, log);
	*opened = log;
	return NULL;
}

static void
drain(struct commit_log *log)
{
	log->sync_is_due = true;
	core_hook_arm(&log->hook);
	while (log->in_flight > 0 || log->filling->payload_bytes > 0)
		wait_queue_wait(&log->progress);
}

void
commit_log_close(struct commit_log *log)
{
	event_set(&log->stopping);
	wait_group_wait(&log->timer);
	drain(log);
	if (log->file != NULL && !log->is_broken) {
		reserve(log->filling, 0);
		log->filling->first_sequence = log->last_sequence + 1;
		send_group(log);
		drain(log);
	}
	log_free(log);
}

void
commit_log_release(struct commit_log *log, uint64_t sequence)
{
	segments_release(&log->segments, sequence);
}

size_t
commit_log_bytes_needed(const struct commit_log *log)
{
	const struct segments *segments = &log->segments;
	size_t count = segments->finished.count;
	if (count == 1 && segments->finished.items[0].last_sequence <= segments->released_sequence)
		return 0;
	return count * segments->segment_bytes;
}
