/*
 * automatic.c: snapshots on DROP and TRUNCATE. Each shard holds on to the table as it leaves the
 * schema, so the snapshot has every write that the table ever showed, and no statement waits for a
 * disk that may be full.
 */
#include <inttypes.h>

#include "replica/snapshots/parts.h"

#define CATCH_UP_TIMEOUT (10 * SECOND)

struct departed_table {
	struct list link;
	struct replica *replica;
	struct arena arena;
	struct snapshot snapshot; /* Without its files. */
	uint64_t position;	  /* In the log, of the schema that lacks it. */
	struct table_store *held; /* NULL once it is dealt with. */
};

void
snapshots_keep_departing(struct replica *replica, const struct schema *before,
			 const struct schema *after)
{
	struct snapshots *snapshots = &replica->snapshots;
	if (!snapshots->config.is_automatic || snapshots->is_stopping)
		return;
	for (size_t i = 0; i < before->table_count; i++) {
		const struct table *table = before->tables[i];
		const struct table *successor = schema_table_by_id(after, table->id);
		if ((successor != NULL && successor->generation == table->generation) ||
		    table->view != NULL || !table->options.allow_auto_snapshot ||
		    keyspace_is_system(table->keyspace))
			continue;
		struct table_store *held = store_hold(replica->store, table->id, table->generation);
		if (held == NULL)
			continue;
		struct departed_table *departed = xmalloc(sizeof(*departed));
		*departed = (struct departed_table){
			.replica = replica, .position = after->position, .held = held};
		departed->snapshot.tag = arena_printf(
			&departed->arena, "%s%" PRIu64,
			successor ? TRUNCATED_TAG_PREFIX : DROPPED_TAG_PREFIX, after->position);
		snapshot_define(&departed->snapshot, &departed->arena, before, table);
		list_push_back(&snapshots->departed, &departed->link);
		wait_queue_wake_all(&snapshots->changed);
	}
}

static struct departed_table *
find_departed(struct replica *replica, const struct snapshot *snapshot)
{
	list_for_each(link, &replica->snapshots.departed) {
		struct departed_table *departed = container_of(link, struct departed_table, link);
		const struct manifest *files = &departed->snapshot.files;
		if (departed->held != NULL && uuid_equal(files->table, snapshot->files.table) &&
		    files->generation == snapshot->files.generation)
			return departed;
	}
	return NULL;
}

static struct table_store *
claim_departed(struct replica *replica, const struct snapshot *snapshot)
{
	struct departed_table *departed = find_departed(replica, snapshot);
	if (departed == NULL)
		return NULL;
	struct table_store *held = departed->held;
	departed->held = NULL;
	return held;
}

static struct error *
give_up_on_shard(void *arg, struct arena *arena)
{
	const struct departed_table *departed = arg;
	struct replica *replica = departed->replica->shards[core_index()];
	TRY(cluster_wait_for(replica->cluster, arena, departed->position,
			     deadline_after(CATCH_UP_TIMEOUT)));
	struct table_store *held = claim_departed(replica, &departed->snapshot);
	if (held != NULL)
		store_let_go(replica->store, held);
	return NULL;
}

static struct error *
save(struct replica *leader, struct arena *arena, const struct departed_table *departed)
{
	struct snapshots *snapshots = &leader->snapshots;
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
	struct error *error = snapshot_link(leader, arena, &snapshot, departed->position, true,
					    claim_departed, &is_whole);
	struct error *failure = snapshot_conclude(leader, arena, &snapshot, is_whole);
	TRY(error ?: failure);
	if (!is_whole)
		return error_new(arena, ERROR_SERVER, "a shard no longer had the table");
	RARE_PATH("snapshot: taken by itself");
	log_info("kept %s.%s as the snapshot %s", snapshot.keyspace, snapshot.name, snapshot.tag);
	return NULL;
}

/* Every shard asks for this, and the first to get the lock has it done for all. */
static void
save_on_shard_0(void *arg)
{
	struct departed_table *departed = arg;
	struct replica *leader = departed->replica->shards[0];
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&leader->snapshots.lock);
	if (departed->held == NULL)
		return;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = save(leader, &arena, departed);
	if (error == NULL)
		return;
	log_warn("%s.%s goes without an automatic snapshot: %s", departed->snapshot.keyspace,
		 departed->snapshot.name, error->message);
	error = core_try_all(&arena, give_up_on_shard, departed);
	if (error != NULL)
		log_debug("a shard will let go of it later: %s", error->message);
}

static void
forget(struct departed_table *departed)
{
	if (departed->held != NULL)
		store_let_go(departed->replica->store, departed->held);
	list_remove(&departed->link);
	arena_free(&departed->arena);
	free(departed);
}

static struct departed_table *
oldest_departed(struct replica *replica)
{
	return list_first(&replica->snapshots.departed, struct departed_table, link);
}

void
save_departed_tables(void *arg)
{
	struct replica *replica = arg;
	struct snapshots *snapshots = &replica->snapshots;
	while (oldest_departed(replica) != NULL || !snapshots->is_stopping) {
		struct departed_table *departed = oldest_departed(replica);
		if (departed == NULL) {
			wait_queue_wait(&snapshots->changed);
			continue;
		}
		core_call(0, save_on_shard_0, departed);
		forget(departed);
		wait_queue_wake_all(&snapshots->changed);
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
