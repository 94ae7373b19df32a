/*
 * automatic.c: snapshots on DROP and TRUNCATE. Each shard holds on to the table as it leaves the
 * schema, so the snapshot has every write that the table ever showed, and no statement waits for a
 * disk that may be full. It lets go only once that is recorded, so a crash merely puts it off.
 */
#include <inttypes.h>

#include "replica/snapshots/parts.h"

struct departed_table {
	struct list link;
	struct arena arena;
	struct snapshot snapshot; /* Without its files. */
	uint64_t position;	  /* In the log, of the schema that lacks it. */
	struct table_store *held;
};

/** The tables that one entry of the log took from one shard. */
struct departure {
	struct replica *leader;
	uint64_t position;
	VEC(struct departed_table *) tables;
};

void
snapshots_keep_departing(struct replica *replica, const struct schema *before,
			 const struct schema *after)
{
	struct snapshots *snapshots = &replica->snapshots;
	if (!snapshots->config.is_automatic)
		return;
	for (size_t i = 0; i < before->table_count; i++) {
		const struct table *table = before->tables[i];
		if (!snapshot_is_due(table, after))
			continue;
		struct table_store *held = store_hold(replica->store, table->id, table->generation);
		if (held == NULL)
			continue;
		struct departed_table *departed = xmalloc(sizeof(*departed));
		*departed = (struct departed_table){.position = after->position, .held = held};
		departed->snapshot.tag =
			arena_printf(&departed->arena, "%s%" PRIu64,
				     schema_table_by_id(after, table->id) ? TRUNCATED_TAG_PREFIX
									  : DROPPED_TAG_PREFIX,
				     after->position);
		snapshot_define(&departed->snapshot, &departed->arena, before, table);
		list_push_back(&snapshots->departed, &departed->link);
		wait_queue_wake_all(&snapshots->changed);
	}
}

static struct error *
save(struct replica *leader, struct arena *arena, const struct departed_table *departed)
{
	struct snapshots *snapshots = &leader->snapshots;
	snapshot_vec earlier = {0};
	TRY(catalog_list(arena, snapshots->config.directory, departed->snapshot.tag, &earlier));
	vec_for_each(taken, &earlier)
		if (!taken->is_unfinished &&
		    uuid_equal(taken->files.table, departed->snapshot.files.table))
			return NULL;
	bool is_short, is_whole;
	TRY(disk_is_short(snapshots, arena, leader->directory, &is_short));
	if (is_short) {
		RARE_PATH("snapshot: left out on a full disk");
		return error_new(arena, ERROR_SERVER, "the disk is nearly full");
	}
	struct snapshot snapshot = departed->snapshot;
	snapshot.kind = SNAPSHOT_AUTOMATIC;
	snapshot.created_at = wall_seconds();
	snapshot.expires_at =
		snapshot.created_at + (int64_t)(snapshots->config.automatic_ttl_ms / 1000);
	struct error *error =
		snapshot_link(leader, arena, &snapshot, departed->position, true, &is_whole);
	struct error *failure = snapshot_conclude(leader, arena, &snapshot, is_whole);
	TRY(error ?: failure);
	if (!is_whole)
		return error_new(arena, ERROR_SERVER, "a shard no longer had the table");
	RARE_PATH("snapshot: taken by itself");
	log_info("kept %s.%s as the snapshot %s", snapshot.keyspace, snapshot.name, snapshot.tag);
	return NULL;
}

static void
mark_done(struct snapshots *snapshots, uint64_t position)
{
	SCOPED(arena_free) struct arena arena = {0};
	const char *root = snapshots->config.directory;
	struct error *error = snapshots_mark_done(&arena, root, position);
	if (error != NULL)
		log_warn("a crash would cost the automatic snapshots that are due: %s",
			 (snapshots_waive_due(&arena, root) ?: error)->message);
}

/* Every shard asks for this, and the first to get the lock has it done for all. */
static void
save_on_shard_0(void *arg)
{
	const struct departure *departure = arg;
	struct snapshots *snapshots = &departure->leader->snapshots;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&snapshots->lock);
	if (departure->position <= snapshots->done_position)
		return;
	vec_for_each(departed, &departure->tables) {
		SCOPED(arena_free) struct arena arena = {0};
		const struct snapshot *snapshot = &(*departed)->snapshot;
		struct error *error = save(departure->leader, &arena, *departed);
		if (error != NULL)
			log_warn("%s.%s goes without an automatic snapshot: %s", snapshot->keyspace,
				 snapshot->name, error->message);
	}
	mark_done(snapshots, departure->position);
	snapshots->done_position = departure->position;
}

static void
forget(struct departed_table *departed)
{
	list_remove(&departed->link);
	arena_free(&departed->arena);
	free(departed);
}

static struct departed_table *
oldest_departed(struct replica *replica)
{
	return list_first(&replica->snapshots.departed, struct departed_table, link);
}

static void
save_oldest_departure(struct replica *replica)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct departure departure = {replica->shards[0], oldest_departed(replica)->position};
	list_for_each(link, &replica->snapshots.departed) {
		struct departed_table *departed = container_of(link, struct departed_table, link);
		if (departed->position == departure.position)
			vec_push(&arena, &departure.tables, departed);
	}
	core_call(0, save_on_shard_0, &departure);
	vec_for_each(departed, &departure.tables) {
		store_let_go(replica->store, (*departed)->held);
		forget(*departed);
	}
	wait_queue_wake_all(&replica->snapshots.changed);
}

void
save_departed_tables(void *arg)
{
	struct replica *replica = arg;
	struct snapshots *snapshots = &replica->snapshots;
	if (core_index() == 0 && snapshots->config.is_automatic) {
		SCOPED(mutex_release) struct mutex *lock = mutex_lock(&snapshots->lock);
		mark_done(snapshots, snapshots->whole_after);
	}
	while (oldest_departed(replica) != NULL || !snapshots->is_stopping) {
		if (oldest_departed(replica) != NULL)
			save_oldest_departure(replica);
		else
			wait_queue_wait(&snapshots->changed);
	}
}

/* Shard 0's own turn for a table ends only once the snapshot is done, whoever led it. */
void
snapshots_settle(struct replica *replica, uint64_t position, uint64_t deadline)
{
	while (oldest_departed(replica) != NULL && oldest_departed(replica)->position <= position &&
	       wait_queue_wait_until(&replica->snapshots.changed, deadline))
		continue;
}

void
snapshots_destroy(struct replica *replica)
{
	list_for_each_safe(link, &replica->snapshots.departed)
		forget(container_of(link, struct departed_table, link));
}
