/* querystats.c: the statements that this node has run most, without their values. */
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "query/monitor/survey.h"

static struct error *
run_querystats(struct admin_call *call)
{
	chosen_tables tables;
	TRY(admin_choose_tables(call, &tables));
	SCOPED(hash_map_free) struct hash_map by_id = {0};
	vec_for_each(table, &tables)
		hash_map_put(&by_id, uuid_slice(&table->id), table);
	query_tallies tallies = survey_tallies(call->target->services, call->arena);
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_open(out, "queries", '[');
	vec_for_each(item, &tallies) {
		const struct query_tally *tally = *item;
		const struct chosen_table *table = hash_map_get(&by_id, uuid_slice(&tally->table));
		if (table == NULL)
			continue;
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "table", table->name);
		json_add_string(out, "kind", request_kind_name(tally->kind));
		json_add_string(out, "statement", tally->outline);
		json_add_count(out, "count", tally->count);
		if (tally->samples > 0)
			json_add_count(out, "mean_nanoseconds", tally->sampled_ns / tally->samples);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}

static void
report_querystats(struct arena *arena, const struct json *answer)
{
#define ROW "%12s %10s  %-32s %s\n"
	printf(ROW, "Count", "Mean (ms)", "Table", "Statement");
	json_for_each(query, report_member(answer, "queries")) {
		bool is_timed = report_member(query, "mean_nanoseconds")->kind == JSON_NUMBER;
		double mean = report_number(query, "mean_nanoseconds") / MILLISECOND;
		printf(ROW, report_text(arena, query, "count"),
		       is_timed ? arena_printf(arena, "%.3f", mean) : "?",
		       report_table_name(arena, query), report_text(arena, query, "statement"));
	}
}

const struct admin_verb verb_querystats = {
	.name = "querystats",
	.help = "the statements that this node has run, without their values",
	.arguments = TABLES_ARGUMENTS,
	.access = ADMIN_READ,
	.run = run_querystats,
	.report = report_querystats,
};
