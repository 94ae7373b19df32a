#include "storage/files/files.h"

#include <inttypes.h>

#include "storage/compaction/scheduler.h"
#include "storage/files/drop.h"
#include "storage/files/recover.h"
#include "storage/sstable/run_stream.h"
#include "storage/store.h"

#define DEFAULT_FILE_BYTES (128 * MIB)

static void
add_counters(struct shard_files *shard)
{
	struct counters *counters = core_counters();
	const struct sstable_context *sstables = &shard->sstables;
	counters_add(counters, "cache_bytes", COUNTER_GAUGE, &sstables->cache.bytes);
	counters_add(counters, "cache_evictions", COUNTER_TOTAL, &sstables->cache.evictions);
	counters_add(counters, "cache_hits", COUNTER_TOTAL, &sstables->block_hits);
	counters_add(counters, "cache_misses", COUNTER_TOTAL, &sstables->block_misses);
	counters_add(counters, "sstable_reads", COUNTER_TOTAL, &sstables->reads);
	counters_add(counters, "sstable_read_bytes", COUNTER_TOTAL, &sstables->read_bytes);
	counters_add(counters, "sstable_written_bytes", COUNTER_TOTAL, &sstables->written_bytes);
	counters_add(counters, "compactions", COUNTER_TOTAL, &shard->compactions);
	counters_add(counters, "compaction_input_bytes", COUNTER_TOTAL, &shard->compacted_bytes);
	counters_add(counters, "compaction_expired_bytes", COUNTER_TOTAL, &shard->expired_bytes);
	counters_add(counters, "compactions_for_reads", COUNTER_TOTAL,
		     &shard->compactions_for_reads);
	counters_add(counters, "vectors_compared", COUNTER_TOTAL,
		     &shard->indexing.compared_vectors);
	counters_add(counters, "vectors_linked", COUNTER_TOTAL, &shard->indexing.linked_vectors);
	counters_add(counters, "vectors_carried", COUNTER_TOTAL, &shard->indexing.carried_vectors);
	counters_add(counters, "compaction_backlog_runs", COUNTER_GAUGE, &shard->backlog);
}

struct error *
shard_files_open(struct arena *arena, const struct files_config *config, struct shard_files **files)
{
	struct shard_files *shard = xcalloc(1, sizeof(*shard));
	shard->config = *config;
	shard->config.directory = xstrdup(config->directory);
	shard->config.file_bytes = config->file_bytes ?: DEFAULT_FILE_BYTES;
	shard->file_bytes_max = config->file_bytes ?: UINT64_MAX;
	shard->sstables.cache.budget = config->memory_bytes;
	shard->next_number = 1;
	list_init(&shard->tables);
	list_init(&shard->dropped);
	list_init(&shard->candidates);
	list_init(&shard->running);
	add_counters(shard);

	struct error *error = shard_files_recover(shard, arena);
	if (error != NULL)
		shard_files_close(shard);
	else
		*files = shard;
	return error;
}

void
shard_files_start(struct shard_files *shard)
{
	shard->started = true;
	list_for_each_safe(link, &shard->tables) {
		struct table_files *files = container_of(link, struct table_files, link);
		if (files->table == NULL) {
			table_files_drop(files);
		} else {
			table_files_rejoin(files);
			compaction_consider(files);
		}
	}
	shard_files_resume_deleting(shard);
	indexing_start(shard);
	compaction_start(shard);
}

void
shard_files_stop_compacting(struct shard_files *shard)
{
	compaction_stop(shard);
}

static void
free_tables(struct list *tables)
{
	list_for_each_safe(link, tables)
		table_files_free(container_of(link, struct table_files, link));
}

void
shard_files_close(struct shard_files *shard)
{
	compaction_stop(shard);
	wait_group_wait(&shard->fibers);
	free_tables(&shard->tables);
	free_tables(&shard->dropped);
	hash_map_free(&shard->tables_by_key);
	cache_free(&shard->sstables.cache);
	codecs_free(&shard->sstables.codecs);
	counters_remove(core_counters(), shard, sizeof(*shard));
	free((char *)shard->config.directory);
	free(shard);
}

uint64_t
shard_files_max_sequence(const struct shard_files *shard)
{
	return shard->max_sequence;
}

uint64_t
shard_files_max_generation(const struct shard_files *shard)
{
	uint64_t latest = 0;
	hash_map_for_each(entry, &shard->tables_by_key) {
		const struct table_files *files = entry->value;
		latest = MAX(latest, files->key.generation);
	}
	return latest;
}

struct table_files *
table_files_attach(struct shard_files *shard, const struct table *table, void *owner)
{
	struct table_key key = {table->id, table->generation};
	struct table_files *files = hash_map_get(&shard->tables_by_key, table_key_slice(&key));
	if (files == NULL) {
		SCOPED(arena_free) struct arena arena = {0};
		files = table_files_new(shard, key,
					arena_printf(&arena, "%s-%" PRIu64,
						     uuid_format(table->id).text,
						     shard->next_number++));
		table_files_enlist(files);
	}
	ASSERT(files->table == NULL);
	files->owner = owner;
	table_files_alter(files, table);
	return files;
}

void
table_files_alter(struct table_files *files, const struct table *table)
{
	const struct table *before = files->table;
	files->table = table_ref(table);
	table_unref(before);
	indexing_consider(files);
	compaction_consider(files);
}

void
table_files_drop(struct table_files *files)
{
	hash_map_remove(&files->shard->tables_by_key, table_key_slice(&files->key));
	list_remove(&files->link);
	files->owner = NULL;
	table_files_delete(files);
	compaction_forget(files);
}

uint64_t
table_files_sequence(const struct table_files *files)
{
	return files->sequence;
}

void
table_files_open_streams(struct table_files *files, struct arena *arena, struct stream_scope scope,
			 stream_vec *streams)
{
	if (slice_is_null(scope.only_partition)) {
		vec_for_each(run, &files->runs)
			vec_push(arena, streams, run_stream_for_scan(*run, arena, scope.reversed));
		return;
	}
	if (files->runs.count == 0)
		return;
	struct lookup lookup = lookup_of(scope.only_partition);
	for (size_t i = 0; i < files->runs.count; i++) {
		struct row_stream *stream = run_stream_of_partition(files->runs.items[i], arena,
								    &lookup, scope.reversed);
		if (stream != NULL)
			vec_push(arena, streams, stream);
	}
}

struct run *const *
table_files_runs(const struct table_files *files, size_t *count)
{
	*count = files->runs.count;
	return files->runs.items;
}

void
table_files_add_statistics(const struct table_files *files, struct table_statistics *sum)
{
	runs_for_each_sstable(sstable, &files->runs) {
		sum->file_count++;
		sum->file_bytes += sstable->id.bytes;
		sum->partitions += sstable->facts.partition_count;
	}
}
