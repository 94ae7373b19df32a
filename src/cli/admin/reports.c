#include "cli/admin/reports.h"

#include <stdio.h>

static const struct json *
member_of(const struct json *object, const char *key)
{
	static const struct json missing = {.kind = JSON_NULL};
	return (object->kind == JSON_OBJECT ? json_member(object, key) : NULL) ?: &missing;
}

/** Names come from other nodes, and must not drive the terminal. */
static const char *
printable(struct arena *arena, const struct json *value)
{
	if (value->kind == JSON_NULL || slice_is_null(value->text))
		return "?";
	char *text = arena_string(arena, value->text);
	for (char *at = text; *at != '\0'; at++) {
		if ((uint8_t)*at < ' ' || *at == 0x7f)
			*at = '?';
	}
	return text;
}

static const char *
text_of(struct arena *arena, const struct json *object, const char *key)
{
	return printable(arena, member_of(object, key));
}

static bool
has_value(const struct json *object, const char *key, const char *value)
{
	return slice_equal(member_of(object, key)->text, slice_of_string(value));
}

static const char *
bytes_of(struct arena *arena, const struct json *object, const char *key)
{
	static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
	double amount = strtod(text_of(arena, object, key), NULL);
	size_t unit = 0;
	for (; amount >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		amount /= 1024;
	return arena_printf(arena, "%.*f %s", unit > 0 ? 2 : 0, amount, units[unit]);
}

static const char *
share_of(struct arena *arena, const struct json *node)
{
	if (member_of(node, "owns")->kind != JSON_NUMBER)
		return "?";
	return arena_printf(arena, "%.1f%%", 100 * strtod(text_of(arena, node, "owns"), NULL));
}

/** Call @print for each data centre that @rows name, in order of first appearance. */
static void
for_each_datacenter(struct arena *arena, const struct json *answer, const char *rows,
		    void (*print)(struct arena *arena, const struct json *answer, const char *name))
{
	json_for_each(row, member_of(answer, rows)) {
		const char *name = arena_string(arena, member_of(row, "datacenter")->text);
		const struct json *first = member_of(answer, rows)->first;
		while (!has_value(first, "datacenter", name))
			first = first->next;
		if (first != row)
			continue;
		int width = printf("Datacenter: %s\n", text_of(arena, row, "datacenter")) - 1;
		printf("%s\n", (char *)memset(arena_calloc(arena, (size_t)width + 1, 1), '=',
					      (size_t)width));
		print(arena, answer, name);
		putchar('\n');
	}
}

static const char *
ownership_heading(const struct json *answer)
{
	return member_of(answer, "keyspace")->kind == JSON_STRING ? "Owns (effective)" : "Owns";
}

static void
print_status_of(struct arena *arena, const struct json *answer, const char *datacenter)
{
#define STATUS_ROW "%s%s  %-15s  %-10s  %-6s  %-16s  %-36s  %s\n"
	puts("Status=Up/Down\n|/ State=Normal/Leaving/Joining/Moving");
	printf(STATUS_ROW, "-", "-", "Address", "Load", "Tokens", ownership_heading(answer),
	       "Host ID", "Rack");
	json_for_each(node, member_of(answer, "nodes")) {
		if (has_value(node, "datacenter", datacenter))
			printf(STATUS_ROW, has_value(node, "up", "true") ? "U" : "D",
			       has_value(node, "state", "normal") ? "N" : "J",
			       text_of(arena, node, "address"), bytes_of(arena, node, "load_bytes"),
			       text_of(arena, node, "token_count"), share_of(arena, node),
			       text_of(arena, node, "host_id"), text_of(arena, node, "rack"));
	}
}

void
report_status(struct arena *arena, const struct json *answer)
{
	for_each_datacenter(arena, answer, "nodes", print_status_of);
}

static void
print_ring_of(struct arena *arena, const struct json *answer, const char *datacenter)
{
#define RING_ROW "%-15s  %-10s  %-6s  %-7s  %-10s  %-16s  %s\n"
	printf(RING_ROW, "Address", "Rack", "Status", "State", "Load", ownership_heading(answer),
	       "Token");
	json_for_each(token, member_of(answer, "tokens")) {
		const struct json *node = member_of(answer, "nodes")->first;
		while (node != NULL && !slice_equal(member_of(node, "host_id")->text,
						    member_of(token, "host_id")->text))
			node = node->next;
		if (node != NULL && has_value(node, "datacenter", datacenter))
			printf(RING_ROW, text_of(arena, node, "address"),
			       text_of(arena, node, "rack"),
			       has_value(node, "up", "true") ? "Up" : "Down",
			       has_value(node, "state", "normal") ? "Normal" : "Joining",
			       bytes_of(arena, node, "load_bytes"), share_of(arena, node),
			       text_of(arena, token, "token"));
	}
}

void
report_ring(struct arena *arena, const struct json *answer)
{
	for_each_datacenter(arena, answer, "nodes", print_ring_of);
}

struct field {
	const char *label;
	const char *key;
	const char *(*format)(struct arena *arena, const struct json *object, const char *key);
};

static void
print_fields(struct arena *arena, const struct json *object, const char *indent, int width,
	     const struct field *fields, size_t count)
{
	for (const struct field *field = fields; field < fields + count; field++)
		printf("%s%-*s: %s\n", indent, width, field->label,
		       field->format(arena, object, field->key));
}

void
report_info(struct arena *arena, const struct json *answer)
{
	static const struct field fields[] = {
		{"ID", "host_id", text_of},
		{"Mode", "mode", text_of},
		{"Gossip active", "serving", text_of},
		{"Native Transport active", "serving", text_of},
		{"Load", "load_bytes", bytes_of},
		{"Uptime (seconds)", "uptime_seconds", text_of},
		{"Memory", "memory_bytes", bytes_of},
		{"Shards", "shards", text_of},
		{"Data Center", "datacenter", text_of},
		{"Rack", "rack", text_of},
		{"Tokens", "token_count", text_of},
	};
	print_fields(arena, answer, "", 23, fields, ARRAY_SIZE(fields));
}

static void
print_joined(struct arena *arena, const struct json *container)
{
	json_for_each(item, container)
		printf("%s%s%s%s", item == container->first ? "" : ", ",
		       container->kind == JSON_OBJECT ? arena_string(arena, item->key) : "",
		       container->kind == JSON_OBJECT ? "=" : "", printable(arena, item));
}

void
report_cluster(struct arena *arena, const struct json *answer)
{
	static const struct field fields[] = {
		{"Name", "name", text_of},
		{"ID", "id", text_of},
		{"Snitch", "snitch", text_of},
		{"Partitioner", "partitioner", text_of},
		{"Metadata log position", "log_position", text_of},
	};
	puts("Cluster Information:");
	print_fields(arena, answer, "\t", 0, fields, ARRAY_SIZE(fields));
	puts("\tSchema versions:");
	json_for_each(version, member_of(answer, "schema_versions")) {
		printf("\t\t%.*s: [", SLICE_PRINT(version->key));
		print_joined(arena, version);
		puts("]");
	}
	puts("\nKeyspaces:");
	json_for_each(keyspace, member_of(answer, "keyspaces")) {
		printf("\t%.*s -> {", SLICE_PRINT(keyspace->key));
		print_joined(arena, keyspace);
		puts("}");
	}
}

void
report_endpoints(struct arena *arena, const struct json *answer)
{
	json_for_each(address, member_of(answer, "endpoints"))
		puts(printable(arena, address));
}

void
report_tables(struct arena *arena, const struct json *answer)
{
	static const struct field fields[] = {
		{"SSTable count", "file_count", text_of},
		{"Space used (live)", "file_bytes", text_of},
		{"Number of partitions (estimate)", "partitions", text_of},
		{"Memtable data size", "memtable_bytes", text_of},
	};
	json_for_each(table, member_of(answer, "tables")) {
		printf("Table: %s.%s\n", text_of(arena, table, "keyspace"),
		       text_of(arena, table, "name"));
		print_fields(arena, table, "\t", 0, fields, ARRAY_SIZE(fields));
	}
}
