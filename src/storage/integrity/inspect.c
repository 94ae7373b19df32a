#include "storage/integrity/inspect.h"

#include "storage/index/attachment.h"
#include "storage/integrity/scrub.h"
#include "storage/integrity/survey.h"
#include "storage/store_state.h"

struct examination {
	struct table_files *files;
	struct arena *arena;
	struct inspection *inspection;
	struct sstable *sstable;
	struct damaged_file *found;
};

struct error *
inspection_check_wanted(const struct table_files *files, struct arena *arena)
{
	if (files->dropped || files->shard->stopping.is_set)
		return error_os(arena, ECANCELED, "the node is stopping");
	return NULL;
}

struct run *
table_files_run_of(const struct table_files *files, uint64_t number, struct sstable **sstable)
{
	vec_for_each(run, &files->runs) {
		for (size_t i = 0; i < (*run)->count; i++) {
			*sstable = (*run)->files[i].sstable;
			if ((*sstable)->id.number == number)
				return *run;
		}
	}
	return NULL;
}

static bool
another_file_overlaps(const struct examination *examination, struct key_range keys)
{
	runs_for_each_sstable(other, &examination->files->runs) {
		if (other != examination->sstable && sstable_overlaps(other, keys))
			return true;
	}
	return false;
}

static struct error *
skip_block(void *context, struct slice image, const struct tombstone *in_force)
{
	(void)image;
	(void)in_force;
	const struct examination *examination = context;
	const _Atomic bool *cancelled = examination->inspection->cancelled;
	if (cancelled != NULL && *cancelled)
		return error_os(examination->arena, ECANCELED, "the node is stopping");
	return inspection_check_wanted(examination->files, examination->arena);
}

/* Lost blocks that follow each other are reported as one. */
static struct error *
note_damage(void *context, const struct damage *damage)
{
	struct examination *examination = context;
	struct arena *arena = examination->inspection->arena;
	struct damaged_file *found = examination->found;
	struct damage *last =
		found->damage.count ? &found->damage.items[found->damage.count - 1] : NULL;
	if (last != NULL && last->loses_data && damage->loses_data &&
	    last->offset + last->bytes == damage->offset) {
		last->part = "blocks";
		last->bytes += damage->bytes;
		last->is_counted &= damage->is_counted;
		last->partitions += damage->partitions;
		last->fragments += damage->fragments;
		last->may_hold_deletions |= damage->may_hold_deletions;
	} else {
		vec_push(arena, &found->damage, *damage);
		last = &found->damage.items[found->damage.count - 1];
		last->keys.start = arena_copy(arena, damage->keys.start);
	}
	last->keys.end = arena_copy(arena, damage->keys.end);
	bool overlaps = damage->loses_data && another_file_overlaps(examination, damage->keys);
	last->uncovers_older |= overlaps;
	last->uncovers_deleted |= overlaps && damage->may_hold_deletions;
	return NULL;
}

struct error *
inspection_examine(struct table_files *files, struct arena *arena, struct inspection *inspection,
		   struct sstable *sstable, struct file *bytes, struct damaged_file *found)
{
	struct examination examination = {files, arena, inspection, sstable, found};
	SCOPED(survey_free)
	struct survey survey = {
		.arena = arena,
		.codecs = &files->shard->sstables.codecs,
		.file = bytes,
		.id = sstable->id,
		.progress = bytes == sstable->file ? inspection->progress : NULL,
		.on_block = skip_block,
		.on_damage = note_damage,
		.context = &examination,
	};
	found->damage.count = 0;
	return survey_run(&survey);
}

static struct error *
inspect_file(struct table_files *files, struct arena *arena, struct inspection *inspection,
	     struct sstable *sstable)
{
	struct damaged_file found = {0};
	struct error *error =
		inspection_examine(files, arena, inspection, sstable, sstable->file, &found);
	if (error != NULL && error->os_error != EIO)
		return error;
	if (error != NULL)
		vec_push(inspection->arena, &found.damage,
			 (struct damage){"unreadable sectors", 0, sstable->id.bytes, true,
					 KEY_RANGE_ALL});
	inspection->file_count++;
	inspection->file_bytes += sstable->id.bytes;
	inspection->largest_file_bytes = MAX(inspection->largest_file_bytes, sstable->id.bytes);
	if (found.damage.count == 0)
		return NULL;

	found.path = arena_strdup(inspection->arena, file_path(sstable->file));
	/* This logs it and marks it as failed, which repair looks for. */
	error = sstable_damaged(sstable, arena, found.damage.items[0].part,
				found.damage.items[0].offset);
	ASSERT(error != NULL);
	error = inspection->scrubs ? scrub_file(files, arena, inspection, sstable, &found) : NULL;
	if (found.damage.count > 0)
		vec_push(inspection->arena, &inspection->damaged, found);
	return error;
}

/* Indexes come and go while a file is read, so each is looked up afresh. */
static struct error *
inspect_indexes(struct table_files *files, struct arena *arena, struct inspection *inspection,
		struct sstable *sstable)
{
	for (uint32_t id = 1; !inspection->scrubs && id <= files->table->last_index_id; id++) {
		struct attachment *part = attachment_find(sstable, id);
		if (part == NULL)
			continue;
		TRY(inspection_check_wanted(files, arena));
		attachment_ref(part);
		struct error *error = attachment_check(part, arena);
		bool is_dropped = table_index_by_id(files->table, id) == NULL;
		inspection->file_count++;
		inspection->file_bytes += part->file.bytes;
		if (part->file.is_damaged && !is_dropped) {
			struct damaged_file found = {
				arena_strdup(inspection->arena, file_path(part->file.file))};
			vec_push(inspection->arena, &found.damage,
				 (struct damage){"an index, now being rebuilt", 0,
						 part->file.bytes});
			vec_push(inspection->arena, &inspection->damaged, found);
			indexing_consider(files);
		}
		error = part->file.is_damaged ? NULL : error;
		attachment_unref(part);
		TRY(error);
	}
	return NULL;
}

/* A file that is compacted meanwhile has been read, and its successor is new. */
static struct error *
inspect_files(struct table_files *files, struct arena *arena, struct inspection *inspection)
{
	VEC(struct sstable_id) ids = {0};
	runs_for_each_sstable(sstable, &files->runs)
		vec_push(arena, &ids, sstable->id);
	vec_for_each(id, &ids) {
		struct sstable *sstable;
		if (table_files_run_of(files, id->number, &sstable) == NULL) {
			progress_advance(inspection->progress, id->bytes);
			continue;
		}
		SCOPED(arena_free) struct arena scratch = {0};
		sstable_ref(sstable);
		struct error *error =
			inspect_file(files, &scratch, inspection, sstable)
				?: inspect_indexes(files, &scratch, inspection, sstable);
		sstable_unref(sstable);
		TRY(error_copy(arena, error));
	}
	return NULL;
}

struct error *
table_files_inspect(struct table_files *files, struct arena *arena, struct inspection *inspection)
{
	wait_group_add(&files->work);
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	struct error *error = inspect_files(files, arena, inspection);
	fiber_set_class(class);
	if (files->dropped)
		error = NULL;
	wait_group_done(&files->work);
	return error;
}

struct error *
store_inspect(struct store *store, struct arena *arena, struct uuid id,
	      struct inspection *inspection)
{
	struct table_store *table = store_find_table(store, id);
	return table != NULL ? table_files_inspect(table->files, arena, inspection) : NULL;
}

stored_tables
store_list_tables(const struct store *store, struct arena *arena)
{
	stored_tables tables = {0};
	hash_map_for_each(entry, &store->tables) {
		const struct table_store *stored = entry->value;
		const struct table *table = stored->table;
		if (stored->has_departed)
			continue;
		vec_push(arena, &tables,
			 (struct stored_table){table->id, arena_strdup(arena, table->keyspace),
					       arena_strdup(arena, table->name),
					       table_is_internal(table)});
	}
	return tables;
}
