#include "http/verbs/tablestats.h"

#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/runtime.h"
#include "storage/store.h"

struct survey {
	const struct admin_target *target;
	struct uuid table;
	struct table_statistics statistics;
};

static void
survey_shard(void *arg)
{
	struct survey *survey = arg;
	store_add_statistics(admin_store(survey->target), survey->table, &survey->statistics);
}

void
answer_with_table_statistics(struct admin_call *call, const chosen_tables *tables)
{
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_open(out, "tables", '[');
	vec_for_each(table, tables) {
		struct survey survey = {call->target, table->id};
		for (unsigned core = 0; core < core_count(); core++)
			core_call(core, survey_shard, &survey);
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", table->keyspace);
		json_add_string(out, "name", table->name);
		json_add_count(out, "file_count", survey.statistics.file_count);
		json_add_count(out, "file_bytes", survey.statistics.file_bytes);
		json_add_count(out, "partitions", survey.statistics.partitions);
		json_add_count(out, "memtable_bytes", survey.statistics.memtable_bytes);
		json_close(out, '}');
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

static void
report_tables(struct arena *arena, const struct json *answer)
{
	static const struct report_field fields[] = {
		{"SSTable count", "file_count", report_text},
		{"Space used (live)", "file_bytes", report_text},
		{"Number of partitions (estimate)", "partitions", report_text},
		{"Memtable data size", "memtable_bytes", report_text},
	};
	json_for_each(table, report_member(answer, "tables")) {
		printf("Table: %s.%s\n", report_text(arena, table, "keyspace"),
		       report_text(arena, table, "name"));
		report_fields(arena, table, "\t", 0, fields, ARRAY_SIZE(fields));
	}
}

const struct admin_verb verb_tablestats = {
	.name = "tablestats",
	.help = "the files and memory that tables take",
	.arguments = TABLES_ARGUMENTS,
	.run = run_tablestats,
	.report = report_tables,
};
