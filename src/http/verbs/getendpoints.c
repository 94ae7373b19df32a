/* getendpoints.c: the replicas of a partition key. */
#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "row/key.h"
#include "types/literal.h"

/** The text up to the next colon that has no backslash before it; NULL after the last. */
static const char *
next_component(struct arena *arena, const char **rest)
{
	if (*rest == NULL)
		return NULL;
	struct buffer component = buffer_in(arena);
	const char *at = *rest;
	for (; *at != '\0' && *at != ':'; at++) {
		at += at[0] == '\\' && at[1] == ':';
		buffer_put_u8(&component, (uint8_t)*at);
	}
	*rest = *at == ':' ? at + 1 : NULL;
	return buffer_string(&component);
}

static struct error *
parse_key(struct arena *arena, const struct table *table, const char *text, struct slice *values)
{
	uint32_t count = table->partition_key_count;
	for (uint32_t index = 0; index < count; index++) {
		const struct column *column = &table->columns[index];
		const char *component = count == 1 ? text : next_component(arena, &text);
		if (component == NULL || (count > 1 && index == count - 1 && text != NULL))
			return error_invalid(arena,
					     "the partition key of %s.%s has %u parts; put colons "
					     "between them, and write \\: for a colon in one",
					     table->keyspace, table->name, count);
		if (column->type->parameter_count > 0)
			return error_invalid(arena, "key column %s is not of a native type",
					     column->name);
		TRY(value_parse(arena, column->type, slice_of_string(component), &values[index]));
	}
	return NULL;
}

static struct error *
run_get_endpoints(struct admin_call *call)
{
	struct arena *arena = call->arena;
	const struct cluster *cluster = call->target->clusters[0];
	chosen_tables tables;
	TRY(admin_choose_tables(call, &tables));
	if (tables.count != 1)
		return error_invalid(arena, "name one table that stores data");
	const struct table *table = admin_table(call->target, tables.items[0].id);
	const char *key = admin_argument(call, "key");

	struct slice *values = arena_array(arena, struct slice, table->partition_key_count);
	struct slice partition;
	TRY(parse_key(arena, table, key, values));
	TRY(partition_encode(arena, cluster->partitioner, table, values, &partition));
	const struct replica_set *replicas =
		placement_replicas(cluster_state_placement(cluster->state, table), partition);

	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_add_string(out, "token",
			token_format(cluster->partitioner, arena,
				     partition_token(cluster->partitioner, partition)));
	json_open(out, "endpoints", '[');
	for (size_t index = 0; index < replicas->count; index++)
		json_add_string(out, NULL,
				address_format_host(
					cluster_member(cluster, replicas->nodes[index])->address)
					.text);
	json_close(out, ']');
	json_close(out, '}');
	return NULL;
}

static void
report_endpoints(struct arena *arena, const struct json *answer)
{
	json_for_each(address, report_member(answer, "endpoints"))
		puts(report_printable(arena, address));
}

const struct admin_verb verb_getendpoints = {
	.name = "getendpoints",
	.help = "the replicas of a key; colons part a compound one",
	.arguments = "KEYSPACE TABLE KEY",
	.run = run_get_endpoints,
	.report = report_endpoints,
};
