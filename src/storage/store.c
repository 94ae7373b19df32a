#include <inttypes.h>

#include "runtime/trace.h"
#include "storage/files/state.h"
#include "storage/log/group.h"
#include "storage/store_state.h"

#define DEFAULT_SEGMENT_BYTES (32 * MIB)
#define DEFAULT_LOG_BYTES_MIN (128 * MIB)
#define DEFAULT_LOG_BYTES_MAX (2 * GIB)
#define RECORD_MAX_BYTES (GROUP_PAYLOAD_MAX_BYTES / 2)
#define WATCHED_RECORD_MAX_BYTES (RECORD_MAX_BYTES / 4)

struct table_store *
store_find_generation(struct store *store, struct uuid id, uint64_t generation)
{
	struct table_store *table = store_find_table(store, id);
	if (table != NULL && table->table->generation == generation)
		return table;
	return hash_map_get(&store->tables, table_key_slice(&(struct table_key){id, generation}));
}

/* It stays among the tables, so that the log keeps its writes until they are flushed. */
static void
keep_departed(struct store *store, struct table_store *table)
{
	table->has_departed = true;
	hash_map_put(&store->tables, table_key_slice(&table->files->key), table);
}

void
store_forget_table(struct store *store, struct table_store *table)
{
	hash_map_remove(&store->tables, table->has_departed ? table_key_slice(&table->files->key)
							    : uuid_slice(&table->id));
	store->last_found = NULL;
	if (table->holds > 0) {
		keep_departed(store, table);
		return;
	}
	table_store_drop(table);
	table_store_unref(&table);
}

void
store_set_tables(struct store *store, const struct table *const *definitions, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct table_store *table = store_find_table(store, definitions[i]->id);
		if (table != NULL && table->table->generation == definitions[i]->generation) {
			if (definitions[i]->last_index_id != table->table->last_index_id)
				event_set(&store->flush_wanted);
			table_store_alter(table, definitions[i]);
		} else {
			if (table != NULL)
				store_forget_table(store, table);
			table = table_store_new(store->files, definitions[i]);
			hash_map_put(&store->tables, uuid_slice(&table->id), table);
		}
		table->is_listed = true;
	}
	VEC(struct table_store *) dropped = {0};
	hash_map_for_each(entry, &store->tables) {
		struct table_store *table = entry->value;
		if (!table->is_listed)
			vec_push(NULL, &dropped, table);
		table->is_listed = false;
	}
	vec_for_each(table, &dropped)
		store_forget_table(store, *table);
	vec_free(&dropped);
	flusher_release(store);
}

struct error *
store_check_generation(const struct store *store, struct arena *arena, uint64_t generation)
{
	if (generation <= store->recovered_generation_max)
		return NULL;
	return error_new(arena, ERROR_SERVER,
			 "the metadata log ends at entry %" PRIu64
			 ", but there is data of a table that entry %" PRIu64
			 " created or truncated. The log is damaged or an old copy; put the right "
			 "metadata directory back",
			 store->recovered_generation_max, generation);
}

static struct error *
recover(struct store *store, struct arena *arena, const struct store_config *config,
	const struct table *const *tables, size_t count)
{
	TRY(disk_make_directory(arena, config->directory));
	struct files_config files = {config->directory,	      config->memory_bytes,
				     table_store_purge_facts, config->file_bytes,
				     &store_memtable_ops,     store};
	TRY(shard_files_open(arena, &files, &store->files));
	TRY(store_check_generation(store, arena, shard_files_max_generation(store->files)));
	store_set_tables(store, tables, count);
	for (size_t i = 0; i < config->departed_count; i++)
		keep_departed(store, table_store_new(store->files, config->departed[i]));

	struct commit_log_config log = {
		.directory = arena_printf(arena, "%s/log", config->directory),
		.segment_bytes = config->log_segment_bytes ?: DEFAULT_SEGMENT_BYTES,
		.total_bytes = store->log_bytes_max,
		.sync_period_ms = config->sync_period_ms,
		.min_sequence = shard_files_max_sequence(store->files),
		.context = store,
		.replay = store_replay,
		.commit = store_apply,
		.lose = flusher_save_unlogged,
	};
	TRY(commit_log_open(arena, &log, &store->log));
	store->applied_sequence = MAX(store->applied_sequence, log.min_sequence);
	return NULL;
}

struct error *
store_open(struct arena *arena, const struct store_config *config,
	   const struct table *const *tables, size_t count, struct store **opened)
{
	struct store *store = xcalloc(1, sizeof(*store));
	list_init(&store->lookups);
	store->recovered_generation_max = config->generation_max ?: UINT64_MAX;
	store->memtable_bytes_max = config->memtable_bytes ?: config->memory_bytes / 3;
	store->syncs_each_write = config->sync_period_ms == 0;
	store->log_bytes_max = config->log_total_bytes
				       ?: MIN(MAX(config->memory_bytes / 2, DEFAULT_LOG_BYTES_MIN),
					      DEFAULT_LOG_BYTES_MAX);
	struct error *error = recover(store, arena, config, tables, count);
	if (error != NULL) {
		store_close(store);
		return error;
	}
	shard_files_start(store->files);
	flusher_start(store);
	*opened = store;
	return NULL;
}

void
store_close(struct store *store)
{
	flusher_stop(store);
	if (store->log != NULL)
		commit_log_close(store->log);
	if (store->files != NULL)
		shard_files_close(store->files);
	hash_map_for_each(entry, &store->tables) {
		struct table_store *table = entry->value;
		table_store_unref(&table);
	}
	flusher_declare(store);
	hash_map_free(&store->tables);
	row_scratch_free(&store->scratch);
	arena_free(&store->flush_arena);
	free(store);
}

void
store_watch(struct store *store, struct write_watcher *watcher, const struct uuid *tables,
	    size_t count)
{
	hash_map_for_each(entry, &store->tables)
		((struct table_store *)entry->value)->is_watched = false;
	for (size_t i = 0; i < count; i++)
		store_find_table(store, tables[i])->is_watched = true;
	store->watcher = count > 0 ? watcher : NULL;
}

static NOINLINE struct error *
show_to_watcher(struct store *store, struct arena *arena, struct store_write *write, size_t bytes)
{
	bool is_watched = false;
	for (size_t i = 0; i < write->count && !is_watched; i++) {
		const struct table_store *table =
			store_find_table(store, write->mutations[i].table);
		is_watched = table != NULL && table->is_watched;
	}
	if (!is_watched)
		return NULL;
	if (bytes > WATCHED_RECORD_MAX_BYTES)
		return error_invalid(arena, "A write of %zu bytes is over the limit of %d", bytes,
				     WATCHED_RECORD_MAX_BYTES);
	store->watcher->begin(store->watcher, arena, write);
	return NULL;
}

struct error *
store_write_begin(struct store *store, struct arena *arena, struct store_write *write)
{
	size_t bytes = 0;
	for (size_t i = 0; i < write->count; i++) {
		const struct mutation *mutation = &write->mutations[i];
		struct table_store *table;
		TRY(store_require_table(store, arena, mutation->table, mutation->generation,
					&table));
		bytes += mutation->bytes.len;
		if (sampler_is_due(&table->sampling.writes))
			sampling_begin_write(table, mutation, write);
		table->writes += mutation->generation == table->table->generation;
	}
	if (unlikely(bytes > RECORD_MAX_BYTES))
		return error_invalid(arena, "A write of %zu bytes is over the limit of %d", bytes,
				     RECORD_MAX_BYTES);
	/* Counted before it waits, so that the table is not taken for empty meanwhile. */
	TRY(flusher_admit(store, arena, write));
	if (unlikely(store->watcher != NULL))
		TRY(show_to_watcher(store, arena, write, bytes));
	TRACE("Appending %zu bytes to the commit log", bytes);
	commit_log_append(store->log, write);
	return NULL;
}

struct error *
store_write_wait(struct store *store, struct arena *arena, struct store_write *write)
{
	write->waiter = fiber_self();
	while (!write->done)
		fiber_park();
	if (unlikely(write->sample.weight > 0))
		sampling_end_write(store, write);
	if (write->error == NULL)
		TRACE(store->syncs_each_write ? "Commit log synced; the write is visible"
					      : "The write is visible; the commit log syncs later");
	struct error *error = write->error ? error_copy(arena, write->error) : NULL;
	if (unlikely(write->watch != NULL))
		write->watch->end(write->watch, error != NULL);
	return error;
}

struct error *
store_stream(struct store *store, struct arena *arena, struct uuid id, struct stream_scope scope,
	     struct row_stream **stream)
{
	commit_log_catch_up(store->log);
	struct table_store *table;
	TRY(store_require_table(store, arena, id, 0, &table));
	*stream = table_store_stream(table, arena, scope);
	return NULL;
}

struct error *
store_flush(struct store *store, struct arena *arena, struct uuid id)
{
	commit_log_catch_up(store->log);
	struct table_store *table;
	TRY(store_require_table(store, arena, id, 0, &table));
	TRY(table_store_flush(table, arena, &store->applied_sequence));
	flusher_release(store);
	return NULL;
}

struct error *
store_compact(struct store *store, struct arena *arena, struct uuid id)
{
	struct table_store *table;
	TRY(store_require_table(store, arena, id, 0, &table));
	return table_files_compact(table->files, arena);
}

void
store_stop_compacting(struct store *store)
{
	shard_files_stop_compacting(store->files);
}

uint64_t
store_sequence(const struct store *store)
{
	commit_log_catch_up(store->log);
	return store->applied_sequence;
}

void
store_set_purge_horizon(struct store *store, struct uuid id, uint64_t sequence)
{
	commit_log_catch_up(store->log);
	struct table_store *table = store_find_table(store, id);
	if (table != NULL)
		table->purge_horizon = sequence;
}

void
store_add_statistics(struct store *store, struct uuid id, struct table_statistics *sum)
{
	commit_log_catch_up(store->log);
	struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return;
	sum->writes += table->writes;
	sum->memtable_bytes += table_store_memtable_bytes(table);
	sum->partitions += (table->active ? table->active->partition_count : 0) +
			   (table->frozen ? table->frozen->partition_count : 0);
	table_files_add_statistics(table->files, sum);
}
