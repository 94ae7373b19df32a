/* snapshot.c: verbs that take, list and clear snapshots. */
#include <inttypes.h>

#include "coordinator/backup/plan.h"
#include "http/chosen_tables.h"
#include "http/json_writer.h"
#include "http/report.h"
#include "replica/shard.h"
#include "replica/snapshots/remote.h"
#include "types/calendar.h"
#include "types/duration.h"

enum {
	DAY_SECONDS = 24 * 3600
};

/* Leaves *@seconds as it is if the option is absent. */
static struct error *
read_seconds(const struct admin_call *call, const char *name, uint64_t *seconds)
{
	const char *text = admin_argument(call, name);
	struct duration time;
	if (text == NULL)
		return NULL;
	if (duration_parse(call->arena, slice_of_string(text), &time) == NULL && time.months == 0 &&
	    !duration_is_negative(time)) {
		*seconds = (uint64_t)time.days * DAY_SECONDS + (uint64_t)time.nanoseconds / SECOND;
		if (*seconds > 0)
			return NULL;
	}
	return error_invalid(call->arena, "--%s takes a time such as 90s, 30m, 12h or 7d, not '%s'",
			     name, text);
}

static struct error *
read_selection(const struct admin_call *call, const char **selection)
{
	const char *keyspaces = admin_argument(call, "keyspaces");
	const char *table = admin_argument(call, "table") ?: admin_argument(call, "column-family");
	const char *list = admin_argument(call, "kt-list") ?: admin_argument(call, "kc.list");
	if (list != NULL && (keyspaces != NULL || table != NULL))
		return error_invalid(call->arena,
				     "--kt-list takes the place of keyspaces and --table");
	if (table != NULL && (keyspaces == NULL || strpbrk(keyspaces, ",.") || strchr(table, ',')))
		return error_invalid(call->arena, "--table is for one table of one keyspace");
	*selection = table ? arena_printf(call->arena, "%s.%s", keyspaces, table)
			   : list ?: keyspaces ?: "";
	return selection_check(call->arena, *selection, call->target->clusters[0]->state->schema,
			       "the cluster");
}

static struct error *
choose_all_nodes(const struct admin_call *call, node_vec *nodes)
{
	const struct cluster *cluster = call->target->clusters[0];
	node_vec down = {0};
	*nodes = snapshot_holders(cluster, call->arena, &down);
	if (down.count == 0)
		return NULL;
	return error_new(call->arena, ERROR_UNAVAILABLE, "node %s is down",
			 cluster_member_name(cluster, down.items[0]).text);
}

static struct error *
run_snapshot(struct admin_call *call)
{
	struct arena *arena = call->arena;
	struct cluster *cluster = call->target->clusters[0];
	struct snapshot_order order = {
		admin_argument(call, "tag")
			?: arena_printf(arena, "%" PRId64, clock_wall_us() / 1000),
		.skips_flush = admin_flag(call, "skip-flush")};
	if (snapshot_tag_is_automatic(order.tag))
		return error_invalid(arena, "tags like %s are for automatic snapshots", order.tag);
	const char *selection = "";
	TRY(read_seconds(call, "ttl", &order.ttl_seconds));
	TRY(read_selection(call, &selection));
	const struct schema *schema = cluster->state->schema;
	for (size_t i = 0; i < schema->table_count; i++)
		if (selection_stores(selection, schema->tables[i]))
			vec_push(arena, &order.tables, schema->tables[i]->id);
	node_vec nodes;
	if (admin_flag(call, "cluster"))
		TRY(choose_all_nodes(call, &nodes)
			    ?: snapshots_take_on(cluster, arena, nodes, &order));
	else
		TRY(snapshots_take(call->target->replicas[0], arena, &order));
	json_open(call->out, NULL, '{');
	json_add_string(call->out, "tag", order.tag);
	json_add_count(call->out, "tables", order.tables.count);
	json_close(call->out, '}');
	return NULL;
}

static void
report_snapshot(struct arena *arena, const struct json *answer)
{
	printf("Snapshot directory: %s\n", report_text(arena, answer, "tag"));
}

static struct error *
read_filter(const struct admin_call *call, struct snapshot_filter *filter)
{
	*filter = (struct snapshot_filter){admin_argument(call, "tag") ?: "",
					   admin_argument(call, "keyspaces") ?: "", INT64_MAX};
	if ((filter->tag[0] != '\0') == admin_flag(call, "all"))
		return error_invalid(call->arena, "give either -t TAG or --all");
	uint64_t age = 0;
	TRY(read_seconds(call, "older-than", &age));
	if (age > 0)
		filter->created_before = clock_wall_us() / 1000000 - (int64_t)age;
	const char *moment = admin_argument(call, "older-than-timestamp");
	int64_t millis = INT64_MAX;
	if (moment != NULL)
		TRY(timestamp_parse(call->arena, slice_of_string(moment), &millis));
	filter->created_before = MIN(filter->created_before, millis / 1000);
	return NULL;
}

static struct error *
run_clearsnapshot(struct admin_call *call)
{
	struct cluster *cluster = call->target->clusters[0];
	struct snapshot_filter filter;
	TRY(read_filter(call, &filter));
	uint64_t count = 0;
	node_vec down = {0}, up = snapshot_holders(cluster, call->arena, &down);
	bool is_everywhere = admin_flag(call, "cluster");
	TRY(is_everywhere
		    ? snapshots_clear_on(cluster, call->arena, up, &filter, &count)
		    : snapshots_clear(call->target->replicas[0], call->arena, &filter, &count));
	json_open(call->out, NULL, '{');
	json_add_count(call->out, "cleared", count);
	json_add_count(call->out, "nodes_down", is_everywhere ? down.count : 0);
	json_add_boolean(call->out, "ok", !is_everywhere || down.count == 0);
	json_close(call->out, '}');
	return NULL;
}

static void
report_clearsnapshot(struct arena *arena, const struct json *answer)
{
	printf("Snapshots of tables cleared: %s\n", report_text(arena, answer, "cleared"));
	if (report_number(answer, "nodes_down") > 0)
		printf("Nodes that are down, and keep theirs: %s\n",
		       report_text(arena, answer, "nodes_down"));
}

struct live_files {
	const struct admin_call *call;
	file_salts salts;
};

static void
add_live_files(void *arg)
{
	struct live_files *live = arg;
	const struct admin_target *target = live->call->target;
	const struct schema *schema = target->clusters[core_index()]->state->schema;
	for (size_t i = 0; i < schema->table_count; i++)
		store_list_salts(admin_store(target), live->call->arena, schema->tables[i]->id,
				 &live->salts);
}

static void
add_time(struct buffer *out, const char *key, int64_t seconds, bool is_known)
{
	if (is_known)
		json_add_time(out, key, seconds * 1000);
	else
		json_add_string(out, key, NULL);
}

static void
add_snapshot(struct buffer *out, const struct snapshot *snapshot, const struct hash_map *live)
{
	SCOPED(hash_map_free) struct hash_map own = {0};
	SCOPED(hash_map_free) struct hash_map all = {0};
	json_open(out, NULL, '{');
	json_add_string(out, "tag", snapshot->tag);
	json_add_string(out, "keyspace", snapshot->keyspace);
	json_add_string(out, "table", snapshot->is_damaged ? "(damaged)" : snapshot->name);
	json_add_count(out, "true_bytes", snapshot_count_bytes(snapshot, live, &own));
	json_add_count(out, "bytes", snapshot_count_bytes(snapshot, &(struct hash_map){0}, &all));
	add_time(out, "created_at", snapshot->created_at, !snapshot->is_damaged);
	add_time(out, "expires_at", snapshot->expires_at, snapshot->expires_at != INT64_MAX);
	json_close(out, '}');
}

static struct error *
run_listsnapshots(struct admin_call *call)
{
	snapshot_vec snapshots = {0};
	TRY(catalog_list(call->arena, call->target->replicas[0]->snapshots.config.directory, NULL,
			 &snapshots));
	struct live_files files = {call};
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, add_live_files, &files);
	SCOPED(hash_map_free) struct hash_map live = {0};
	SCOPED(hash_map_free) struct hash_map counted = {0};
	vec_for_each(salt, &files.salts)
		hash_map_put(&live, salt_key(salt), salt);
	uint64_t total = 0;
	json_open(call->out, NULL, '{');
	json_open(call->out, "snapshots", '[');
	vec_for_each(snapshot, &snapshots) {
		total += snapshot_count_bytes(snapshot, &live, &counted);
		if (!snapshot->is_unfinished &&
		    (snapshot->kind != SNAPSHOT_FOR_BACKUP || admin_flag(call, "ephemeral")) &&
		    (snapshot->expires_at == INT64_MAX || !admin_flag(call, "no-ttl")))
			add_snapshot(call->out, snapshot, &live);
	}
	json_close(call->out, ']');
	json_add_count(call->out, "true_bytes", total);
	json_close(call->out, '}');
	return NULL;
}

static const char *
report_time(struct arena *arena, const struct json *snapshot, const char *key)
{
	return report_member(snapshot, key)->kind == JSON_NULL ? ""
							       : report_text(arena, snapshot, key);
}

static void
report_listsnapshots(struct arena *arena, const struct json *answer)
{
#define COLUMNS "%-24s %-20s %-24s %-11s %-12s %-24s %s\n"
	const struct json *snapshots = report_member(answer, "snapshots");
	puts("Snapshot Details:");
	if (snapshots->first == NULL)
		puts("There are no snapshots");
	else
		printf(COLUMNS, "Snapshot name", "Keyspace name", "Column family name", "True size",
		       "Size on disk", "Creation time", "Expiration time");
	json_for_each(snapshot, snapshots)
		printf(COLUMNS, report_text(arena, snapshot, "tag"),
		       report_text(arena, snapshot, "keyspace"),
		       report_text(arena, snapshot, "table"),
		       report_bytes(arena, snapshot, "true_bytes"),
		       report_bytes(arena, snapshot, "bytes"),
		       report_time(arena, snapshot, "created_at"),
		       report_time(arena, snapshot, "expires_at"));
	printf("\nTotal TrueDiskSpaceUsed: %s\n", report_bytes(arena, answer, "true_bytes"));
}

static const struct admin_option snapshot_options[] = {
	{"tag", "t", "TAG", "its name; the time in milliseconds if there is none"},
	{"table", "cf", "TABLE", "only this table of the keyspace"},
	{"column-family", NULL, "TABLE", "the same"},
	{"kt-list", "kt", "KEYSPACE.TABLE,...", "only these tables"},
	{"kc.list", "kc", "KEYSPACE.TABLE,...", "the same"},
	{"skip-flush", "sf", NULL, "leave out what is not yet in files"},
	{"ttl", NULL, "TIME", "remove it after this long, such as 12h"},
	{"cluster", NULL, NULL, "on every node, not just this one"},
	{0},
};

const struct admin_verb verb_snapshot = {
	.name = "snapshot",
	.help = "keep tables as they are now, by links to their files",
	.arguments = "[KEYSPACE]...",
	.options = snapshot_options,
	.access = ADMIN_OPERATE,
	.changes = true,
	.run = run_snapshot,
	.report = report_snapshot,
};

static const struct admin_option list_options[] = {
	{"no-ttl", "nt", NULL, "leave out those that expire"},
	{"ephemeral", "e", NULL, "also those of backups under way"},
	{0},
};

const struct admin_verb verb_listsnapshots = {
	.name = "listsnapshots",
	.help = "this node's snapshots, and the room that they take",
	.options = list_options,
	.access = ADMIN_READ,
	.run = run_listsnapshots,
	.report = report_listsnapshots,
};

static const struct admin_option clear_options[] = {
	{"tag", "t", "TAG", "the one of this name"},
	{"all", NULL, NULL, "those of any name"},
	{"older-than", NULL, "TIME", "only if older than this, such as 7d"},
	{"older-than-timestamp", NULL, "WHEN", "only if from before, such as 2027-01-31T12:00:00Z"},
	{"cluster", NULL, NULL, "on every node, not just this one"},
	{0},
};

const struct admin_verb verb_clearsnapshot = {
	.name = "clearsnapshot",
	.help = "remove snapshots",
	.arguments = "[KEYSPACE]...",
	.options = clear_options,
	.access = ADMIN_OPERATE,
	.changes = true,
	.run = run_clearsnapshot,
	.report = report_clearsnapshot,
};
