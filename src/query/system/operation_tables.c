/* operation_tables.c: this node's cache, hints and snapshots, and the data that is moving. */
#include "cluster/change/change.h"
#include "coordinator/hints.h"
#include "query/system/rows.h"
#include "replica/snapshots/catalog.h"
#include "runtime/counter_totals.h"
#include "runtime/runtime.h"
#include "types/timeuuid.h"
#include "types/value.h"

static void
fill_caches(struct system_rows *rows)
{
	counter_totals totals = counter_totals_gather(rows->arena);
	uint64_t hits = counter_totals_find(&totals, "cache_hits")->sum;
	uint64_t requests = hits + counter_totals_find(&totals, "cache_misses")->sum;
	rows_set_text(rows, "name", "chunks");
	rows_set_integer(rows, "capacity_bytes", (int64_t)rows->sources->cache_bytes);
	rows_set_integer(rows, "size_bytes",
			 (int64_t)counter_totals_find(&totals, "cache_bytes")->sum);
	rows_set_integer(rows, "request_count", (int64_t)requests);
	rows_set_integer(rows, "hit_count", (int64_t)hits);
	if (requests > 0)
		rows_set_double(rows, "hit_ratio", (double)hits / (double)requests);
	rows_add(rows);
}

/* Each shard in turn adds to it, while the reader waits. */
struct survey {
	struct system_rows *rows;
	uint64_t *hint_bytes; /* By member. */
	file_salts live_files;
};

static void
add_hints(void *arg)
{
	struct survey *survey = arg;
	const struct query_service *service = survey->rows->service->shards[core_index()];
	for (size_t node = 0; node < survey->rows->state->ring->member_count; node++)
		survey->hint_bytes[node] += hints_bytes_for(service->coordinator, node);
}

static void
fill_pending_hints(struct system_rows *rows)
{
	const struct ring *ring = rows->state->ring;
	struct survey survey = {rows, arena_array(rows->arena, uint64_t, ring->member_count)};
	for (unsigned shard = 0; shard < core_count(); shard++)
		core_call(shard, add_hints, &survey);
	for (size_t node = 0; node < ring->member_count; node++) {
		const struct member *member = &ring->members[node];
		if (survey.hint_bytes[node] == 0)
			continue;
		rows_set_uuid(rows, "host_id", member->host_id);
		rows_set_inet(rows, "address", member->address);
		rows_set_integer(rows, "port", member->address.port);
		rows_set_text(rows, "dc", member->datacenter);
		rows_set_text(rows, "rack", member->rack);
		rows_set_text(rows, "status",
			      rows->service->cluster->peers[node].alive ? "UP" : "DOWN");
		rows_set_integer(rows, "total_size", (int64_t)survey.hint_bytes[node]);
		rows_add(rows);
	}
}

static void
add_live_files(void *arg)
{
	struct survey *survey = arg;
	const struct schema *schema = survey->rows->state->schema;
	for (size_t i = 0; i < schema->table_count; i++)
		store_list_salts(rows_store(survey->rows), survey->rows->arena,
				 schema->tables[i]->id, &survey->live_files);
}

static void
set_size(struct system_rows *rows, const char *column, const struct snapshot *snapshot,
	 const struct hash_map *skipped)
{
	SCOPED(hash_map_free) struct hash_map counted = {0};
	rows_set_integer(rows, column, (int64_t)snapshot_count_bytes(snapshot, skipped, &counted));
}

static void
fill_snapshots(struct system_rows *rows)
{
	snapshot_vec snapshots = {0};
	rows->error =
		catalog_list(rows->arena, rows->sources->snapshot_directory, NULL, &snapshots);
	struct survey survey = {rows};
	for (unsigned shard = 0; shard < core_count(); shard++)
		core_call(shard, add_live_files, &survey);
	SCOPED(hash_map_free) struct hash_map live = {0};
	vec_for_each(salt, &survey.live_files)
		hash_map_put(&live, salt_key(salt), salt);
	vec_for_each(snapshot, &snapshots) {
		if (snapshot->is_unfinished || snapshot->is_damaged)
			continue;
		rows_set_text(rows, "name", snapshot->tag);
		rows_set_text(rows, "keyspace_name", snapshot->keyspace);
		rows_set_text(rows, "table_name", snapshot->name);
		set_size(rows, "true_size", snapshot, &live);
		set_size(rows, "size_on_disk", snapshot, &(struct hash_map){0});
		rows_set_integer(rows, "created_at", snapshot->created_at * 1000);
		if (snapshot->expires_at != INT64_MAX)
			rows_set_integer(rows, "expires_at", snapshot->expires_at * 1000);
		rows_set_boolean(rows, "ephemeral", snapshot->kind == SNAPSHOT_FOR_BACKUP);
		rows_add(rows);
	}
}

static void
fill_streaming(struct system_rows *rows)
{
	const struct transition *transition = &rows->state->transition;
	if (transition->position == 0)
		return;
	struct cluster *cluster = rows->service->cluster;
	struct copy_progress progress = cluster_copy_progress(cluster);
	rows_set_uuid(rows, "id", timeuuid_from_micros(0, transition->position));
	rows_set_text(rows, "operation", cluster_describe_change(cluster, rows->arena, transition));
	rows_set_boolean(rows, "follower", transition->owner != cluster->self);
	rows_set_text(rows, "status", "start");
	float done = (float)progress.parts_done / (float)MAX(progress.parts, 1);
	rows_set(rows, "progress_percentage", value_of_float(rows->arena, 100 * done));
	rows_set_integer(rows, "bytes_received", (int64_t)progress.bytes);
	rows_set_text(rows, "failure_cause", progress.obstacle[0] ? progress.obstacle : NULL);
	rows_add(rows);
}

const struct system_table operation_tables[] = {
	{"system_views", "caches", "The cache of blocks",
	 "name text key, capacity_bytes bigint, hit_count bigint, hit_ratio double, "
	 "request_count bigint, size_bytes bigint",
	 fill_caches},
	{"system_views", "pending_hints", "The hints that this node keeps for others",
	 "host_id uuid key, address inet, dc text, port int, rack text, status text, "
	 "total_size bigint",
	 fill_pending_hints},
	{"system_views", "snapshots", "This node's snapshots",
	 "name text key, keyspace_name text asc, table_name text asc, created_at timestamp, "
	 "ephemeral boolean, expires_at timestamp, size_on_disk bigint, true_size bigint",
	 fill_snapshots},
	{"system_views", "streaming", "The change of the ring that is under way",
	 "id timeuuid key, bytes_received bigint, failure_cause text, follower boolean, "
	 "operation text, progress_percentage float, status text",
	 fill_streaming},
	{0},
};
