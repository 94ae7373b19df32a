/* storage_tables.c: what each table's reads, writes and compactions cost on this node. */
#include "cluster/cluster.h"
#include "query/monitor/survey.h"
#include "query/system/rows.h"
#include "runtime/clock.h"
#include "runtime/mailbox.h"
#include "storage/compaction/control.h"
#include "storage/statistics/activity.h"
#include "types/timeuuid.h"

#define TABLE_KEY "keyspace_name text key, table_name text key, "
#define LATENCY_COLUMNS TABLE_KEY "count bigint, max_ms double, p50th_ms double, p99th_ms double"

/* Each shard in turn adds to it, while the reader waits. */
struct survey {
	struct system_rows *rows;
	struct uuid table;
	struct table_activity activity;
};

static void
add_activity(void *arg)
{
	struct survey *survey = arg;
	store_add_activity(rows_store(survey->rows), survey->table, &survey->activity);
}

static void
fill_by_table(struct system_rows *rows,
	      void (*set)(struct system_rows *rows, const struct table_activity *activity))
{
	const struct schema *schema = rows->state->schema;
	struct survey *survey = arena_new(rows->arena, struct survey);
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		*survey = (struct survey){rows, table->id};
		for (unsigned shard = 0; shard < core_count(); shard++)
			core_call(shard, add_activity, survey);
		rows_set_text(rows, "keyspace_name", table->keyspace);
		rows_set_text(rows, "table_name", table->name);
		set(rows, &survey->activity);
		rows_add(rows);
	}
}

static void
set_latency(struct system_rows *rows, uint64_t count, const struct distribution *nanoseconds)
{
	rows_set_integer(rows, "count", (int64_t)count);
	rows_set_double(rows, "max_ms", (double)nanoseconds->max / MILLISECOND);
	rows_set_double(rows, "p50th_ms",
			(double)distribution_quantile(nanoseconds, 0.5) / MILLISECOND);
	rows_set_double(rows, "p99th_ms",
			(double)distribution_quantile(nanoseconds, 0.99) / MILLISECOND);
}

static void
set_read_latency(struct system_rows *rows, const struct table_activity *activity)
{
	set_latency(rows, activity->reads, &activity->read_nanoseconds);
}

static void
set_write_latency(struct system_rows *rows, const struct table_activity *activity)
{
	set_latency(rows, activity->writes, &activity->write_nanoseconds);
}

static void
set_tombstones(struct system_rows *rows, const struct table_activity *activity)
{
	const struct distribution *dead = &activity->dead_rows_per_read;
	rows_set_integer(rows, "count", (int64_t)dead->count);
	rows_set_double(rows, "max", (double)dead->max);
	rows_set_double(rows, "p50th", (double)distribution_quantile(dead, 0.5));
	rows_set_double(rows, "p99th", (double)distribution_quantile(dead, 0.99));
}

static void
set_partition_size(struct system_rows *rows, const struct table_activity *activity)
{
	rows_set_integer(rows, "mebibytes",
			 (int64_t)(align_up(activity->partition_bytes.max, MIB) / MIB));
}

static void
fill_read_latency(struct system_rows *rows)
{
	fill_by_table(rows, set_read_latency);
}

static void
fill_write_latency(struct system_rows *rows)
{
	fill_by_table(rows, set_write_latency);
}

static void
fill_tombstones(struct system_rows *rows)
{
	fill_by_table(rows, set_tombstones);
}

static void
fill_partition_size(struct system_rows *rows)
{
	fill_by_table(rows, set_partition_size);
}

static void
fill_coordinated(struct system_rows *rows, enum request_kind kind)
{
	const struct schema *schema = rows->state->schema;
	for (size_t i = 0; i < schema->table_count; i++) {
		const struct table *table = schema->tables[i];
		struct latencies latencies;
		survey_latencies(rows->service->shards, &table->id, &latencies);
		rows_set_text(rows, "keyspace_name", table->keyspace);
		rows_set_text(rows, "table_name", table->name);
		set_latency(rows, latencies.nanoseconds[kind].count, &latencies.nanoseconds[kind]);
		rows_add(rows);
	}
}

static void
fill_coordinated_reads(struct system_rows *rows)
{
	fill_coordinated(rows, REQUEST_READ);
}

static void
fill_coordinated_scans(struct system_rows *rows)
{
	fill_coordinated(rows, REQUEST_SCAN);
}

static void
fill_coordinated_writes(struct system_rows *rows)
{
	fill_coordinated(rows, REQUEST_WRITE);
}

struct task_list {
	struct system_rows *rows;
	compaction_reports reports;
};

static void
list_tasks(void *arg)
{
	struct task_list *list = arg;
	store_list_compactions(rows_store(list->rows), list->rows->arena, &list->reports);
}

static void
add_task(struct system_rows *rows, unsigned shard, const struct compaction_report *report)
{
	const struct table *table = schema_table_by_id(rows->state->schema, report->table);
	if (table == NULL)
		return;
	rows_set_text(rows, "keyspace_name", table->keyspace);
	rows_set_text(rows, "table_name", table->name);
	rows_set_uuid(rows, "task_id", timeuuid_from_micros(0, report->id * core_count() + shard));
	rows_set_text(rows, "kind", report->kind);
	rows_set_integer(rows, "progress", (int64_t)report->done_bytes);
	rows_set_integer(rows, "total", (int64_t)report->total_bytes);
	rows_set_double(rows, "completion_ratio",
			(double)report->done_bytes / (double)MAX(report->total_bytes, 1));
	rows_set_text(rows, "unit", "bytes");
	rows_add(rows);
}

static void
fill_tasks(struct system_rows *rows)
{
	for (unsigned shard = 0; shard < core_count(); shard++) {
		struct task_list list = {rows};
		core_call(shard, list_tasks, &list);
		vec_for_each(report, &list.reports)
			add_task(rows, shard, report);
	}
}

const struct system_table storage_tables[] = {
	{"system_views", "local_read_latency", "Reads of one partition from this node's storage",
	 LATENCY_COLUMNS, fill_read_latency},
	{"system_views", "local_write_latency", "Writes to this node's storage", LATENCY_COLUMNS,
	 fill_write_latency},
	{"system_views", "coordinator_read_latency",
	 "Reads of named partitions that this node coordinated", LATENCY_COLUMNS,
	 fill_coordinated_reads},
	{"system_views", "coordinator_scan_latency", "Other reads that this node coordinated",
	 LATENCY_COLUMNS, fill_coordinated_scans},
	{"system_views", "coordinator_write_latency", "Writes that this node coordinated",
	 LATENCY_COLUMNS, fill_coordinated_writes},
	{"system_views", "tombstones_per_read", "The dead rows that a read of one partition passes",
	 TABLE_KEY "count bigint, max double, p50th double, p99th double", fill_tombstones},
	{"system_views", "max_partition_size", "The largest partition in any one file",
	 TABLE_KEY "mebibytes bigint", fill_partition_size},
	{"system_views", "sstable_tasks", "The compactions under way",
	 "keyspace_name text key, table_name text asc, task_id timeuuid asc, "
	 "completion_ratio double, kind text, progress bigint, total bigint, unit text",
	 fill_tasks},
	{0},
};
