/* getendpoints.c: the replicas of a partition key. */
#include "cluster/cluster.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "row/key_text.h"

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

	struct slice partition;
	TRY(partition_parse(arena, cluster->partitioner, table, key, &partition));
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
	.access = ADMIN_READ,
	.run = run_get_endpoints,
	.report = report_endpoints,
};
