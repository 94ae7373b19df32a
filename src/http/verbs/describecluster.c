/* describecluster.c: what all nodes should agree on. */
#include "cluster/cluster.h"
#include "http/admin.h"
#include "http/json_writer.h"
#include "http/report.h"

static void
add_schema_versions(struct buffer *out, struct arena *arena, const struct cluster *cluster)
{
	const struct ring *ring = cluster->state->ring;
	const char **versions = arena_array(arena, const char *, ring->member_count);
	for (size_t node = 0; node < ring->member_count; node++) {
		struct uuid_text version =
			uuid_format(cluster_schema_version(cluster, (node_id)node));
		if (ring->members[node].state != MEMBER_REMOVED)
			versions[node] = cluster->peers[node].alive
						 ? arena_strdup(arena, version.text)
						 : "UNREACHABLE";
	}
	json_open(out, "schema_versions", '{');
	for (size_t first = 0; first < ring->member_count; first++) {
		const char *version = versions[first];
		if (version == NULL)
			continue;
		json_open(out, version, '[');
		for (size_t node = first; node < ring->member_count; node++) {
			if (versions[node] != NULL && strcmp(versions[node], version) == 0) {
				json_add_string(
					out, NULL,
					address_format_host(ring->members[node].address).text);
				versions[node] = NULL;
			}
		}
		json_close(out, ']');
	}
	json_close(out, '}');
}

static void
add_keyspaces(struct buffer *out, const struct schema *schema)
{
	json_open(out, "keyspaces", '{');
	for (size_t index = 0; index < schema->keyspace_count; index++) {
		const struct option_map *replication = &schema->keyspaces[index]->replication;
		json_open(out, schema->keyspaces[index]->name, '{');
		for (size_t option = 0; option < replication->count; option++)
			json_add_string(out, replication->items[option].key,
					replication->items[option].value);
		json_close(out, '}');
	}
	json_close(out, '}');
}

static struct error *
run_describe_cluster(struct admin_call *call)
{
	const struct cluster *cluster = call->target->clusters[0];
	struct buffer *out = call->out;
	json_open(out, NULL, '{');
	json_add_string(out, "name", cluster->state->cluster_name);
	json_add_string(out, "id", uuid_format(cluster->state->cluster_id).text);
	json_add_string(out, "snitch", cluster->config->snitch);
	json_add_string(out, "partitioner", partitioner_name(cluster->partitioner));
	json_add_count(out, "log_position", cluster->state->position);
	add_schema_versions(out, call->arena, cluster);
	add_keyspaces(out, cluster->state->schema);
	json_close(out, '}');
	return NULL;
}

static void
print_joined(struct arena *arena, const struct json *container)
{
	json_for_each(item, container)
		printf("%s%s%s%s", item == container->first ? "" : ", ",
		       container->kind == JSON_OBJECT ? arena_string(arena, item->key) : "",
		       container->kind == JSON_OBJECT ? "=" : "", report_printable(arena, item));
}

static void
report_cluster(struct arena *arena, const struct json *answer)
{
	static const struct report_field fields[] = {
		{"Name", "name", report_text},
		{"ID", "id", report_text},
		{"Snitch", "snitch", report_text},
		{"Partitioner", "partitioner", report_text},
		{"Metadata log position", "log_position", report_text},
	};
	puts("Cluster Information:");
	report_fields(arena, answer, "\t", 0, fields, ARRAY_SIZE(fields));
	puts("\tSchema versions:");
	json_for_each(version, report_member(answer, "schema_versions")) {
		printf("\t\t%.*s: [", SLICE_PRINT(version->key));
		print_joined(arena, version);
		puts("]");
	}
	puts("\nKeyspaces:");
	json_for_each(keyspace, report_member(answer, "keyspaces")) {
		printf("\t%.*s -> {", SLICE_PRINT(keyspace->key));
		print_joined(arena, keyspace);
		puts("}");
	}
}

const struct admin_verb verb_describecluster = {
	.name = "describecluster",
	.help = "the cluster's name, schema and keyspaces",
	.access = ADMIN_READ,
	.run = run_describe_cluster,
	.report = report_cluster,
};
