/* janitor.c: removing snapshots: when they expire, when the disk runs short, and on request. */
#include "replica/snapshots/parts.h"

#define SPACE_INTERVAL SECOND
#define CLOCK_INTERVAL (60 * SECOND) /* The wall clock may jump. */

enum {
	RETRY_SECONDS = 10,
	/* A sweep reads them all, so with many it is done less often. */
	SNAPSHOTS_PER_SECOND_OF_REST = 100,
	/* One that is older may have been left by a backup that was killed. */
	BACKUP_GRACE_SECONDS = 6 * 3600,
};

void
janitor_note(struct snapshots *snapshots, const struct snapshot *snapshot)
{
	snapshots->next_expiry = MIN(snapshots->next_expiry, snapshot->expires_at);
	snapshots->has_expendable |= snapshot->kind != SNAPSHOT_MANUAL;
	event_set(&snapshots->janitor_wanted);
}

struct error *
disk_is_short(const struct snapshots *snapshots, struct arena *arena, const char *path,
	      bool *is_short)
{
	uint64_t bytes;
	TRY(disk_free_space(arena, path, &bytes));
	*is_short = bytes < snapshots->config.free_bytes_min;
	return NULL;
}

static int
compare_oldest_first(const void *left, const void *right)
{
	const struct snapshot *a = left, *b = right;
	return COMPARE(a->created_at, b->created_at)
		       ?: COMPARE(a->schema_position, b->schema_position);
}

static struct error *
sweep(struct replica *replica, struct arena *arena)
{
	struct snapshots *snapshots = &replica->snapshots;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&snapshots->lock);
	snapshot_vec all = {0};
	TRY(catalog_list(arena, snapshots->config.directory, NULL, &all));
	if (all.count > 1)
		qsort(all.items, all.count, sizeof(*all.items), compare_oldest_first);
	snapshots->next_expiry = INT64_MAX;
	snapshots->has_expendable = false;
	int64_t now = wall_seconds();
	bool is_short = true;
	vec_for_each(snapshot, &all) {
		bool is_due = snapshot->is_unfinished || snapshot->expires_at <= now;
		bool is_expendable = snapshot->kind == SNAPSHOT_AUTOMATIC ||
				     (snapshot->kind == SNAPSHOT_FOR_BACKUP &&
				      snapshot->created_at + BACKUP_GRACE_SECONDS <= now);
		if (!is_due && is_expendable && is_short)
			TRY(disk_is_short(snapshots, arena, replica->directory, &is_short));
		if (!is_due && !(is_expendable && is_short)) {
			janitor_note(snapshots, snapshot);
			continue;
		}
		TRY(catalog_remove(arena, snapshots->config.directory, snapshot));
		if (!is_due)
			log_warn("removed the snapshot %s of %s.%s early, as the disk is nearly "
				 "full",
				 snapshot->tag, snapshot->keyspace, snapshot->name);
	}
	snapshots->next_expiry = MAX(snapshots->next_expiry,
				     now + (int64_t)all.count / SNAPSHOTS_PER_SECOND_OF_REST);
	return NULL;
}

static struct error *
tidy_if_due(struct replica *replica, struct arena *arena)
{
	struct snapshots *snapshots = &replica->snapshots;
	bool is_due = snapshots->next_expiry <= wall_seconds();
	if (!is_due && snapshots->has_expendable)
		TRY(disk_is_short(snapshots, arena, replica->directory, &is_due));
	return is_due ? sweep(replica, arena) : NULL;
}

void
run_janitor(void *arg)
{
	struct replica *replica = arg;
	struct snapshots *snapshots = &replica->snapshots;
	while (!snapshots->is_stopping) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = tidy_if_due(replica, &arena);
		if (error != NULL) {
			log_warn("cannot remove old snapshots for now: %s", error->message);
			snapshots->next_expiry = wall_seconds() + RETRY_SECONDS;
		}
		event_reset(&snapshots->janitor_wanted);
		bool is_soon = snapshots->has_expendable ||
			       snapshots->next_expiry <=
				       wall_seconds() + (int64_t)(CLOCK_INTERVAL / SECOND);
		if (!snapshots->is_stopping)
			event_wait_until(&snapshots->janitor_wanted,
					 deadline_after(is_soon ? SPACE_INTERVAL : CLOCK_INTERVAL));
	}
}

static bool
is_among(const char *name, const char *names)
{
	for (size_t length; *names != '\0'; names += length + (names[length] == ',')) {
		length = strcspn(names, ",");
		if (slice_equal(slice_of(names, length), slice_of_string(name)))
			return true;
	}
	return false;
}

struct error *
snapshots_clear(struct replica *replica, struct arena *arena, const struct snapshot_filter *filter,
		uint64_t *count)
{
	struct snapshots *snapshots = &replica->snapshots;
	const char *tag = filter->tag[0] != '\0' ? filter->tag : NULL;
	if (tag != NULL)
		TRY(snapshot_check_tag(arena, tag));
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&snapshots->lock);
	snapshot_vec all = {0};
	TRY(catalog_list(arena, snapshots->config.directory, tag, &all));
	vec_for_each(snapshot, &all) {
		/* A backup may be under way, so its own go only by name. */
		if ((tag == NULL && snapshot->kind == SNAPSHOT_FOR_BACKUP) ||
		    snapshot->created_at >= filter->created_before ||
		    (filter->keyspaces[0] != '\0' &&
		     !is_among(snapshot->keyspace, filter->keyspaces)))
			continue;
		TRY(catalog_remove(arena, snapshots->config.directory, snapshot));
		++*count;
	}
	return NULL;
}
