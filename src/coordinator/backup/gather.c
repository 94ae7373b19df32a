#include "coordinator/backup/gather.h"

#include <inttypes.h>

#include "coordinator/backup/barrier.h"
#include "runtime/clock.h"
#include "schema/change.h"

#define CATCH_UP_TIMEOUT (10 * SECOND)

enum {
	/* Should the tool be killed before it clears them. */
	SNAPSHOT_TTL_SECONDS = 3 * 24 * 3600,
	ATTEMPTS = 5,
};

struct gathering {
	struct cluster *cluster;
	struct arena *arena;
	const struct backup_order *order;
	struct backup_plan *plan;
	node_vec nodes;
	struct snapshot_order taking;
	uint64_t taken_at;	/* The position of the log. */
	snapshot_vec *lists;	/* One for each of those. */
	struct hash_map newest; /* Of the snapshots with the tag, by their table's id. */
};

static struct error *
note_gap(struct gathering *gathering, const char *gap)
{
	if (!gathering->order->allows_gaps)
		return error_new(gathering->arena, ERROR_UNAVAILABLE,
				 "%s, so rows may be missing. --partial accepts that", gap);
	vec_push(gathering->arena, &gathering->plan->gaps, gap);
	return NULL;
}

/* Not *@is_steady if rows may have left one node before its snapshot, and come too late for
 * another's. */
static struct error *
try_snapshots(struct gathering *gathering, bool *is_steady)
{
	struct cluster *cluster = gathering->cluster;
	struct arena *arena = gathering->arena;
	const struct backup_order *order = gathering->order;
	uint64_t cleared = 0, before, after;
	TRY(snapshots_clear_on(cluster, arena, gathering->nodes,
			       &(struct snapshot_filter){order->tag, "", INT64_MAX}, &cleared));
	TRY(barrier_count_hand_overs(cluster, arena, gathering->nodes, &before));
	TRY(snapshots_take_on(cluster, arena, gathering->nodes, &gathering->taking));
	TRY(barrier_count_hand_overs(cluster, arena, gathering->nodes, &after));
	*is_steady = after == before;
	return NULL;
}

static struct error *
choose_tables(struct gathering *gathering)
{
	const struct backup_order *order = gathering->order;
	const struct schema *schema = gathering->cluster->state->schema;
	gathering->taken_at = schema->position;
	gathering->taking = (struct snapshot_order){order->tag, true, false, SNAPSHOT_TTL_SECONDS};
	for (size_t i = 0; i < schema->table_count; i++)
		if (selection_stores(order->selection, schema->tables[i]))
			vec_push(gathering->arena, &gathering->taking.tables,
				 schema->tables[i]->id);
	return selection_check(gathering->arena, order->selection, schema, "the cluster");
}

static struct error *
take_snapshots(struct gathering *gathering, node_vec down)
{
	struct cluster *cluster = gathering->cluster;
	struct arena *arena = gathering->arena;
	vec_for_each(node, &down)
		TRY(note_gap(gathering, arena_printf(arena, "node %s is down",
						     cluster_member_name(cluster, *node).text)));
	uint64_t placement = cluster->state->placement_position;
	struct error *error = barrier_await_hints(cluster, arena, gathering->nodes);
	if (error != NULL)
		TRY(note_gap(gathering, error->message));
	TRY(cluster_refresh(cluster, arena, deadline_after(CATCH_UP_TIMEOUT)));
	TRY(choose_tables(gathering));
	bool is_steady = false;
	for (unsigned attempt = 0; attempt < ATTEMPTS && !is_steady; attempt++)
		TRY(try_snapshots(gathering, &is_steady));
	TRY(cluster_refresh(cluster, arena, deadline_after(CATCH_UP_TIMEOUT)));
	if (!is_steady || cluster->state->placement_position != placement)
		return error_new(arena, ERROR_UNAVAILABLE,
				 "ranges moved while the snapshots were taken; try again");
	return NULL;
}

static bool
is_of(const struct snapshot *snapshot, const struct table *table)
{
	return table != NULL && table->generation == snapshot->files.generation;
}

static void
find_newest(struct gathering *gathering)
{
	const struct backup_order *order = gathering->order;
	const struct schema *present = gathering->cluster->state->schema;
	for (size_t i = 0; i < gathering->nodes.count; i++) {
		vec_for_each(snapshot, &gathering->lists[i]) {
			struct slice id = uuid_slice(&snapshot->files.table);
			const struct snapshot *rival = hash_map_get(&gathering->newest, id);
			if (!snapshot->is_damaged && strcmp(snapshot->tag, order->tag) == 0 &&
			    selection_has(order->selection, snapshot->keyspace, snapshot->name) &&
			    (!order->is_new ||
			     is_of(snapshot, schema_table_by_id(present, snapshot->files.table))) &&
			    (rival == NULL || rival->schema_position < snapshot->schema_position))
				hash_map_put(&gathering->newest, id, snapshot);
		}
	}
}

/* A table that has no sound snapshot on any node must not pass for empty, or for absent. */
static struct error *
note_lost_tables(struct gathering *gathering)
{
	struct cluster *cluster = gathering->cluster;
	struct arena *arena = gathering->arena;
	for (size_t i = 0; i < gathering->nodes.count; i++)
		vec_for_each(snapshot, &gathering->lists[i])
			if (snapshot->is_damaged)
				TRY(note_gap(
					gathering,
					arena_printf(
						arena,
						"the snapshot of a table is damaged on node %s",
						cluster_member_name(cluster,
								    gathering->nodes.items[i])
							.text)));
	vec_for_each(id, &gathering->taking.tables) {
		const struct table *table = schema_table_by_id(cluster->state->schema, *id);
		if (table != NULL && table->generation <= gathering->taken_at &&
		    hash_map_get(&gathering->newest, uuid_slice(id)) == NULL)
			TRY(note_gap(gathering, arena_printf(arena, "the snapshot of %s.%s is gone",
							     table->keyspace, table->name)));
	}
	return NULL;
}

/* A node that hears late of a DROP gives its automatic snapshot another tag. */
static bool
goes_with(const struct snapshot *snapshot, const struct snapshot *newest)
{
	return newest != NULL && snapshot->files.generation == newest->files.generation &&
	       (strcmp(snapshot->tag, newest->tag) == 0 ||
		(snapshot->kind == SNAPSHOT_AUTOMATIC && newest->kind == SNAPSHOT_AUTOMATIC));
}

static struct error *
add_parts(struct gathering *gathering)
{
	struct arena *arena = gathering->arena;
	struct backup_plan *plan = gathering->plan;
	SCOPED(hash_map_free) struct hash_map counts = {0};
	hash_map_for_each(entry, &gathering->newest)
		hash_map_put(&counts, entry->key, arena_new(arena, uint64_t));
	for (size_t i = 0; i < gathering->nodes.count; i++) {
		vec_for_each(snapshot, &gathering->lists[i]) {
			struct slice id = uuid_slice(&snapshot->files.table);
			if (!goes_with(snapshot, hash_map_get(&gathering->newest, id)))
				continue;
			++*(uint64_t *)hash_map_get(&counts, id);
			plan->began_at = MIN(plan->began_at, snapshot->created_at);
			vec_push(arena, &plan->parts,
				 (struct backup_part){gathering->nodes.items[i], snapshot->tag,
						      snapshot->files});
		}
	}
	hash_map_for_each(entry, &gathering->newest) {
		const struct snapshot *newest = entry->value;
		uint64_t found = *(uint64_t *)hash_map_get(&counts, entry->key);
		uint64_t wanted =
			gathering->order->is_new ? gathering->nodes.count : newest->holders;
		if (found < wanted)
			TRY(note_gap(gathering,
				     arena_printf(arena,
						  "the snapshot of %s.%s was found on %" PRIu64
						  " of %" PRIu64 " nodes",
						  newest->keyspace, newest->name, found, wanted)));
	}
	return NULL;
}

static int
compare_positions(const void *left, const void *right)
{
	const struct snapshot *a = left, *b = right;
	return COMPARE(a->schema_position, b->schema_position);
}

static struct error *
write_schema_of_snapshots(struct gathering *gathering, struct buffer *out)
{
	struct arena *arena = gathering->arena;
	snapshot_vec all = {0};
	hash_map_for_each(entry, &gathering->newest)
		vec_push(arena, &all, *(const struct snapshot *)entry->value);
	if (all.count == 0)
		return error_invalid(arena, "no node that is up has a snapshot with that tag and "
					    "those tables; see `manto listsnapshots`");
	qsort(all.items, all.count, sizeof(*all.items), compare_positions);
	struct buffer edits = buffer_in(arena);
	vec_for_each(snapshot, &all)
		buffer_put(&edits, snapshot->definitions);
	SCOPED(schema_release) const struct schema *empty = schema_new();
	SCOPED(schema_release) const struct schema *schema = NULL;
	TRY(schema_apply(arena, empty, buffer_slice(&edits), 1, &schema));
	schema_write(out, schema);
	return selection_check(arena, gathering->order->selection, schema, "the snapshot");
}

static struct error *
gather(struct gathering *gathering)
{
	struct cluster *cluster = gathering->cluster;
	struct arena *arena = gathering->arena;
	const struct backup_order *order = gathering->order;
	node_vec down = {0};
	gathering->nodes = snapshot_holders(cluster, arena, &down);
	if (order->is_new)
		TRY(take_snapshots(gathering, down));
	TRY(snapshots_list_on(cluster, arena, gathering->nodes, order->tag,
			      snapshot_tag_is_automatic(order->tag), &gathering->lists));
	find_newest(gathering);
	TRY(note_lost_tables(gathering));
	TRY(add_parts(gathering));
	struct buffer schema = buffer_in(arena);
	if (order->is_new && order->selection[0] == '\0')
		schema_write(&schema, cluster->state->schema);
	else
		TRY(write_schema_of_snapshots(gathering, &schema));
	gathering->plan->schema = buffer_slice(&schema);
	return NULL;
}

struct error *
backup_gather(struct cluster *cluster, struct arena *arena, const struct backup_order *order,
	      struct backup_plan *plan)
{
	TRY(snapshot_check_tag(arena, order->tag));
	*plan = (struct backup_plan){arena_strdup(arena, cluster->state->cluster_name),
				     cluster->partitioner, clock_wall_us() / 1000000};
	struct gathering gathering = {cluster, arena, order, plan};
	struct error *error = gather(&gathering);
	hash_map_free(&gathering.newest);
	return error;
}
