#include "storage/offline/shard.h"

#include "storage/files/commit.h"

struct table_files *
offline_shard_table(struct offline_shard *shard, struct table_key key)
{
	struct table_files *files =
		hash_map_get(&shard->files->tables_by_key, table_key_slice(&key));
	if (files != NULL && files->table != NULL)
		return files;
	SCOPED(table_release)
	const struct table *table =
		shard->config.define(shard->config.context, key.id, key.generation);
	return table_files_attach(shard->files, table, NULL);
}

struct error *
offline_shard_open(struct arena *arena, const struct offline_config *config,
		   struct offline_shard **opened)
{
	struct files_config settings = {.directory = config->directory,
					.memory_bytes = config->memory_bytes,
					.file_bytes = config->file_bytes};
	struct shard_files *files;
	TRY(shard_files_open(arena, &settings, &files));
	struct offline_shard *shard = xmalloc(sizeof(*shard));
	*shard = (struct offline_shard){*config, files};
	list_for_each(link, &files->tables)
		offline_shard_table(shard, container_of(link, struct table_files, link)->key);
	*opened = shard;
	return NULL;
}

void
offline_shard_close(struct offline_shard **shard)
{
	if (*shard != NULL)
		shard_files_close((*shard)->files);
	free(*shard);
	*shard = NULL;
}

uint64_t
offline_shard_bytes(const struct offline_shard *shard)
{
	struct table_statistics sum = {0};
	list_for_each(link, &shard->files->tables)
		table_files_add_statistics(container_of(link, struct table_files, link), &sum);
	return sum.file_bytes;
}

struct error *
offline_shard_inspect(struct offline_shard *shard, struct arena *arena,
		      struct inspection *inspection)
{
	list_for_each(link, &shard->files->tables)
		TRY(table_files_inspect(container_of(link, struct table_files, link), arena,
					inspection));
	return NULL;
}

struct error *
offline_shard_raise_sequence(struct offline_shard *shard, struct arena *arena,
			     const struct table *table, uint64_t sequence)
{
	struct table_key key = {table->id, table->generation};
	return table_files_commit(offline_shard_table(shard, key), arena,
				  &(struct run_change){.sequence = sequence});
}
