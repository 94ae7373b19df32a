#include "storage/log/roster.h"

#include <inttypes.h>
#include <libgen.h>

#include "base/buffer.h"

bool
roster_ids_contain(const struct roster_ids *ids, uint64_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return true;
	return false;
}

void
roster_ids_add(struct roster_ids *ids, uint64_t id)
{
	if (roster_ids_contain(ids, id))
		return;
	ASSERT(ids->count < ROSTER_IDS_MAX);
	ids->items[ids->count++] = id;
}

void
roster_free(struct roster *roster)
{
	free(roster->path);
	*roster = (struct roster){roster->log_directory};
}

static const char *
parent_directory(const struct roster *roster, struct arena *arena)
{
	return dirname(arena_strdup(arena, roster->log_directory));
}

static const char *
path_for(const struct roster *roster, struct arena *arena, const struct roster_ids *ids)
{
	struct buffer path = buffer_in(arena);
	buffer_printf(&path, "%s-needs", roster->log_directory);
	for (size_t i = 0; i < ids->count; i++)
		buffer_printf(&path, "-%" PRIx64, ids->items[i]);
	return buffer_string(&path);
}

/* The file's path, or NULL if @name is not a roster's. */
static const char *
parse_name(const struct roster *roster, struct arena *arena, const char *name,
	   struct roster_ids *ids)
{
	char *at = strstr(name, "-needs");
	if (at == NULL)
		return NULL;
	for (at += strlen("-needs"); *at == '-' && ids->count < ROSTER_IDS_MAX;)
		ids->items[ids->count++] = strtoull(at + 1, &at, 16);
	const char *path = path_for(roster, arena, ids);
	return strcmp(basename(arena_strdup(arena, path)), name) == 0 ? path : NULL;
}

static void
adopt(struct roster *roster, const char *path, struct roster_ids ids)
{
	free(roster->path);
	roster->path = xstrdup(path);
	roster->ids = ids;
}

struct error *
roster_read(struct roster *roster, struct arena *arena)
{
	roster_free(roster);
	disk_listing listing = {0};
	TRY(disk_list(arena, parent_directory(roster, arena), &listing));
	vec_for_each(entry, &listing) {
		struct roster_ids ids = {0};
		const char *path = parse_name(roster, arena, entry->name, &ids);
		/* A power cut may leave two, and nothing rests on either yet. */
		if (path != NULL && roster->path != NULL)
			TRY(disk_unlink(arena, path));
		else if (path != NULL)
			adopt(roster, path, ids);
	}
	return NULL;
}

struct error *
roster_write(struct roster *roster, struct arena *arena, struct roster_ids ids)
{
	if (!roster->is_durable)
		TRY(roster_read(roster, arena));
	roster->is_durable = false;
	const char *path = path_for(roster, arena, &ids);
	if (roster->path == NULL) {
		SCOPED(file_release) struct file *file = NULL;
		TRY(file_open(arena, path, FILE_CREATE, &file));
	} else if (strcmp(path, roster->path) != 0) {
		TRY(disk_rename(arena, roster->path, path));
	}
	adopt(roster, path, ids);
	TRY(disk_sync_directory(arena, parent_directory(roster, arena)));
	roster->is_durable = true;
	return NULL;
}
