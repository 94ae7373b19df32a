/* maintenance.c: verbs that write a table's files anew. */
#include "http/verbs/tablestats.h"
#include "storage/store.h"

static struct error *
run_on_tables(struct admin_call *call, table_task_fn *task)
{
	chosen_tables tables;
	TRY(admin_choose_tables(call, &tables));
	progress_expect(&call->progress, tables.count);
	vec_for_each(table, &tables) {
		TRY(admin_on_shards(call, table, task, NULL));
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
run_flush(struct admin_call *call)
{
	return run_on_tables(call, flush_shard);
}

static struct error *
run_compact(struct admin_call *call)
{
	return run_on_tables(call, compact_shard);
}

const struct admin_verb verb_flush = {
	.name = "flush",
	.help = "write memtables to files",
	.arguments = TABLES_ARGUMENTS,
	.changes = true,
	.unit = "tables",
	.run = run_flush,
};

const struct admin_verb verb_compact = {
	.name = "compact",
	.help = "flush, and merge each table's files",
	.arguments = TABLES_ARGUMENTS,
	.changes = true,
	.unit = "tables",
	.run = run_compact,
};
