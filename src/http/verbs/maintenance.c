/* maintenance.c: verbs that write a table's files anew. */
#include <inttypes.h>
#include <strings.h>

#include "http/verbs/compactionstats.h"
#include "http/verbs/tablestats.h"
#include "storage/compaction/control.h"

#define WATCH_INTERVAL (200 * MILLISECOND)

struct watcher {
	struct admin_call *call;
	const struct chosen_table *table;
	struct event has_ended;
};

static void
watch_compactions(void *arg)
{
	struct watcher *watcher = arg;
	const struct chosen_table *table = watcher->table;
	while (!event_wait_until(&watcher->has_ended, deadline_after(WATCH_INTERVAL))) {
		SCOPED(arena_free) struct arena arena = {0};
		compaction_reports reports = admin_list_compactions(watcher->call->target, &arena);
		uint64_t left = 0;
		vec_for_each(report, &reports) {
			if (uuid_equal(report->table, table->id))
				left += report->total_bytes -
					MIN(report->done_bytes, report->total_bytes);
		}
		if (left > 0)
			admin_step(watcher->call, "%s.%s has %" PRIu64 " MiB to go",
				   table->keyspace, table->name, align_up(left, MIB) / MIB);
	}
}

static struct error *
run_on_tables(struct admin_call *call, table_task_fn *task)
{
	chosen_tables tables;
	TRY(admin_choose_tables(call, &tables));
	progress_expect(&call->progress, tables.count);
	vec_for_each(table, &tables) {
		struct watcher watcher = {call, table};
		struct wait_group watching = {0};
		wait_group_spawn(&watching, FIBER_FOREGROUND, watch_compactions, &watcher);
		struct error *error = admin_on_shards(call, table, task, NULL);
		event_set(&watcher.has_ended);
		wait_group_wait(&watching);
		TRY(error);
		progress_advance(&call->progress, 1);
	}
	answer_with_table_statistics(call, &tables);
	return NULL;
}

static struct error *
flush_shard(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	(void)context;
	return store_flush(store, arena, table);
}

static struct error *
compact_shard(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	TRY(flush_shard(context, arena, store, table));
	return store_compact(store, arena, table);
}

static struct error *
collect_on_shard(void *context, struct arena *arena, struct store *store, struct uuid table)
{
	(void)context;
	return store_garbage_collect(store, arena, table);
}

static struct error *
run_flush(struct admin_call *call)
{
	return run_on_tables(call, flush_shard);
}

static struct error *
run_compact(struct admin_call *call)
{
	return run_on_tables(call, compact_shard);
}

static struct error *
run_garbagecollect(struct admin_call *call)
{
	const char *granularity = admin_argument(call, "granularity") ?: "ROW";
	if (strcasecmp(granularity, "ROW") != 0 && strcasecmp(granularity, "CELL") != 0)
		return error_invalid(call->arena, "the granularity is ROW or CELL, not '%s'",
				     granularity);
	return run_on_tables(call, collect_on_shard);
}

const struct admin_verb verb_flush = {
	.name = "flush",
	.help = "write memtables to files",
	.arguments = TABLES_ARGUMENTS,
	.changes = true,
	.unit = "tables",
	.access = ADMIN_OPERATE,
	.run = run_flush,
};

const struct admin_verb verb_compact = {
	.name = "compact",
	.help = "flush, and merge each table's files",
	.arguments = TABLES_ARGUMENTS,
	.changes = true,
	.unit = "tables",
	.access = ADMIN_OPERATE,
	.run = run_compact,
};

static const struct admin_option collect_options[] = {
	{"granularity", "g", "ROW|CELL", "has no effect: both kinds of dead data go"},
	{"jobs", "j", "N", "has no effect: each shard takes one file at a time"},
	{0},
};

const struct admin_verb verb_garbagecollect = {
	.name = "garbagecollect",
	.help = "rewrite each file in its place, without deleted data",
	.arguments = TABLES_ARGUMENTS,
	.options = collect_options,
	.changes = true,
	.unit = "tables",
	.access = ADMIN_OPERATE,
	.run = run_garbagecollect,
};
