/* tablestats.c: tablestats and tablehistograms: what each table holds here, and what it costs. */
#include "http/verbs/tablestats.h"

#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/runtime.h"
#include "storage/compaction/control.h"

static const struct percentile {
	const char *key;
	const char *label;
	double fraction;
} percentiles[] = {
	{"p50", "50%", 0.5},  {"p75", "75%", 0.75}, {"p95", "95%", 0.95},
	{"p98", "98%", 0.98}, {"p99", "99%", 0.99},
};

void
table_figures_add_shard(void *arg)
{
	struct table_figures *figures = arg;
	struct store *store = admin_store(figures->target);
	store_add_statistics(store, figures->table->id, &figures->statistics);
	store_add_shape(store, figures->table->id, &figures->shape);
	store_add_activity(store, figures->table->id, &figures->activity);
}

static double
ratio(uint64_t part, uint64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

static void
add_distribution(struct buffer *out, const char *key, const struct distribution *distribution)
{
	json_open(out, key, '{');
	json_add_count(out, "count", distribution->count);
	json_add_fraction(out, "mean", ratio(distribution->sum, distribution->count));
	json_add_count(out, "min", distribution->min);
	for (size_t index = 0; index < ARRAY_SIZE(percentiles); index++)
		json_add_count(out, percentiles[index].key,
			       distribution_quantile(distribution, percentiles[index].fraction));
	json_add_count(out, "max", distribution->max);
	json_close(out, '}');
}

static void
add_table(struct buffer *out, const struct table_figures *figures)
{
	const struct table_shape *shape = &figures->shape;
	const struct table_activity *activity = &figures->activity;
	json_open(out, NULL, '{');
	json_add_string(out, "keyspace", figures->table->keyspace);
	json_add_string(out, "name", figures->table->name);
	json_add_string(out, "id", uuid_format(figures->table->id).text);
	json_add_count(out, "file_count", figures->statistics.file_count);
	json_add_count(out, "file_bytes", figures->statistics.file_bytes);
	json_add_count(out, "partitions", figures->statistics.partitions);
	json_add_count(out, "memtable_bytes", figures->statistics.memtable_bytes);
	json_add_count(out, "runs", shape->runs);
	json_open(out, "files_by_level", '[');
	for (size_t level = 0; level < COMPACTION_LEVELS; level++)
		json_add_count(out, NULL, shape->level_files[level]);
	json_close(out, ']');
	json_add_count(out, "time_windows", shape->windows);
	json_add_count(out, "pending_compactions", shape->pending_compactions);
	json_add_fraction(out, "compression_ratio",
			  ratio(figures->statistics.file_bytes, shape->data_bytes));
	json_add_fraction(out, "droppable_ratio",
			  ratio(shape->droppable_fragments, shape->fragments));
	json_add_count(out, "reads", activity->reads);
	json_add_count(out, "writes", activity->writes);
	add_distribution(out, "read_nanoseconds", &activity->read_nanoseconds);
	add_distribution(out, "write_nanoseconds", &activity->write_nanoseconds);
	add_distribution(out, "files_per_read", &activity->files_per_read);
	add_distribution(out, "tombstones_per_read", &activity->dead_rows_per_read);
	add_distribution(out, "partition_bytes", &activity->partition_bytes);
	add_distribution(out, "partition_rows", &activity->partition_rows);
	json_close(out, '}');
}

void
answer_with_table_statistics(struct admin_call *call, const chosen_tables *tables)
{
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_add_boolean(out, "human_readable", admin_flag(call, "human-readable"));
	json_open(out, "tables", '[');
	vec_for_each(table, tables) {
		struct table_figures figures = {call->target, table};
		for (unsigned core = 0; core < core_count(); core++)
			core_call(core, table_figures_add_shard, &figures);
		add_table(out, &figures);
		fiber_maybe_yield();
	}
	json_close(out, ']');
	json_close(out, '}');
}

static struct error *
run_tablestats(struct admin_call *call)
{
	chosen_tables tables;
	TRY(admin_choose_tables(call, &tables));
	answer_with_table_statistics(call, &tables);
	return NULL;
}

static const char *
milliseconds_of(struct arena *arena, const struct json *table, const char *key)
{
	const struct json *times = report_member(table, key);
	if (report_number(times, "count") == 0)
		return "NaN ms";
	return arena_printf(arena, "%.3f ms", report_number(times, "mean") / MILLISECOND);
}

static const char *
mean_of(struct arena *arena, const struct json *table, const char *key)
{
	return arena_printf(arena, "%.1f", report_number(report_member(table, key), "mean"));
}

static const char *
max_of(struct arena *arena, const struct json *table, const char *key)
{
	return report_text(arena, report_member(table, key), "max");
}

static const char *
ratio_of(struct arena *arena, const struct json *table, const char *key)
{
	return arena_printf(arena, "%.5f", report_number(table, key));
}

static const char *
list_of(struct arena *arena, const struct json *table, const char *key)
{
	struct buffer out = buffer_in(arena);
	json_for_each(item, report_member(table, key))
		buffer_printf(&out, "%s%s", out.len > 0 ? ", " : "", report_printable(arena, item));
	return arena_printf(arena, "[%s]", buffer_string(&out));
}

static const char *
whole_of(struct arena *arena, const struct json *object, const char *key)
{
	return arena_printf(arena, "%.0f", report_number(object, key));
}

static void
report_table(struct arena *arena, const struct json *table, report_format *size_of)
{
	const struct report_field fields[] = {
		{"Table ID", "id", report_text},
		{"SSTable count", "file_count", report_text},
		{"SSTable runs", "runs", report_text},
		{"SSTables in each level", "files_by_level", list_of},
		{"Space used (live)", "file_bytes", size_of},
		{"SSTable Compression Ratio", "compression_ratio", ratio_of},
		{"Number of partitions (estimate)", "partitions", report_text},
		{"Memtable data size", "memtable_bytes", size_of},
		{"Pending compactions", "pending_compactions", report_text},
		{"Local read count", "reads", report_text},
		{"Local read latency", "read_nanoseconds", milliseconds_of},
		{"Local write count", "writes", report_text},
		{"Local write latency", "write_nanoseconds", milliseconds_of},
		{"Average SSTables per read", "files_per_read", mean_of},
		{"Average tombstones per slice", "tombstones_per_read", mean_of},
		{"Maximum tombstones per slice", "tombstones_per_read", max_of},
		{"Droppable tombstone ratio", "droppable_ratio", ratio_of},
	};
	const struct report_field sizes[] = {
		{"Compacted partition minimum bytes", "min", size_of},
		{"Compacted partition maximum bytes", "max", size_of},
		{"Compacted partition mean bytes", "mean", size_of},
	};
	printf("Table: %s.%s\n", report_text(arena, table, "keyspace"),
	       report_text(arena, table, "name"));
	report_fields(arena, table, "\t", 0, fields, ARRAY_SIZE(fields));
	report_fields(arena, report_member(table, "partition_bytes"), "\t", 0, sizes,
		      ARRAY_SIZE(sizes));
}

static void
report_tablestats(struct arena *arena, const struct json *answer)
{
	json_for_each(table, report_member(answer, "tables"))
		report_table(arena, table,
			     report_has_value(answer, "human_readable", "true") ? report_bytes
										: whole_of);
}

static void
print_percentile(const struct json *table, const char *label, const char *key)
{
	static const char *const columns[] = {"files_per_read", "tombstones_per_read",
					      "partition_bytes", "partition_rows"};
	printf("%-10s%15.2f%15.2f", label,
	       report_number(report_member(table, "read_nanoseconds"), key) / MICROSECOND,
	       report_number(report_member(table, "write_nanoseconds"), key) / MICROSECOND);
	for (size_t index = 0; index < ARRAY_SIZE(columns); index++)
		printf("%15.0f", report_number(report_member(table, columns[index]), key));
	putchar('\n');
}

static void
report_histograms(struct arena *arena, const struct json *answer)
{
#define HEADING "%-10s%15s%15s%15s%15s%15s%15s\n"
	json_for_each(table, report_member(answer, "tables")) {
		printf("%s/%s histograms\n", report_text(arena, table, "keyspace"),
		       report_text(arena, table, "name"));
		printf(HEADING, "Percentile", "Read Latency", "Write Latency", "SSTables",
		       "Tombstones", "Partition Size", "Row Count");
		printf("%25s%15s%45s\n", "(micros)", "(micros)", "(bytes)");
		for (size_t index = 0; index < ARRAY_SIZE(percentiles); index++)
			print_percentile(table, percentiles[index].label, percentiles[index].key);
		print_percentile(table, "Min", "min");
		print_percentile(table, "Max", "max");
		putchar('\n');
	}
}

static const struct admin_option options[] = {
	{"human-readable", "H", NULL, "give sizes in KiB, MiB and so on"},
	{0},
};

const struct admin_verb verb_tablestats = {
	.name = "tablestats",
	.help = "what tables hold here, and what their reads and writes cost",
	.arguments = TABLES_ARGUMENTS,
	.options = options,
	.access = ADMIN_READ,
	.run = run_tablestats,
	.report = report_tablestats,
};

const struct admin_verb verb_tablehistograms = {
	.name = "tablehistograms",
	.help = "percentiles of latency, files and tombstones per read, and partition size",
	.arguments = "[KEYSPACE [TABLE]]",
	.access = ADMIN_READ,
	.run = run_tablestats,
	.report = report_histograms,
};
