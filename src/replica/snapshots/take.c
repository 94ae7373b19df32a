/* take.c: linking the files of all shards, and snapshots on request. */
#include "replica/snapshots/parts.h"
#include "replica/snapshots/remote.h"

#define CATCH_UP_TIMEOUT (10 * SECOND)

struct shard_part {
	struct arena arena;
	manifest_runs runs;
	bool is_there;
};

struct linking {
	struct replica *const *shards;
	const struct snapshot *snapshot;
	uint64_t position;
	bool flushes;
	const char *path;
	struct shard_part *parts;
};

static struct error *
link_on_shard(void *arg, struct arena *arena)
{
	const struct linking *linking = arg;
	struct replica *replica = linking->shards[core_index()];
	struct shard_part *part = &linking->parts[core_index()];
	TRY(cluster_wait_for(replica->cluster, arena, linking->position,
			     deadline_after(CATCH_UP_TIMEOUT)));
	const struct manifest *files = &linking->snapshot->files;
	struct table_store *held = store_hold(replica->store, files->table, files->generation);
	part->is_there = held != NULL;
	if (held == NULL)
		return NULL;
	struct error *error = store_link_files(replica->store, &part->arena, held, linking->flushes,
					       linking->path, &part->runs);
	store_let_go(replica->store, held);
	return error;
}

struct error *
snapshot_link(struct replica *replica, struct arena *arena, struct snapshot *snapshot,
	      uint64_t position, bool flushes, bool *is_whole)
{
	const char *path = snapshot_path(arena, replica->snapshots.config.directory, snapshot->tag,
					 snapshot->files.table);
	struct linking linking = {
		replica->shards, snapshot, position,
		flushes,	 path,	   arena_array(arena, struct shard_part, core_count())};
	struct error *error = disk_remove_tree(arena, path)
				      ?: disk_make_directory(arena, path)
				      ?: core_try_all(arena, link_on_shard, &linking);
	manifest_runs runs = {0};
	*is_whole = error == NULL;
	for (unsigned shard = 0; shard < core_count(); shard++) {
		*is_whole &= linking.parts[shard].is_there;
		vec_for_each(run, &linking.parts[shard].runs)
			vec_push(arena, &runs, *run);
		arena_adopt(arena, &linking.parts[shard].arena);
	}
	node_vec down = {0};
	snapshot->holders = snapshot_holders(replica->cluster, arena, &down).count;
	snapshot->holders += down.count;
	snapshot->files.runs = runs.items;
	snapshot->files.run_count = runs.count;
	return error;
}

struct error *
snapshot_conclude(struct replica *replica, struct arena *arena, const struct snapshot *snapshot,
		  bool is_good)
{
	const char *root = replica->snapshots.config.directory;
	struct error *error = is_good ? catalog_finish(arena, root, snapshot) : NULL;
	if (is_good && error == NULL) {
		janitor_note(&replica->snapshots, snapshot);
		return NULL;
	}
	struct error *failure = catalog_remove(arena, root, snapshot);
	if (failure != NULL)
		janitor_note(&replica->snapshots, &(struct snapshot){.expires_at = 0});
	return error ?: failure;
}

static struct error *
check_tag_is_free(struct replica *replica, struct arena *arena, const struct snapshot_order *order)
{
	snapshot_vec others = {0};
	TRY(catalog_list(arena, replica->snapshots.config.directory, order->tag, &others));
	vec_for_each(other, &others) {
		const struct table *namesake =
			schema_table(replica->schema, other->keyspace, other->name);
		vec_for_each(id, &order->tables) {
			if (!other->is_unfinished && (uuid_equal(*id, other->files.table) ||
						      (namesake && uuid_equal(*id, namesake->id))))
				return error_invalid(arena, "Snapshot %s already exists.",
						     order->tag);
		}
	}
	return NULL;
}

static struct error *
take_one(struct replica *replica, struct arena *arena, const struct snapshot_order *order,
	 struct uuid id)
{
	const struct table *table = schema_table_by_id(replica->schema, id);
	if (table == NULL)
		return NULL;
	int64_t now = wall_seconds();
	struct snapshot snapshot = {
		.tag = order->tag,
		.kind = order->is_for_backup ? SNAPSHOT_FOR_BACKUP : SNAPSHOT_MANUAL,
		.created_at = now,
		.expires_at = order->ttl_seconds ? now + (int64_t)order->ttl_seconds : INT64_MAX,
		.files = {id, table->generation},
	};
	bool is_whole;
	struct error *error = snapshot_link(replica, arena, &snapshot, replica->schema->position,
					    !order->skips_flush, &is_whole);
	/* The files may have columns that were added meanwhile. */
	table = schema_table_by_id(replica->schema, id);
	is_whole &= table != NULL && table->generation == snapshot.files.generation;
	if (is_whole)
		snapshot_define(&snapshot, arena, replica->schema, table);
	struct error *failure = snapshot_conclude(replica, arena, &snapshot, is_whole);
	return error ?: failure;
}

struct error *
snapshots_take(struct replica *replica, struct arena *arena, const struct snapshot_order *order)
{
	TRY(snapshot_check_tag(arena, order->tag));
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&replica->snapshots.lock);
	TRY(check_tag_is_free(replica, arena, order));
	struct error *error = NULL;
	size_t taken = 0;
	for (; taken < order->tables.count && error == NULL; taken++) {
		SCOPED(arena_free) struct arena scratch = {0};
		error = error_copy(arena,
				   take_one(replica, &scratch, order, order->tables.items[taken]));
	}
	while (error != NULL && taken-- > 0) {
		struct snapshot undone = {order->tag, .files.table = order->tables.items[taken]};
		struct error *failure = snapshot_conclude(replica, arena, &undone, false);
		if (failure != NULL)
			log_warn("a part of the failed snapshot %s stays: %s", order->tag,
				 failure->message);
	}
	return error;
}
