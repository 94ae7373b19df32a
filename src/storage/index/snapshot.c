#include "storage/index/snapshot.h"

#include "storage/index/in_memory.h"
#include "storage/index/search.h"
#include "storage/sstable/run_stream.h"

static void
add_memtable(struct index_snapshot *snapshot, struct memtable *memtable)
{
	if (memtable == NULL)
		return;
	snapshot->memtables[snapshot->memtable_count] = memtable;
	snapshot->memtable_streams[snapshot->memtable_count++] =
		memtable_stream(memtable, snapshot->arena, (struct stream_scope){0});
}

struct index_snapshot
index_snapshot_take(struct table_store *store, struct arena *arena)
{
	struct index_snapshot snapshot = {arena, table_store_ref(store), table_ref(store->table),
					  &store->files->shard->indexing};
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
		table_files_add_index_status(snapshot->store->files, index->id, &status);
	struct error *error =
		error_new(snapshot->arena, ERROR_SERVER,
			  "Index %s.%s is still being built (%u%% done); system_views.indexes "
			  "shows its progress",
			  snapshot->table->keyspace, index->name, index_status_percent(&status));
	error->os_error = EINPROGRESS;
	return error;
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
	vec_for_each(run, &snapshot->runs) {
		for (size_t i = 0; i < (*run)->count; i++) {
			struct attachment *part =
				attachment_find((*run)->files[i].sstable, index->id);
			if (unlikely(part == NULL))
				return not_built(snapshot, index);
			part->references++;
			vec_push(arena, &snapshot->attachments, part);
			vec_push(arena, &view->in_files, part->segment);
		}
	}
	for (size_t i = 0; i < snapshot->memtable_count; i++)
		vec_push(arena, &view->in_memory,
			 memtable_index_segment(snapshot->memtables[i], snapshot->table, index));
	vec_push(arena, &snapshot->views, view);
	*found = view;
	return NULL;
}

static struct partition_sources
room_for_sources(const struct index_snapshot *snapshot, struct arena *arena)
{
	size_t most = snapshot->runs.count + snapshot->memtable_count;
	return (struct partition_sources){
		(struct row_stream **)arena_alloc(arena, most * sizeof(void *))};
}

static struct partition_sources
locate(struct index_snapshot *snapshot, struct arena *arena, struct slice partition, bool reversed)
{
	struct partition_sources sources = room_for_sources(snapshot, arena);
	struct lookup lookup = lookup_of(partition);
	vec_for_each(run, &snapshot->runs) {
		sources.streams[sources.count] =
			run_stream_of_partition(*run, arena, &lookup, reversed);
		sources.count += sources.streams[sources.count] != NULL;
	}
	return sources;
}

struct partition_sources
index_snapshot_locate(struct index_snapshot *snapshot, struct arena *arena, struct slice partition)
{
	return locate(snapshot, arena, partition, false);
}

void
partition_sources_close(struct partition_sources *sources)
{
	while (sources->count > 0)
		stream_close(&sources->streams[--sources->count]);
}

/* The merge is not closed: the memtables' streams are the snapshot, and serve every read. */
struct error *
index_snapshot_read(struct index_snapshot *snapshot, struct arena *arena,
		    struct partition_sources *sources, const struct read_command *command,
		    struct read_result *result)
{
	size_t count = sources->count;
	for (size_t i = 0; i < snapshot->memtable_count; i++) {
		if (!slice_is_null(command->partition) &&
		    tree_find(&snapshot->memtables[i]->partitions, command->partition) == NULL)
			continue;
		snapshot->memtable_streams[i]->reversed = command->reversed;
		sources->streams[count++] = snapshot->memtable_streams[i];
	}
	return read_execute(arena, stream_merge(arena, sources->streams, count, command->reversed),
			    snapshot->table, command, NULL, result);
}

struct error *
index_snapshot_scan(struct index_snapshot *snapshot, struct arena *arena,
		    const struct read_command *command, struct read_result *result)
{
	bool is_range = slice_is_null(command->partition);
	SCOPED(partition_sources_close)
	struct partition_sources sources =
		is_range ? room_for_sources(snapshot, arena)
			 : locate(snapshot, arena, command->partition, command->reversed);
	for (size_t i = 0; is_range && i < snapshot->runs.count; i++)
		sources.streams[sources.count++] =
			run_stream_for_scan(snapshot->runs.items[i], arena, command->reversed);
	return index_snapshot_read(snapshot, arena, &sources, command, result);
}
