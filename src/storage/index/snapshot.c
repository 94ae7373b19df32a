#include "storage/index/snapshot.h"

#include "storage/index/in_memory.h"
#include "storage/index/status.h"

static void
add_memtable(struct index_snapshot *snapshot, struct memtable *memtable)
{
	if (memtable == NULL || memtable->stamp == 0)
		return;
	snapshot->memtables[snapshot->memtable_count] = memtable;
	snapshot->memtable_streams[snapshot->memtable_count++] =
		memtable_stream(memtable, snapshot->arena, (struct stream_scope){0});
}

struct index_snapshot
index_snapshot_take(struct table_store *store, struct arena *arena, struct key_range keys)
{
	struct index_snapshot snapshot = {arena, table_store_ref(store), table_ref(store->table),
					  &store->files->shard->indexing, keys};
	add_memtable(&snapshot, store->active);
	add_memtable(&snapshot, store->frozen);
	vec_for_each(run, &store->files->runs)
		vec_push(arena, &snapshot.runs, run_ref(*run));
	return snapshot;
}

static void
grant_flush(struct index_snapshot *snapshot, struct index_segment *segment)
{
	struct table_files *files = snapshot->store->files;
	segment->wants_flush = false;
	if (files == NULL || snapshot->memtables[0] != snapshot->store->active)
		return;
	RARE_PATH("index: searches ask for a flush");
	files->wants_flush = true;
	event_set(&files->shard->review_wanted);
}

void
index_snapshot_close(struct index_snapshot *snapshot)
{
	vec_for_each(view, &snapshot->views)
		if (unlikely((*view)->in_memory.count > 0 &&
			     (*view)->in_memory.items[0]->wants_flush))
			grant_flush(snapshot, (*view)->in_memory.items[0]);
	bool found_damage = false;
	vec_for_each(attachment, &snapshot->attachments) {
		found_damage |= (*attachment)->file.is_damaged;
		attachment_unref(*attachment);
	}
	if (unlikely(found_damage) && snapshot->store->files != NULL)
		indexing_consider(snapshot->store->files);
	vec_for_each(run, &snapshot->runs)
		run_unref(*run);
	for (size_t i = 0; i < snapshot->memtable_count; i++)
		stream_close(&snapshot->memtable_streams[i]);
	table_unref(snapshot->table);
	table_store_unref(&snapshot->store);
}

static struct error *
not_built(struct index_snapshot *snapshot, const struct table_index *index)
{
	RARE_PATH("index: asked before it is built");
	struct index_status status = {0};
	if (snapshot->store->files != NULL)
		table_store_add_index_status(snapshot->store, index->id, &status);
	struct error *error =
		error_new(snapshot->arena, ERROR_SERVER,
			  "Index %s.%s is still being built (%u%% done); system_views.indexes "
			  "shows its progress",
			  snapshot->table->keyspace, index->name, index_status_percent(&status));
	error->os_error = EINPROGRESS;
	return error;
}

static bool
add_files(struct index_snapshot *snapshot, const struct run *run, struct index_view *view)
{
	struct key_range keys = snapshot->keys;
	for (size_t i = run_find(run, key_prefix(keys.start), keys.start); i < run->count; i++) {
		const struct sstable *sstable = run->files[i].sstable;
		if (!slice_is_null(keys.end) &&
		    slice_compare(sstable->facts.first_partition, keys.end) >= 0)
			break;
		struct attachment *part = attachment_find(sstable, view->index->id);
		if (unlikely(part == NULL))
			return false;
		vec_push(snapshot->arena, &snapshot->attachments, attachment_ref(part));
		vec_push(snapshot->arena, &view->in_files, part->segment);
	}
	return true;
}

struct error *
index_snapshot_view(struct index_snapshot *snapshot, const struct table_index *wanted,
		    const struct index_view **found)
{
	vec_for_each(known, &snapshot->views) {
		*found = *known;
		if ((*known)->index->id == wanted->id)
			return NULL;
	}
	struct arena *arena = snapshot->arena;
	const struct table_index *index = table_index_by_id(snapshot->table, wanted->id);
	if (index == NULL)
		return search_outdated(arena);
	struct index_view *view = arena_new(arena, struct index_view);
	*view = (struct index_view){snapshot->table, index, .counts = snapshot->counts};
	vec_for_each(run, &snapshot->runs)
		if (!add_files(snapshot, *run, view))
			return not_built(snapshot, index);
	for (size_t i = 0; i < snapshot->memtable_count; i++) {
		struct index_segment *part =
			memtable_index_segment(snapshot->memtables[i], index->id);
		if (unlikely(part == NULL))
			return not_built(snapshot, index);
		vec_push(arena, &view->in_memory, part);
	}
	vec_push(arena, &snapshot->views, view);
	*found = view;
	return NULL;
}
