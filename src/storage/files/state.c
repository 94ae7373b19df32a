#include "storage/files/state.h"

#include <inttypes.h>

struct table_files *
table_files_new(struct shard_files *shard, struct table_key key, const char *stem)
{
	struct table_files *files = xmalloc(sizeof(*files));
	*files = (struct table_files){
		.shard = shard, .key = key, .stem = xstrdup(stem), .review_at = INT64_MAX};
	list_init(&files->link);
	list_init(&files->candidate_link);
	return files;
}

void
table_files_free(struct table_files *files)
{
	vec_for_each(run, &files->runs)
		run_unref(*run);
	vec_free(&files->runs);
	vec_free(&files->leftovers);
	list_remove(&files->link);
	list_remove(&files->candidate_link);
	table_unref(files->table);
	free(files->stem);
	free(files);
}

void
table_files_enlist(struct table_files *files)
{
	struct shard_files *shard = files->shard;
	void *replaced = hash_map_put(&shard->tables_by_key, table_key_slice(&files->key), files);
	ASSERT(replaced == NULL);
	list_push_back(&shard->tables, &files->link);
}

void
table_files_add_run(struct table_files *files, struct run *run)
{
	vec_push(NULL, &files->runs, run_ref(run));
	for (size_t i = 0; i < run->count; i++)
		run->files[i].sstable->listings++;
}

bool
memtables_may_hold(const struct table_files *files, struct slice partition)
{
	const struct memtable_ops *memtables = files->shard->config.memtables;
	if (memtables == NULL)
		return true;
	SCOPED(arena_free) struct arena arena = {0};
	stream_vec streams = {0};
	memtables->open_streams(files->owner, &arena, (struct stream_scope){partition}, &streams);
	vec_for_each(stream, &streams)
		stream_close(stream);
	return streams.count > 0;
}

const char *
table_files_path(const struct table_files *files, struct arena *arena, const char *suffix)
{
	return arena_printf(arena, "%s/%s%s", files->shard->config.directory, files->stem, suffix);
}

const char *
table_files_sstable_path(const struct table_files *files, struct arena *arena, uint64_t number)
{
	return table_files_path(files, arena,
				arena_printf(arena, "-%" PRIu64 SSTABLE_SUFFIX, number));
}
