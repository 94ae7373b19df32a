#include "storage/files/commit.h"

#include "base/log.h"
#include "storage/files/manifest.h"
#include "storage/files/reserve.h"

static bool
unlink_sstable(struct table_files *files, uint64_t number)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = disk_unlink(&arena, table_files_sstable_path(files, &arena, number));
	if (error == NULL || error->os_error == ENOENT)
		return true;
	log_warn("%s", error->message);
	return false;
}

void
table_files_discard_sstable(struct table_files *files, uint64_t number)
{
	if (!unlink_sstable(files, number))
		vec_push(NULL, &files->leftovers, number);
}

void
table_files_discard(struct table_files *files, const struct run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		if (run->files[i].sstable->listings == 0)
			table_files_discard_sstable(files, run->files[i].sstable->id.number);
	}
}

bool
table_files_unlink_leftovers(struct table_files *files)
{
	for (size_t at = 0; at < files->leftovers.count;) {
		if (unlink_sstable(files, files->leftovers.items[at]))
			vec_remove(&files->leftovers, at);
		else
			at++;
	}
	return files->leftovers.count == 0;
}

static void
leave_unlisted_files(struct table_files *files, const struct run *run)
{
	for (size_t i = 0; i < run->count; i++) {
		if (run->files[i].sstable->listings == 0)
			vec_push(NULL, &files->leftovers, run->files[i].sstable->id.number);
	}
}

static bool
is_removed(const struct run_change *change, const struct run *run)
{
	vec_for_each(removed, &change->removed) {
		if (*removed == run)
			return true;
	}
	return false;
}

static void
list_run(struct arena *arena, struct manifest *manifest, const struct run *run)
{
	struct sstable_id *ids = arena_array(arena, struct sstable_id, run->count);
	for (size_t i = 0; i < run->count; i++)
		ids[i] = run->files[i].sstable->id;
	manifest->runs[manifest->run_count++] =
		(struct manifest_run){run->floor, ids, run->count, run->label};
}

static struct manifest
manifest_after(const struct table_files *files, struct arena *arena,
	       const struct run_change *change)
{
	struct manifest manifest = {
		.table = files->key.id,
		.generation = files->key.generation,
		.sequence = MAX(files->sequence, change->sequence),
		.runs = arena_array(arena, struct manifest_run,
				    files->runs.count + change->added.count),
	};
	vec_for_each(run, &files->runs) {
		if (!is_removed(change, *run))
			list_run(arena, &manifest, *run);
	}
	vec_for_each(run, &change->added)
		list_run(arena, &manifest, *run);
	return manifest;
}

static void
install(struct table_files *files, const struct run_change *change)
{
	vec_for_each(run, &change->added)
		table_files_add_run(files, *run);
	size_t kept = 0;
	for (size_t at = 0; at < files->runs.count; at++) {
		struct run *run = files->runs.items[at];
		if (!is_removed(change, run)) {
			files->runs.items[kept++] = run;
			continue;
		}
		for (size_t i = 0; i < run->count; i++)
			run->files[i].sstable->listings--;
		leave_unlisted_files(files, run);
		run_unref(run);
	}
	files->runs.count = kept;
	files->sequence = MAX(files->sequence, change->sequence);
	files->shard->max_sequence = MAX(files->shard->max_sequence, files->sequence);
	indexing_consider(files);
}

static struct error *
write_manifest(struct table_files *files, struct arena *arena, const struct run_change *change,
	       bool *in_doubt)
{
	struct manifest manifest = manifest_after(files, arena, change);
	const char *directory = files->shard->config.directory;
	const char *path = table_files_path(files, arena, MANIFEST_SUFFIX);
	struct error *error = manifest_write(arena, directory, path, &manifest, in_doubt);
	bool frees_space = runs_bytes(&change->added) < runs_bytes(&change->removed);
	if (error != NULL && error_is_lack_of_room(error) && !*in_doubt && frees_space &&
	    reserve_spend(files->shard))
		return manifest_write(arena, directory, path, &manifest, in_doubt);
	return error;
}

/*
 * A failed sync is not repeated: what it was for counts as not done, and the next change writes
 * and renames a whole new manifest. Until then either may be on the disk, so all their files stay.
 */
struct error *
table_files_commit(struct table_files *files, struct arena *arena, const struct run_change *change)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&files->manifest_lock);
	bool in_doubt;
	struct error *error = write_manifest(files, arena, change, &in_doubt);
	if (error == NULL) {
		files->has_manifest = true;
		files->manifest_in_doubt = false;
		install(files, change);
		/* Streams go on reading a file that has been unlinked. */
		table_files_unlink_leftovers(files);
		reserve_keep_for(files);
		return NULL;
	}
	files->manifest_in_doubt |= in_doubt;
	vec_for_each(run, &change->added) {
		if (in_doubt)
			leave_unlisted_files(files, *run);
		else
			table_files_discard(files, *run);
	}
	return error;
}
