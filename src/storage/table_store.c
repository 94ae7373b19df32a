#include "storage/table_store.h"

#include "runtime/trace.h"

struct table_store *
table_store_new(struct shard_files *files, const struct table *definition)
{
	struct table_store *table = xcalloc(1, sizeof(*table));
	table->references = 1;
	table->id = definition->id;
	table->table = table_ref(definition);
	table->arrived_from = INT64_MAX;
	table->taken_from = INT64_MIN;
	table->files = table_files_attach(files, definition, table);
	table->last_sequence = table_files_sequence(table->files);
	return table;
}

struct table_store *
table_store_ref(struct table_store *table)
{
	table->references++;
	return table;
}

static void
release_memtables(struct table_store *table)
{
	memtable_unref(table->active);
	memtable_unref(table->frozen);
	table->active = table->frozen = NULL;
}

void
table_store_unref(struct table_store **reference)
{
	struct table_store *table = *reference;
	if (--table->references > 0)
		return;
	release_memtables(table);
	table_unref(table->table);
	sampling_free(&table->sampling);
	free(table);
}

void
table_store_alter(struct table_store *table, const struct table *definition)
{
	if (definition == table->table)
		return;
	table_unref(table->table);
	table->table = table_ref(definition);
	table_files_alter(table->files, definition);
}

void
table_store_drop(struct table_store *table)
{
	table_files_drop(table->files);
	table->files = NULL;
	release_memtables(table);
}

struct purge_facts
table_store_purge_facts(void *owner)
{
	const struct table_store *table = owner;
	int64_t active = table->active ? table->active->min_timestamp : INT64_MAX;
	int64_t frozen = table->frozen ? table->frozen->min_timestamp : INT64_MAX;
	/* A file takes the shard's sequence, which may be well past its table's last write. */
	bool is_all = table->purge_horizon > 0 && table->purge_horizon >= table->last_sequence;
	return (struct purge_facts){is_all ? UINT64_MAX : table->purge_horizon, MIN(active, frozen),
				    table_store_first_unflushed(table)};
}

uint64_t
table_store_first_unflushed(const struct table_store *table)
{
	const struct memtable *oldest = table->frozen ? table->frozen : table->active;
	return oldest ? oldest->first_sequence : UINT64_MAX;
}

size_t
table_store_memtable_bytes(const struct table_store *table)
{
	return (table->active ? table->active->bytes_counted : 0) +
	       (table->frozen ? table->frozen->bytes_counted : 0);
}

static void
add_memtable(struct memtable *memtable, struct arena *arena, struct stream_scope scope,
	     stream_vec *streams)
{
	struct row_stream *stream = memtable ? memtable_stream(memtable, arena, scope) : NULL;
	if (stream != NULL)
		vec_push(arena, streams, stream);
}

void
table_store_open_memtables(void *owner, struct arena *arena, struct stream_scope scope,
			   stream_vec *streams)
{
	const struct table_store *table = owner;
	add_memtable(table->active, arena, scope, streams);
	add_memtable(table->frozen, arena, scope, streams);
}

struct row_stream *
table_store_stream(struct table_store *table, struct arena *arena, struct stream_scope scope)
{
	stream_vec streams = {0};
	table_store_open_memtables(table, arena, scope, &streams);
	size_t memtables = streams.count;
	table_files_open_streams(table->files, arena, scope, &streams);
	table->sampling.runs_opened = streams.count - memtables;
	TRACE("%s %s.%s: merging %zu memtables and %zu SSTable runs",
	      slice_is_null(scope.only_partition) ? "Scanning" : "Reading a partition of",
	      table->table->keyspace, table->table->name, memtables, streams.count - memtables);
	return stream_merge(arena, streams.items, streams.count, scope.reversed);
}

static struct error *
flush_frozen(struct table_store *table, struct arena *arena)
{
	if (table->frozen == NULL)
		return NULL;
	SCOPED(stream_close)
	struct row_stream *source = memtable_stream(table->frozen, arena, (struct stream_scope){0});
	TRY(table_files_flush(table->files, arena, source, table->frozen_sequence));
	memtable_unref(table->frozen);
	table->frozen = NULL;
	return NULL;
}

struct error *
table_store_flush(struct table_store *unpinned, struct arena *arena, const uint64_t *applied)
{
	SCOPED(table_store_unref) struct table_store *table = table_store_ref(unpinned);
	mutex_lock(&table->flushing);
	struct error *error = flush_frozen(table, arena);
	if (error == NULL) {
		table->frozen = table->active;
		table->frozen_sequence = *applied;
		table->active = NULL;
		error = flush_frozen(table, arena);
	}
	mutex_unlock(&table->flushing);
	return error;
}
