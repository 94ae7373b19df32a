#include "query/monitor/slow_log.h"

#include "cql/outline.h"
#include "runtime/address.h"
#include "runtime/log_format.h"

enum {
	LINES_PER_SECOND = 10
};

void
slow_log_write(struct query_monitor *monitor, const struct observation *seen, uint64_t elapsed_ns)
{
	if (monitor->logged_this_second == LINES_PER_SECOND) {
		monitor->unlogged++;
		return;
	}
	monitor->logged_this_second++;
	const struct request *request = seen->request;
	struct arena *arena = request->arena;
	struct address client;
	bool has_client = address_from_bytes(request->client_address, 0, &client);
	struct address_text host =
		has_client ? address_format_host(client) : (struct address_text){0};
	const struct table *table = seen->table;
	/* An error's message may quote a value, so only its code is given. */
	const struct log_field all[] = {
		{"milliseconds", .number = MAX(elapsed_ns / MILLISECOND, 1)},
		{"kind", request_kind_name(seen->kind)},
		{"table",
		 table ? arena_printf(arena, "%s.%s", table->keyspace, table->name) : NULL},
		{"consistency", consistency_name(request->consistency)},
		{"client", host.text},
		{"user", request->caller.name},
		{"batch_size", .number = seen->batch_size},
		{"error_code",
		 seen->error ? arena_printf(arena, "0x%04x", seen->error->code) : NULL},
		{"unlogged_before", .number = monitor->unlogged},
		{"statement", cql_outline(arena, seen->text)},
	};
	struct log_field fields[ARRAY_SIZE(all)];
	size_t count = 0;
	for (size_t index = 0; index < ARRAY_SIZE(all); index++) {
		if (all[index].text != NULL || all[index].number != 0)
			fields[count++] = all[index];
	}
	log_with_fields(LOG_LEVEL_WARN, "slow request", fields, count);
	monitor->unlogged = 0;
}
