/*
 * due.c: the automatic snapshots that a crash has put off. The name of an empty file says up to
 * which entry of the log they are dealt with, so a full disk can record it too. The data of tables
 * that departed later is whole. Without that file, none is known to be.
 */
#include <inttypes.h>

#include "cluster/log/log.h"
#include "replica/snapshots/parts.h"

#define MARK_PREFIX ".due-after-"

/* *@path is NULL if there is none. */
static struct error *
find_mark(struct arena *arena, const char *root, const char **path, uint64_t *position)
{
	*path = NULL;
	disk_listing entries;
	struct error *error = disk_list(arena, root, &entries);
	if (error != NULL)
		return error->os_error == ENOENT ? NULL : error;
	vec_for_each(entry, &entries) {
		if (strncmp(entry->name, MARK_PREFIX, strlen(MARK_PREFIX)) == 0) {
			*path = arena_printf(arena, "%s/%s", root, entry->name);
			*position = strtoull(entry->name + strlen(MARK_PREFIX), NULL, 10);
		}
	}
	return NULL;
}

struct error *
snapshots_mark_done(struct arena *arena, const char *root, uint64_t position)
{
	const char *before,
		*path = arena_printf(arena, "%s/" MARK_PREFIX "%" PRIu64, root, position);
	uint64_t marked;
	TRY(find_mark(arena, root, &before, &marked));
	if (before == NULL) {
		SCOPED(file_release) struct file *file = NULL;
		TRY(disk_make_directory(arena, root));
		TRY(file_open(arena, path, FILE_EXCLUSIVE, &file));
	} else if (marked < position) {
		TRY(disk_rename(arena, before, path));
	} else {
		return NULL;
	}
	return disk_sync_directory(arena, root);
}

struct error *
snapshots_waive_due(struct arena *arena, const char *root)
{
	const char *path;
	uint64_t position;
	TRY(find_mark(arena, root, &path, &position));
	return path == NULL ? NULL : disk_unlink(arena, path) ?: disk_sync_directory(arena, root);
}

bool
snapshot_is_due(const struct table *table, const struct schema *after)
{
	const struct table *successor = schema_table_by_id(after, table->id);
	return (successor == NULL || successor->generation != table->generation) &&
	       table->view == NULL && table->options.allow_auto_snapshot &&
	       !keyspace_is_system(table->keyspace);
}

struct recollection {
	uint64_t done;
	const struct schema *before; /* NULL at first. */
	schema_history *history;
};

static void
note_state(void *context, const struct cluster_state *state)
{
	struct recollection *recollection = context;
	SCOPED(schema_release) const struct schema *before = recollection->before;
	const struct schema *after = recollection->before = schema_ref(state->schema);
	if (before == NULL || after->position <= recollection->done)
		return;
	for (size_t i = 0; i < before->table_count; i++) {
		if (snapshot_is_due(before->tables[i], after)) {
			vec_push(NULL, recollection->history, schema_ref(before));
			vec_push(NULL, recollection->history, schema_ref(after));
			return;
		}
	}
}

struct error *
snapshots_recall_due(struct arena *arena, const char *root, const char *metadata,
		     schema_history *history)
{
	const char *mark;
	struct recollection recollection = {.history = history};
	TRY(find_mark(arena, root, &mark, &recollection.done));
	if (mark == NULL)
		return NULL;
	struct error *error = metadata_log_retrace(arena, metadata, note_state, &recollection);
	schema_unref(recollection.before);
	return error;
}

void
schema_history_free(schema_history *history)
{
	vec_for_each(schema, history)
		schema_unref(*schema);
	vec_free(history);
	*history = (schema_history){0};
}
