#include "storage/files/drop.h"

#include "base/log.h"
#include "storage/files/commit.h"

static struct error *
unless_missing(struct error *error)
{
	return error != NULL && error->os_error == ENOENT ? NULL : error;
}

/* The highest sequence must outlive its table, or the log would use it again. */
static struct error *
retire_manifest(struct table_files *files, struct arena *arena, const char *path)
{
	struct shard_files *shard = files->shard;
	if (files->sequence <= shard->retired_sequence)
		return unless_missing(disk_unlink(arena, path));
	TRY(disk_rename(arena, path,
			arena_printf(arena, "%s/" RETIRED_NAME, shard->config.directory)));
	shard->retired_sequence = files->sequence;
	return NULL;
}

static struct error *
delete_from_disk(struct table_files *files, struct arena *arena)
{
	const char *directory = files->shard->config.directory;
	const char *dropped = table_files_path(files, arena, DROPPED_SUFFIX);
	TRY(unless_missing(
		disk_rename(arena, table_files_path(files, arena, MANIFEST_SUFFIX), dropped)));
	TRY(disk_sync_directory(arena, directory));
	runs_for_each_sstable(sstable, &files->runs)
		vec_push(NULL, &files->leftovers, sstable->id.number);
	if (!table_files_unlink_leftovers(files))
		return error_new(arena, ERROR_SERVER, "some could not be unlinked");
	TRY(disk_sync_directory(arena, directory));
	return retire_manifest(files, arena, dropped);
}

static void
delete_dropped_tables(void *arg)
{
	struct shard_files *shard = arg;
	struct table_files *files;
	while ((files = list_first(&shard->dropped, struct table_files, link)) != NULL) {
		wait_group_wait(&files->work);
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = NULL;
		if (files->has_manifest || files->manifest_in_doubt)
			error = delete_from_disk(files, &arena);
		if (error != NULL)
			log_warn("the files %s* stay until the next start: %s",
				 table_files_path(files, &arena, ""), error->message);
		table_files_free(files);
	}
	shard->deleting = false;
}

void
shard_files_resume_deleting(struct shard_files *shard)
{
	if (!shard->started || shard->deleting || list_is_empty(&shard->dropped))
		return;
	shard->deleting = true;
	wait_group_spawn(&shard->fibers, FIBER_BACKGROUND, delete_dropped_tables, shard);
}

void
table_files_delete(struct table_files *files)
{
	files->dropped = true;
	list_push_back(&files->shard->dropped, &files->link);
	shard_files_resume_deleting(files->shard);
}
