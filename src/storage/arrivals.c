#include "storage/arrivals.h"

#include "storage/files/state.h"
#include "storage/sstable/run_stream.h"
#include "storage/store_state.h"

static struct table_store *
find_generation(struct store *store, const struct table *definition)
{
	commit_log_catch_up(store->log);
	struct table_store *table = store_find_table(store, definition->id);
	return table != NULL && table->table->generation == definition->generation ? table : NULL;
}

struct arrivals
store_arrivals(struct store *store, const struct table *definition)
{
	const struct table_store *table = find_generation(store, definition);
	if (table == NULL)
		return (struct arrivals){.least_timestamp = INT64_MAX};
	return (struct arrivals){table->last_sequence, table_files_sequence(table->files),
				 table->arrived_from};
}

struct arrivals
store_take_arrivals(struct store *store, const struct table *definition)
{
	struct arrivals arrivals = store_arrivals(store, definition);
	struct table_store *table = find_generation(store, definition);
	if (table != NULL) {
		table->taken_from = MIN(table->taken_from, table->arrived_from);
		table->arrived_from = INT64_MAX;
	}
	return arrivals;
}

void
store_recall_repaired(struct store *store, const struct table *definition, uint64_t sequence)
{
	struct table_store *table = find_generation(store, definition);
	if (table == NULL)
		return;
	table->taken_from = INT64_MAX;
	runs_for_each_sstable(sstable, &table->files->runs) {
		const struct sstable_facts *facts = &sstable->facts;
		if (facts->sequence > sequence)
			table_store_note_arrival(table, facts->sequence,
						 facts->summary.min_timestamp);
	}
}

void
store_set_repaired(struct store *store, const struct table *definition)
{
	struct table_store *table = find_generation(store, definition);
	if (table != NULL)
		table->taken_from = INT64_MAX;
}

int64_t
store_repaired_below(struct store *store, struct uuid id)
{
	commit_log_catch_up(store->log);
	const struct table_store *table = store_find_table(store, id);
	return table != NULL ? table_store_repaired_below(table) : INT64_MIN;
}

static bool
run_may_hold(const struct run *run, struct since since)
{
	for (size_t i = 0; i < run->count; i++) {
		const struct sstable_facts *facts = &run->files[i].sstable->facts;
		if ((facts->sequence > since.sequence || since.sequence == 0) &&
		    facts->summary.max_timestamp >= since.from)
			return true;
	}
	return false;
}

static struct row_stream *
open_stream(struct store *store, struct arena *arena, const struct table *definition,
	    struct since since, bool is_one_pass)
{
	struct table_store *table = find_generation(store, definition);
	if (table == NULL)
		return NULL;
	stream_vec streams = {0};
	struct stream_scope all = {0};
	if (table->active != NULL && table->last_sequence > since.sequence)
		vec_push(arena, &streams, memtable_stream(table->active, arena, all));
	if (table->frozen != NULL && table->frozen_sequence > since.sequence)
		vec_push(arena, &streams, memtable_stream(table->frozen, arena, all));
	vec_for_each(run, &table->files->runs) {
		if (run_may_hold(*run, since))
			vec_push(arena, &streams,
				 is_one_pass ? run_stream_for_one_pass(*run, arena)
					     : run_stream_for_scan(*run, arena, false));
	}
	return stream_merge(arena, streams.items, streams.count, false);
}

struct row_stream *
store_stream_since(struct store *store, struct arena *arena, const struct table *definition,
		   struct since since)
{
	return open_stream(store, arena, definition, since, false);
}

struct row_stream *
store_stream_once(struct store *store, struct arena *arena, const struct table *definition,
		  struct since since)
{
	return open_stream(store, arena, definition, since, true);
}

struct error *
store_sync(struct store *store, struct arena *arena)
{
	mutex_unlock(mutex_lock(&store->committing_intake));
	struct store_write empty = {.always_syncs = true};
	TRY(store_write_begin(store, arena, &empty));
	return store_write_wait(store, arena, &empty);
}

struct error *
store_sync_visible(struct store *store, struct arena *arena)
{
	return store->syncs_each_write ? NULL : store_sync(store, arena);
}
