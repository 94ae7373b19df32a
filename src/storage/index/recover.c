#include "storage/index/recover.h"

#include "base/log.h"
#include "storage/index/attachment.h"

/** A file that should be there. */
struct expected {
	struct sstable *sstable;
	const struct table *table;
	const struct table_index *index;
	const char *path;
};

struct recovery {
	struct shard_files *shard;
	struct arena arena;
	VEC(struct expected *) expected;
	struct hash_map by_path;
};

static void
expect_files(struct recovery *recovery, const struct table_files *files, struct sstable *sstable)
{
	for (uint32_t i = 0; i < files->table->index_count; i++) {
		const struct table_index *index = &files->table->indexes[i];
		struct expected *file = arena_new(&recovery->arena, struct expected);
		*file = (struct expected){sstable_ref(sstable), table_ref(files->table), index,
					  attachment_path(files, &recovery->arena, sstable, index)};
		vec_push(&recovery->arena, &recovery->expected, file);
		hash_map_put(&recovery->by_path, slice_of_string(file->path), file);
	}
}

/* The number of its SSTable, from "<table id>-<number>-<SSTable>-<index>.idx...". 0 for another. */
static uint64_t
sstable_number(const char *name)
{
	const size_t id_length = sizeof(struct uuid_text) - 1;
	if (strlen(name) <= id_length + 1 || strstr(name, INDEX_SUFFIX) == NULL ||
	    !uuid_parse(slice_of(name, id_length), &(struct uuid){0}))
		return 0;
	const char *dash = strchr(name + id_length + 1, '-');
	return dash != NULL ? strtoull(dash + 1, NULL, 10) : 0;
}

static void
attach_or_delete(struct recovery *recovery, const char *name)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct shard_files *shard = recovery->shard;
	const char *path = arena_printf(&arena, "%s/%s", shard->config.directory, name);
	const struct expected *file = hash_map_get(&recovery->by_path, slice_of_string(path));
	if (file == NULL ||
	    (attachment_find(file->sstable, file->index->id) == NULL &&
	     attachment_open(shard, &arena, file->sstable, file->index, path) != NULL))
		index_file_delete(path);
}

static struct error *
visit_directory(struct recovery *recovery)
{
	struct shard_files *shard = recovery->shard;
	disk_listing listing = {0};
	TRY(disk_list(&recovery->arena, shard->config.directory, &listing));
	vec_for_each(entry, &listing) {
		uint64_t number = sstable_number(entry->name);
		if (number > 0 && number < shard->indexing.first_new_number &&
		    !shard->stopping.is_set)
			attach_or_delete(recovery, entry->name);
	}
	return NULL;
}

void
index_files_recover(struct shard_files *shard)
{
	struct recovery recovery = {shard};
	list_for_each(link, &shard->tables) {
		const struct table_files *files = container_of(link, struct table_files, link);
		runs_for_each_sstable(sstable, &files->runs)
			expect_files(&recovery, files, sstable);
	}
	struct error *error = visit_directory(&recovery);
	if (error != NULL)
		log_warn("%s", error->message);
	vec_for_each(file, &recovery.expected) {
		sstable_unref((*file)->sstable);
		table_unref((*file)->table);
	}
	hash_map_free(&recovery.by_path);
	arena_free(&recovery.arena);
}
