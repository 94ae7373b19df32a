#include "http/verbs/compactionstats.h"

#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/runtime.h"
#include "storage/compaction/control.h"
#include "storage/integrity/integrity.h"

struct listing {
	const struct admin_target *target;
	struct arena *arena;
	compaction_reports reports;
	const stored_tables *tables;
	uint64_t *pending; /* By table. */
};

static void
list_on_shard(void *arg)
{
	struct listing *listing = arg;
	size_t first = listing->reports.count;
	store_list_compactions(admin_store(listing->target), listing->arena, &listing->reports);
	for (size_t index = first; index < listing->reports.count; index++)
		listing->reports.items[index].id =
			listing->reports.items[index].id * core_count() + core_index();
}

compaction_reports
admin_list_compactions(const struct admin_target *target, struct arena *arena)
{
	struct listing listing = {target, arena};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, list_on_shard, &listing);
	return listing.reports;
}

static void
count_pending(void *arg)
{
	struct listing *listing = arg;
	for (size_t index = 0; index < listing->tables->count; index++) {
		struct table_shape shape = {0};
		store_add_shape(admin_store(listing->target), listing->tables->items[index].id,
				&shape);
		listing->pending[index] += shape.pending_compactions;
	}
}

static void
add_pending(struct admin_call *call, const stored_tables *tables)
{
	struct listing listing = {call->target, .tables = tables,
				  .pending = arena_array(call->arena, uint64_t, tables->count)};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, count_pending, &listing);
	uint64_t total = 0;
	json_open(call->out, "pending_by_table", '[');
	for (size_t index = 0; index < tables->count; index++) {
		total += listing.pending[index];
		if (listing.pending[index] == 0)
			continue;
		json_open(call->out, NULL, '{');
		json_add_string(call->out, "keyspace", tables->items[index].keyspace);
		json_add_string(call->out, "table", tables->items[index].name);
		json_add_count(call->out, "pending", listing.pending[index]);
		json_close(call->out, '}');
	}
	json_close(call->out, ']');
	json_add_count(call->out, "pending", total);
}

static void
add_compaction(struct buffer *out, const struct compaction_report *report,
	       const stored_tables *tables)
{
	vec_for_each(table, tables) {
		if (!uuid_equal(table->id, report->table))
			continue;
		json_open(out, NULL, '{');
		json_add_count(out, "id", report->id);
		json_add_string(out, "kind", report->kind);
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "table", table->name);
		json_add_count(out, "done_bytes", report->done_bytes);
		json_add_count(out, "total_bytes", report->total_bytes);
		json_close(out, '}');
	}
}

struct totals {
	uint64_t compactions;
	uint64_t bytes;
};

static void
add_totals(void *arg)
{
	struct totals *totals = arg;
	totals->compactions += counters_get(core_counters(), "compactions");
	totals->bytes += counters_get(core_counters(), "compaction_input_bytes");
}

static struct error *
run_compactionstats(struct admin_call *call)
{
	struct buffer *out = call->out;
	stored_tables tables = store_list_tables(admin_store(call->target), call->arena);
	compaction_reports reports = admin_list_compactions(call->target, call->arena);
	struct totals totals = {0};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_totals, &totals);
	json_open(out, NULL, '{');
	json_add_boolean(out, "human_readable", admin_flag(call, "human-readable"));
	add_pending(call, &tables);
	json_add_count(out, "completed", totals.compactions);
	json_add_count(out, "compacted_bytes", totals.bytes);
	json_open(out, "running", '[');
	vec_for_each(report, &reports)
		add_compaction(out, report, &tables);
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}

static void
report_compactionstats(struct arena *arena, const struct json *answer)
{
#define ROW "%-8s %-20s %-16s %-24s %12s %12s %8s\n"
	report_format *size_of =
		report_has_value(answer, "human_readable", "true") ? report_bytes : report_text;
	printf("pending tasks: %s\n", report_text(arena, answer, "pending"));
	json_for_each(table, report_member(answer, "pending_by_table"))
		printf("- %s: %s\n", report_table_name(arena, table),
		       report_text(arena, table, "pending"));
	printf("compactions completed: %s\ndata compacted: %s\n",
	       report_text(arena, answer, "completed"), size_of(arena, answer, "compacted_bytes"));
	const struct json *running = report_member(answer, "running");
	if (running->count > 0)
		printf("\n" ROW, "id", "compaction type", "keyspace", "table", "completed", "total",
		       "progress");
	json_for_each(item, running) {
		double total = MAX(report_number(item, "total_bytes"), 1);
		printf(ROW, report_text(arena, item, "id"), report_text(arena, item, "kind"),
		       report_text(arena, item, "keyspace"), report_text(arena, item, "table"),
		       size_of(arena, item, "done_bytes"), size_of(arena, item, "total_bytes"),
		       arena_printf(arena, "%.2f%%",
				    100 * report_number(item, "done_bytes") / total));
	}
}

static const struct admin_option options[] = {
	{"human-readable", "H", NULL, "give sizes in KiB, MiB and so on"},
	{0},
};

const struct admin_verb verb_compactionstats = {
	.name = "compactionstats",
	.help = "the compactions that are under way, and those that are due",
	.options = options,
	.access = ADMIN_READ,
	.run = run_compactionstats,
	.report = report_compactionstats,
};
