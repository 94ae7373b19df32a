/* tables.c: the series of each table. */
#include "coordinator/repair/repair.h"
#include "http/metrics/exposition.h"
#include "http/metrics/metrics.h"
#include "http/verbs/tablestats.h"
#include "query/monitor/survey.h"
#include "runtime/runtime.h"

enum {
	DOUBLINGS_PER_BUCKET = 2,
	TABLES_PER_VISIT = 32,
};

enum family {
	REQUESTS,
	READS,
	WRITES,
	DEAD_ROWS,
	FILES,
	FILE_BYTES,
	MEMTABLE_BYTES,
	PENDING_COMPACTIONS,
	LARGEST_PARTITION,
	REPAIR_AGE,
	FAMILIES,
};

static const struct {
	const char *name;
	const char *type;
	const char *help;
} families[FAMILIES] = {
	[REQUESTS] = {"table_request_duration_seconds", "histogram",
		      "Requests on the table that this node coordinated."},
	[READS] = {"table_local_read_duration_seconds", "histogram",
		   "Reads of one partition from this node's storage, by samples."},
	[WRITES] = {"table_local_write_duration_seconds", "histogram",
		    "Writes to this node's storage, with the log's sync, by samples."},
	[DEAD_ROWS] = {"table_dead_rows_read_total", "counter",
		       "Deleted and expired rows that reads of one partition stepped over."},
	[FILES] = {"table_files", "gauge", "SSTables."},
	[FILE_BYTES] = {"table_file_bytes", "gauge", "The size of the SSTables on disk."},
	[MEMTABLE_BYTES] = {"table_memtable_bytes", "gauge", "Data that is not yet flushed."},
	[PENDING_COMPACTIONS] = {"table_pending_compactions", "gauge", "Due, but not begun."},
	[LARGEST_PARTITION] = {"table_largest_partition_bytes", "gauge",
			       "The largest partition in any one file, uncompressed."},
	[REPAIR_AGE] = {"table_repair_age_seconds", "gauge",
			"How far behind repair is: 0 if it is up to date, the uptime if it has "
			"never ended."},
};

struct series {
	struct admin_call *call;
	struct buffer samples[FAMILIES]; /* Those of one family must stand together. */
};

/* A visit to a busy shard waits for its turn, so each one reads many tables. */
struct visit {
	struct reading {
		struct table_figures figures;
		struct latencies latencies;
	} readings[TABLES_PER_VISIT];
	size_t count;
};

static const char *
labels_of(struct arena *arena, const char *keyspace, const char *table)
{
	return metric_label(arena, metric_label(arena, "", "keyspace", keyspace), "table", table);
}

static void
put(struct series *series, enum family family, const char *labels, uint64_t value)
{
	metric_put(&series->samples[family], families[family].name, labels, value);
}

/* Idle tables would only fill the page. */
static void
put_durations(struct series *series, enum family family, const char *labels,
	      const struct distribution *nanoseconds)
{
	if (nanoseconds->count > 0)
		metric_put_durations(&series->samples[family], families[family].name, labels,
				     nanoseconds, DOUBLINGS_PER_BUCKET);
}

static void
put_table(struct series *series, const struct reading *reading)
{
	const struct table_figures *figures = &reading->figures;
	struct arena *arena = series->call->arena;
	const char *labels = labels_of(arena, figures->table->keyspace, figures->table->name);
	for (size_t kind = 0; kind < REQUEST_OTHER; kind++)
		put_durations(series, REQUESTS,
			      metric_label(arena, labels, "kind", request_kind_name(kind)),
			      &reading->latencies.nanoseconds[kind]);
	put_durations(series, READS, labels, &figures->activity.read_nanoseconds);
	put_durations(series, WRITES, labels, &figures->activity.write_nanoseconds);
	put(series, DEAD_ROWS, labels, figures->activity.dead_rows_per_read.sum);
	put(series, FILES, labels, figures->statistics.file_count);
	put(series, FILE_BYTES, labels, figures->statistics.file_bytes);
	put(series, MEMTABLE_BYTES, labels, figures->statistics.memtable_bytes);
	put(series, PENDING_COMPACTIONS, labels, figures->shape.pending_compactions);
	put(series, LARGEST_PARTITION, labels, figures->activity.partition_bytes.max);
}

static void
read_on_shard(void *arg)
{
	struct visit *visit = arg;
	for (size_t index = 0; index < visit->count; index++) {
		struct table_figures *figures = &visit->readings[index].figures;
		table_figures_add_shard(figures);
		survey_add_table(figures->target->services[core_index()], &figures->table->id,
				 &visit->readings[index].latencies);
		fiber_maybe_yield();
	}
}

static void
put_tables(struct series *series, chosen_tables tables)
{
	struct visit *visit = xmalloc(sizeof(*visit));
	for (size_t first = 0; first < tables.count; first += visit->count) {
		visit->count = MIN(tables.count - first, TABLES_PER_VISIT);
		for (size_t index = 0; index < visit->count; index++)
			visit->readings[index] = (struct reading){
				{series->call->target, &tables.items[first + index]}};
		for (unsigned core = 0; core < core_count(); core++)
			core_call(core, read_on_shard, visit);
		for (size_t index = 0; index < visit->count; index++) {
			put_table(series, &visit->readings[index]);
			fiber_maybe_yield();
		}
	}
	free(visit);
}

static void
put_repair_ages(struct series *series)
{
	struct admin_call *call = series->call;
	repair_status_vec all = repair_status(call->target->coordinators[0], call->arena);
	vec_for_each(status, &all) {
		uint64_t age =
			status->repaired_at_us == 0
				? clock_monotonic_ns() - call->target->started_at
				: (uint64_t)MAX(clock_wall_us() - status->repaired_at_us, 0) *
					  MICROSECOND;
		put(series, REPAIR_AGE, labels_of(call->arena, status->keyspace, status->table),
		    status->is_current ? 0 : age / SECOND);
	}
}

void
metrics_put_tables(struct admin_call *call)
{
	struct series series = {call};
	put_tables(&series, admin_all_tables(call));
	put_repair_ages(&series);
	for (size_t family = 0; family < FAMILIES; family++) {
		metric_declare(call->out, families[family].name, families[family].type,
			       families[family].help);
		buffer_put(call->out, buffer_slice(&series.samples[family]));
		buffer_free(&series.samples[family]);
	}
}
