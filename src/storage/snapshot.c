#include "storage/snapshot.h"

#include <inttypes.h>

#include "storage/files/state.h"
#include "storage/store_state.h"

struct table_store *
store_hold(struct store *store, struct uuid id, uint64_t generation)
{
	commit_log_catch_up(store->log);
	struct table_store *table = store_find_generation(store, id, generation);
	if (table != NULL)
		table->holds++;
	return table;
}

void
store_let_go(struct store *store, struct table_store *held)
{
	if (--held->holds == 0 && held->has_departed)
		store_forget_table(store, held);
	flusher_release(store);
}

const char *
linked_file_path(struct arena *arena, const char *directory, uint64_t salt)
{
	return arena_printf(arena, "%s/%016" PRIx64 SSTABLE_SUFFIX, directory, salt);
}

static struct error *
link_run(const struct table_files *files, struct arena *arena, const struct run *run,
	 const char *directory, manifest_runs *runs)
{
	struct sstable_id *ids = arena_array(arena, struct sstable_id, run->count);
	for (size_t i = 0; i < run->count; i++) {
		ids[i] = run->files[i].sstable->id;
		struct error *error =
			disk_link(arena, table_files_sstable_path(files, arena, ids[i].number),
				  linked_file_path(arena, directory, ids[i].salt));
		/* The name is its salt, so that is the same file, from an earlier attempt. */
		if (error != NULL && error->os_error != EEXIST)
			return error;
	}
	vec_push(arena, runs,
		 (struct manifest_run){arena_copy(arena, run->floor), ids, run->count});
	return NULL;
}

struct error *
store_link_files(struct store *store, struct arena *arena, struct table_store *held, bool flushes,
		 const char *directory, manifest_runs *runs)
{
	if (flushes)
		TRY(table_store_flush(held, arena, &store->applied_sequence));
	/* Only under this lock is a listed file unlinked. Runs are split and joined without it. */
	struct table_files *files = held->files;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&files->manifest_lock);
	run_vec present = {0};
	vec_for_each(run, &files->runs)
		vec_push(arena, &present, run_ref(*run));
	struct error *error = NULL;
	vec_for_each(run, &present) {
		error = error ?: link_run(files, arena, *run, directory, runs);
		run_unref(*run);
	}
	return error;
}

void
store_list_salts(struct store *store, struct arena *arena, struct uuid id, file_salts *salts)
{
	const struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return;
	runs_for_each_sstable(sstable, &table->files->runs)
		vec_push(arena, salts, sstable->id.salt);
}
