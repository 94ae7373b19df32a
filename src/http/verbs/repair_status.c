#include "http/verbs/repair_status.h"

#include "cluster/cluster.h"
#include "coordinator/repair/repair.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "runtime/clock.h"

void
answer_with_repair_status(struct admin_call *call)
{
	const char *keyspace = admin_argument(call, "keyspace");
	repair_status_vec all = repair_status(call->target->coordinators[0], call->arena);
	struct buffer *out = call->out;
	json_open(out, "repair", '[');
	vec_for_each(status, &all) {
		if (keyspace != NULL && strcmp(keyspace, status->keyspace) != 0)
			continue;
		json_open(out, NULL, '{');
		json_add_string(out, "keyspace", status->keyspace);
		json_add_string(out, "table", status->table);
		json_add_boolean(out, "up_to_date", status->is_current);
		int64_t age = status->is_current ? 0 : clock_wall_us() - status->repaired_at_us;
		if (status->repaired_at_us == 0)
			json_add_string(out, "age_seconds", NULL);
		else
			json_add_count(out, "age_seconds", (uint64_t)MAX(age, 0) / 1000000);
		bool is_held = status->holder != NO_NODE;
		struct address_text holder = cluster_member_name(
			call->target->clusters[0], is_held ? (node_id)status->holder : 0);
		json_add_string(out, "purging_held_by", is_held ? holder.text : NULL);
		json_add_string(out, "reason", status->reason);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static const char *
age_of(struct arena *arena, const struct json *table)
{
	if (report_has_value(table, "up_to_date", "true"))
		return "up to date";
	if (report_member(table, "age_seconds")->kind != JSON_NUMBER)
		return "never";
	double age = report_number(table, "age_seconds");
	if (age < 120)
		return arena_printf(arena, "%.0f s ago", age);
	return age < 7200 ? arena_printf(arena, "%.0f min ago", age / 60)
			  : arena_printf(arena, "%.0f h ago", age / 3600);
}

void
report_repair_status(struct arena *arena, const struct json *answer)
{
#define REPAIR_ROW "%-40s  %-12s  %s\n"
	const struct json *tables = report_member(answer, "repair");
	if (tables->first != NULL)
		printf(REPAIR_ROW, "Table", "Last repair", "Purging held back by");
	json_for_each(table, tables) {
		bool is_held = report_has_text(table, "purging_held_by");
		printf(REPAIR_ROW, report_table_name(arena, table), age_of(arena, table),
		       is_held ? arena_printf(arena, "%s: %s",
					      report_text(arena, table, "purging_held_by"),
					      report_text(arena, table, "reason"))
			       : "-");
	}
}
