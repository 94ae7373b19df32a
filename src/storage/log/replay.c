#include "storage/log/replay.h"

#include <inttypes.h>

#include "storage/log/group.h"

#define READ_AHEAD_BYTES MIB

/* A window onto one segment. */
struct segment_reader {
	struct arena *arena;
	struct segment segment;
	struct file *file;
	uint64_t file_bytes;
	uint8_t *window;
	size_t capacity;
	uint64_t window_offset;
	size_t window_bytes;
};

struct stored_group {
	struct group_header header;
	struct slice records; /* Null if there is no intact group. */
};

static struct error *
reader_open(struct segment_reader *reader, const struct segments *segments, struct arena *arena,
	    struct segment segment)
{
	reader->arena = arena;
	reader->segment = segment;
	TRY(file_open(arena, segment_path(segments, arena, segment), FILE_WRITE | FILE_DIRECT,
		      &reader->file));
	return file_size(reader->file, arena, &reader->file_bytes);
}

static void
reader_close(struct segment_reader *reader)
{
	file_close(reader->file);
	free(reader->window);
}

/* Sets @bytes to NULL if the file ends too soon. */
static struct error *
view(struct segment_reader *reader, uint64_t offset, size_t size, const uint8_t **bytes)
{
	*bytes = NULL;
	if (offset + size > reader->file_bytes)
		return NULL;
	if (offset < reader->window_offset ||
	    offset + size > reader->window_offset + reader->window_bytes) {
		size_t wanted = offset == 0 ? size : MAX(size, READ_AHEAD_BYTES);
		wanted = MIN(wanted,
			     (reader->file_bytes - offset) / DISK_ALIGNMENT * DISK_ALIGNMENT);
		if (wanted > reader->capacity) {
			free(reader->window);
			reader->window = xaligned_alloc(DISK_ALIGNMENT, wanted);
			reader->capacity = wanted;
		}
		TRY(file_read(reader->file, reader->arena, offset, reader->window, wanted));
		reader->window_offset = offset;
		reader->window_bytes = wanted;
	}
	*bytes = reader->window + (offset - reader->window_offset);
	return NULL;
}

static struct error *
read_group(struct segment_reader *reader, uint64_t offset, struct stored_group *group)
{
	const uint8_t *bytes;
	*group = (struct stored_group){0};
	TRY(view(reader, offset, DISK_ALIGNMENT, &bytes));
	if (bytes == NULL || !group_read_header(bytes, &group->header))
		return NULL;
	TRY(view(reader, offset, group_size(group->header.payload_bytes), &bytes));
	if (bytes == NULL || !group_is_intact(bytes, group->header, reader->segment.salt, offset))
		return NULL;
	if (group->header.version != LOG_FORMAT_VERSION)
		return error_new(reader->arena, ERROR_SERVER,
				 "%s has format version %u; this release reads %d",
				 file_path(reader->file), group->header.version,
				 LOG_FORMAT_VERSION);
	group->records = slice_of(bytes + GROUP_HEADER_BYTES, group->header.payload_bytes);
	return NULL;
}

static struct error *
damaged(const struct segment_reader *reader, uint64_t offset)
{
	return error_corrupt(reader->arena,
			     "%s at offset %" PRIu64 ", which held acknowledged writes",
			     file_path(reader->file), offset);
}

/* Groups are written side by side, so an intact one after @end proves nothing by itself. */
static struct error *
check_tail(struct segment_reader *reader, uint64_t end)
{
	for (uint64_t offset = end + DISK_ALIGNMENT; offset < reader->file_bytes;
	     offset += DISK_ALIGNMENT) {
		struct stored_group group;
		TRY(read_group(reader, offset, &group));
		if (slice_is_null(group.records))
			continue;
		if (group.header.durable_offset > end)
			return damaged(reader, end);
		RARE_PATH("log: intact group after a torn one");
	}
	return NULL;
}

/*
 * The last groups, which no later one vouches for, are about to be shown to clients and built on.
 * They may be in a cache alone, and if their sync failed, no later sync would write them.
 */
static struct error *
secure_tail(struct segment_reader *reader)
{
	uint64_t start = 0, end = 0;
	for (struct stored_group group;; end += group_size(group.records.len)) {
		TRY(read_group(reader, end, &group));
		if (slice_is_null(group.records))
			break;
		start = MIN(group.header.durable_offset / DISK_ALIGNMENT * DISK_ALIGNMENT, end);
	}
	const uint8_t *bytes;
	TRY(view(reader, start, end - start, &bytes));
	TRY(file_write(reader->file, reader->arena, start, slice_of(bytes, end - start)));
	return file_sync(reader->file, reader->arena);
}

static uint64_t
count_records(struct slice records)
{
	uint64_t count = 0;
	for (struct reader in = reader_of(records); reader_left(&in) > 0; reader_sized(&in))
		count++;
	return count;
}

struct replay {
	struct segments *segments;
	struct arena *arena;
	replay_fn *take;
	void *context;
	uint64_t last_sequence;
};

#define UNKNOWN_END UINT64_MAX

/* @end is the last sequence that the next segment builds on. Any later one here had failed. */
static struct error *
replay_segment(struct replay *replay, struct segment segment, uint64_t end)
{
	SCOPED(reader_close) struct segment_reader reader = {0};
	TRY(reader_open(&reader, replay->segments, replay->arena, segment));
	if (end == UNKNOWN_END)
		TRY(secure_tail(&reader));
	uint64_t offset = 0;
	for (struct stored_group group;; offset += group_size(group.records.len)) {
		TRY(read_group(&reader, offset, &group));
		if (slice_is_null(group.records))
			break;
		if (offset == 0)
			replay->last_sequence = group.header.prior_sequence;
		if (group.header.prior_sequence != replay->last_sequence ||
		    group.header.first_sequence <= replay->last_sequence)
			return damaged(&reader, offset);
		if (group.header.first_sequence > end)
			break;
		TRY(replay->take(replay->context, replay->arena, group.header.first_sequence,
				 group.records));
		if (group.records.len > 0)
			replay->last_sequence =
				group.header.first_sequence + count_records(group.records) - 1;
	}
	if (end == UNKNOWN_END)
		return check_tail(&reader, offset);
	return replay->last_sequence == end ? NULL : damaged(&reader, offset);
}

/* Sets @prior to the sequence that @segment builds on, or UNKNOWN_END if it holds no group. */
static struct error *
probe_segment(struct replay *replay, struct segment segment, bool check_if_empty, uint64_t *prior)
{
	SCOPED(reader_close) struct segment_reader reader = {0};
	struct stored_group group;
	TRY(reader_open(&reader, replay->segments, replay->arena, segment));
	TRY(read_group(&reader, 0, &group));
	bool is_empty = slice_is_null(group.records);
	*prior = is_empty ? UNKNOWN_END : group.header.prior_sequence;
	return is_empty && check_if_empty ? check_tail(&reader, 0) : NULL;
}

/*
 * If @first, the first segment with a group, builds on earlier records, then the oldest that the
 * roster names was finished. So it cannot be an unused one, however much it looks like that.
 */
static struct error *
check_oldest(const struct segments *segments, struct arena *arena, struct segment first,
	     uint64_t prior)
{
	const struct roster *roster = &segments->roster;
	if (prior == 0 || roster->ids.count == 0 || roster->ids.items[0] >= first.id)
		return NULL;
	return error_new(arena, ERROR_SERVER,
			 "%s/%016" PRIx64
			 "-*.log has lost its contents, which may have been acknowledged "
			 "writes. Put it back, or delete %s to start without them",
			 segments->directory, roster->ids.items[0], roster->path);
}

struct error *
log_replay(struct segments *segments, struct arena *arena, replay_fn *replay_group, void *context,
	   uint64_t *last_sequence)
{
	struct replay replay = {segments, arena, replay_group, context, 0};
	segment_vec found = {0};
	TRY(segments_list(segments, arena, &found));

	/* Spares are taken in order, so one that follows an empty segment needs no search. */
	segment_vec written = {0};
	VEC(uint64_t) priors = {0};
	uint64_t prior = 0;
	vec_for_each(segment, &found) {
		TRY(probe_segment(&replay, *segment, prior != UNKNOWN_END, &prior));
		if (prior == UNKNOWN_END) {
			vec_push(NULL, &segments->stale, *segment);
		} else {
			vec_push(arena, &written, *segment);
			vec_push(arena, &priors, prior);
		}
	}
	if (written.count > 0)
		TRY(check_oldest(segments, arena, written.items[0], priors.items[0]));
	vec_push(arena, &priors, UNKNOWN_END);
	for (size_t i = 0; i < written.count; i++) {
		TRY(replay_segment(&replay, written.items[i], priors.items[i + 1]));
		written.items[i].last_sequence = replay.last_sequence;
		/* One with only failed writes may be empty after a power cut. */
		bool has_records = replay.last_sequence > priors.items[i];
		vec_push(NULL, has_records ? &segments->finished : &segments->stale,
			 written.items[i]);
	}
	*last_sequence = replay.last_sequence;
	return NULL;
}
