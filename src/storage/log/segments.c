#include "storage/log/segments.h"

#include <inttypes.h>

#define ZERO_FILL_BYTES (256 * KIB)
#define RETRY_DELAY (100 * MILLISECOND)

const char *
segment_path(const struct segments *segments, struct arena *arena, struct segment segment)
{
	return arena_printf(arena, "%s/%016" PRIx64 "-%016" PRIx64 ".log", segments->directory,
			    segment.id, segment.salt);
}

static struct error *
check_roster(struct segments *segments, struct arena *arena, const segment_vec *found)
{
	struct roster *roster = &segments->roster;
	roster->log_directory = segments->directory;
	TRY(roster_read(roster, arena));
	for (size_t i = 0; i < roster->ids.count; i++) {
		bool is_there = false;
		vec_for_each(segment, found)
			is_there |= segment->id == roster->ids.items[i];
		if (!is_there)
			return error_new(arena, ERROR_SERVER,
					 "%s/%016" PRIx64
					 "-*.log is missing, and may hold acknowledged "
					 "writes. Put it back, or delete %s to start without them",
					 segments->directory, roster->ids.items[i], roster->path);
	}
	return NULL;
}

/* The two ends of the finished segments, the taken one and, @with_next, the one to follow it. */
static struct error *
update_roster(struct segments *segments, struct arena *arena, bool with_next)
{
	struct roster_ids ids = {0};
	const segment_vec *finished = &segments->finished;
	if (finished->count > 0) {
		roster_ids_add(&ids, finished->items[0].id);
		roster_ids_add(&ids, finished->items[finished->count - 1].id);
	}
	if (segments->has_taken)
		roster_ids_add(&ids, segments->taken_id);
	if (with_next)
		roster_ids_add(&ids, segments->spares.items[0].id);
	return roster_write(&segments->roster, arena, ids);
}

struct error *
segments_list(struct segments *segments, struct arena *arena, segment_vec *found)
{
	disk_listing listing = {0};
	TRY(disk_make_directory(arena, segments->directory));
	/* A killed process may have left renames that a power cut would still undo. */
	TRY(disk_list(arena, segments->directory, &listing));
	if (listing.count > 0)
		TRY(disk_sync_directory(arena, segments->directory));
	vec_for_each(entry, &listing) {
		char *end;
		struct segment segment = {.id = strtoull(entry->name, &end, 16)};
		segment.salt = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
		if (strcmp(strrchr(segment_path(segments, arena, segment), '/') + 1, entry->name) !=
		    0)
			continue;
		vec_push(arena, found, segment);
		segments->next_id = segment.id + 1;
	}
	return check_roster(segments, arena, found);
}

static struct segment
new_identity(struct segments *segments)
{
	return (struct segment){segments->next_id++, random_u64()};
}

/* Gives up as soon as a writer waits: a file that is not filled is slower, but as safe. */
static struct error *
fill_with_zeros(struct segments *segments, struct arena *arena, struct file *file)
{
	size_t step = MIN(ZERO_FILL_BYTES, segments->segment_bytes);
	uint8_t *zeros = memset(xaligned_alloc(DISK_ALIGNMENT, step), 0, step);
	struct error *error = NULL;
	uint64_t offset = 0;
	for (; offset < segments->segment_bytes && !error && !segments->is_awaited &&
	       !segments->stopping;
	     offset += step)
		error = file_write(file, arena, offset, slice_of(zeros, step));
	free(zeros);
	return error || offset == 0 ? error : file_sync(file, arena);
}

static struct error *
create_spare(struct segments *segments, struct arena *arena)
{
	struct segment segment = new_identity(segments);
	SCOPED(file_release) struct file *file = NULL;
	struct error *error = file_open(arena, segment_path(segments, arena, segment),
					FILE_EXCLUSIVE | FILE_DIRECT, &file);
	if (error == NULL)
		error = fill_with_zeros(segments, arena, file);
	if (error == NULL)
		error = disk_sync_directory(arena, segments->directory);
	vec_push(NULL, error ? &segments->stale : &segments->spares, segment);
	return error;
}

/* Make the first stale file a spare, or remove it. A missing one went in an earlier attempt. */
static struct error *
recycle(struct segments *segments, struct arena *arena)
{
	if (!segments->roster.is_durable ||
	    roster_ids_contain(&segments->roster.ids, segments->stale.items[0].id))
		TRY(update_roster(segments, arena, segments->next_file != NULL));
	const char *path = segment_path(segments, arena, segments->stale.items[0]);
	struct segment renamed = new_identity(segments);
	bool keep = segments->finished.count + segments->spares.count < segments->count_max;
	struct error *error =
		keep ? disk_rename(arena, path, segment_path(segments, arena, renamed))
		     : disk_unlink(arena, path);
	if (error != NULL && error->os_error != ENOENT)
		return error;
	keep = keep && error == NULL;
	if (keep)
		segments->stale.items[0] = renamed;
	/* One at a time, or a power cut could leave a gap among the older segments. */
	TRY(disk_sync_directory(arena, segments->directory));
	vec_remove(&segments->stale, 0);
	if (keep)
		vec_push(NULL, &segments->spares, renamed);
	return NULL;
}

static struct error *
open_next(struct segments *segments, struct arena *arena)
{
	TRY(update_roster(segments, arena, true));
	struct file *file;
	TRY(file_open(arena, segment_path(segments, arena, segments->spares.items[0]),
		      FILE_WRITE | FILE_DIRECT, &file));
	segments->next_file = file;
	core_hook_arm(segments->on_change);
	return NULL;
}

/* The last finished segment stays, as it tells recovery how far the sequence has come. */
static void
retire_released(struct segments *segments)
{
	while (segments->finished.count > 1 &&
	       segments->finished.items[0].last_sequence <= segments->released_sequence) {
		vec_push(NULL, &segments->stale, segments->finished.items[0]);
		vec_remove(&segments->finished, 0);
	}
}

static struct error *
do_chores(struct segments *segments, struct arena *arena)
{
	/* Of two unsynced renames of a file a power cut may keep the later, and so two names. */
	if (segments->failed && !segments->stopping)
		TRY(disk_sync_directory(arena, segments->directory));
	for (; !segments->stopping; arena_reset(arena)) {
		if (segments->next_file == NULL && segments->spares.count > 0)
			TRY(open_next(segments, arena));
		else if (segments->stale.count > 0)
			TRY(recycle(segments, arena));
		else if (segments->next_file == NULL && segments->wants_spare)
			TRY(create_spare(segments, arena));
		else
			break;
	}
	return NULL;
}

static void
keep_segments(void *arg)
{
	struct segments *segments = arg;
	while (!segments->stopping) {
		event_reset(&segments->work);
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = do_chores(segments, &arena);
		if (error != NULL && !segments->failed)
			log_error("cannot prepare a commit log segment: %s", error->message);
		segments->failed = error != NULL;
		arena_free(&segments->failure_arena);
		segments->failure = error_copy(&segments->failure_arena, error);
		if (error != NULL)
			core_hook_arm(segments->on_change);
		event_wait_until(&segments->work,
				 error ? deadline_after(RETRY_DELAY) : NO_DEADLINE);
	}
}

void
segments_start(struct segments *segments)
{
	wait_group_spawn(&segments->keeper, FIBER_FOREGROUND, keep_segments, segments);
}

void
segments_stop(struct segments *segments)
{
	segments->stopping = true;
	event_set(&segments->work);
	wait_group_wait(&segments->keeper);
	file_close(segments->next_file);
	vec_free(&segments->finished);
	vec_free(&segments->stale);
	vec_free(&segments->spares);
	arena_free(&segments->failure_arena);
	roster_free(&segments->roster);
	free(segments->directory);
}

void
segments_want_spare(struct segments *segments)
{
	if (!segments->wants_spare)
		event_set(&segments->work);
	segments->wants_spare = true;
}

struct error *
segments_take(struct segments *segments, struct segment *segment, struct file **file)
{
	*file = segments->next_file;
	segments->is_awaited = segments->wants_spare = *file == NULL;
	if (*file != NULL) {
		*segment = segments->spares.items[0];
		vec_remove(&segments->spares, 0);
		segments->next_file = NULL;
		segments->has_taken = true;
		segments->taken_id = segment->id;
	} else if (segments->failure != NULL) {
		/* Reported once, so that the next write gets a new attempt. */
		struct error *failure = segments->failure;
		segments->failure = NULL;
		return failure;
	}
	event_set(&segments->work);
	return NULL;
}

void
segments_finish(struct segments *segments, struct segment segment)
{
	segments->has_taken = false;
	vec_push(NULL, segment.last_sequence ? &segments->finished : &segments->stale, segment);
	segments_release(segments, segments->released_sequence);
}

void
segments_release(struct segments *segments, uint64_t sequence)
{
	segments->released_sequence = MAX(segments->released_sequence, sequence);
	retire_released(segments);
	if (segments->stale.count > 0)
		event_set(&segments->work);
}
