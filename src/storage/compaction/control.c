#include "storage/compaction/control.h"

#include "storage/store_state.h"

static void
add_stream(struct memtable *memtable, struct arena *arena, struct stream_scope scope,
	   stream_vec *streams)
{
	struct row_stream *stream = memtable ? memtable_stream(memtable, arena, scope) : NULL;
	if (stream != NULL)
		vec_push(arena, streams, stream);
}

static void
open_memtables(void *owner, struct arena *arena, struct stream_scope scope, stream_vec *streams)
{
	struct table_store *table = owner;
	add_stream(table->active, arena, scope, streams);
	add_stream(table->frozen, arena, scope, streams);
}

static size_t
memtable_bytes(void *owner)
{
	return table_store_memtable_bytes(owner);
}

/* The log is closed before the files are. */
static struct error *
flush_memtables(void *context, void *owner, struct arena *arena)
{
	struct store *store = context;
	if (store->closing)
		return NULL;
	TRY(table_store_flush(owner, arena, &store->applied_sequence));
	if (!store->closing)
		flusher_release(store);
	return NULL;
}

const struct memtable_ops store_memtable_ops = {open_memtables, memtable_bytes, flush_memtables};

struct error *
store_garbage_collect(struct store *store, struct arena *arena, struct uuid id)
{
	TRY(store_flush(store, arena, id));
	struct table_store *table = store_find_table(store, id);
	return table ? table_files_collect_garbage(table->files, arena) : NULL;
}

/* The flush also moves the table's sequence past those writes, so the log cannot replay them. */
struct error *
store_drop_ranges(struct store *store, struct arena *arena, struct uuid id,
		  const struct key_range *ranges, size_t count, const bool *cancelled)
{
	TRY(store_flush(store, arena, id));
	struct table_store *table = store_find_table(store, id);
	return table ? table_files_drop_ranges(table->files, arena, ranges, count, cancelled)
		     : NULL;
}

void
store_list_compactions(struct store *store, struct arena *arena, compaction_reports *reports)
{
	shard_files_list_compactions(store->files, arena, reports);
}

void
store_add_shape(struct store *store, struct uuid id, struct table_shape *sum)
{
	struct table_store *table = store_find_table(store, id);
	if (table != NULL)
		table_files_add_shape(table->files, sum);
}
