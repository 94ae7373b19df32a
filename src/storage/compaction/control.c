#include "storage/compaction/control.h"

#include "storage/store_state.h"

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
