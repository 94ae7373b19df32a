/*
 * reshard.c: a start with another number of shards.
 *
 * Logged batches, Paxos state and counter shares are keyed by token, and move like any row. A hint
 * may be delivered by any shard. Every moved file counts as arriving now, after all earlier writes
 * of any shard, so no record of what was repaired or may be purged can be taken to cover it.
 */
#include <inttypes.h>
#include <xxhash.h>

#include "base/hash_map.h"
#include "cli/settings/quantity.h"
#include "cli/startup/startup.h"
#include "replica/replica.h"
#include "replica/snapshots/catalog.h"
#include "replica/views/outbox.h"
#include "runtime/runtime.h"

#define REPORT_INTERVAL (10 * SECOND)
#define USUAL_FILE_BYTES (160 * MIB)

struct core_share {
	uint64_t sequence;
	uint64_t file_bytes;
	uint64_t spare_bytes; /* That its shards need while they are emptied. */
};

struct reshard {
	struct startup *startup;
	struct core_share *shares; /* By core. */
	snapshot_vec snapshots;
	struct redistribution plan;
	struct uuid hint_table;
	struct uuid outbox_table;
	struct progress progress;
	struct event has_ended;
};

static uint64_t
usual_file_bytes(const struct startup *startup)
{
	return startup->store.file_bytes ?: USUAL_FILE_BYTES;
}

/* Moving those files frees nothing. */
static uint64_t
bytes_in_snapshots(const struct reshard *reshard, struct arena *arena, struct store *store,
		   struct uuid table)
{
	file_salts salts = {0};
	store_list_salts(store, arena, table, &salts);
	SCOPED(hash_map_free) struct hash_map uncounted = {0};
	vec_for_each(salt, &salts)
		hash_map_put(&uncounted, slice_of(salt, sizeof(*salt)), salt);
	uint64_t bytes = 0;
	vec_for_each(snapshot, &reshard->snapshots) {
		const struct manifest *files = &snapshot->files;
		for (size_t i = 0; i < files->run_count && uuid_equal(files->table, table); i++) {
			for (size_t j = 0; j < files->runs[i].count; j++) {
				const struct sstable_id *id = &files->runs[i].files[j];
				if (hash_map_remove(&uncounted,
						    slice_of(&id->salt, sizeof(id->salt))))
					bytes += id->bytes;
			}
		}
	}
	return bytes;
}

static struct error *
flush_and_verify(struct reshard *reshard, struct arena *arena, struct store *store)
{
	struct core_share *share = &reshard->shares[core_index()];
	struct inspection inspection = {arena, .cancelled = reshard->startup->cancelled};
	stored_tables tables = store_list_tables(store, arena);
	vec_for_each(table, &tables) {
		struct error *error = store_flush(store, arena, table->id);
		/* Invalid: another node has dropped it meanwhile. */
		if (error != NULL && error->code != ERROR_INVALID)
			return error;
		TRY(store_inspect(store, arena, table->id, &inspection));
		share->spare_bytes += bytes_in_snapshots(reshard, arena, store, table->id);
	}
	if (inspection.damaged.count > 0)
		return error_corrupt(arena, "%s is damaged or unreadable; run manto scrub first",
				     inspection.damaged.items[0].path);
	share->file_bytes += inspection.file_bytes;
	/* A file stays until all of it is moved, and a step may go on through the next. */
	share->spare_bytes +=
		2 * MAX(inspection.largest_file_bytes, usual_file_bytes(reshard->startup));
	share->sequence = MAX(share->sequence, store_sequence(store));
	return NULL;
}

static struct error *
settle_shards(void *arg, struct arena *arena)
{
	struct reshard *reshard = arg;
	const struct startup *startup = reshard->startup;
	for (unsigned shard = core_index(); shard < startup->layout.shards; shard += core_count()) {
		struct store_config config = startup->store;
		config.directory = layout_shard_path(arena, startup->directory, shard);
		struct replica *replica;
		TRY(replica_open(arena, startup->clusters[core_index()], &config, NULL, &replica));
		struct error *error = flush_and_verify(reshard, arena, replica_store(replica));
		replica_close(replica);
		TRY(error);
	}
	return NULL;
}

static struct error *
check_space(const struct startup *startup, struct arena *arena, uint64_t needed)
{
	uint64_t available;
	TRY(disk_free_space(arena, startup->directory, &available));
	return available >= needed
		       ? NULL
		       : error_os(arena, ENOSPC, "it takes %s of free space in %s",
				  quantity_format(arena, QUANTITY_BYTES, align_up(needed, MIB)),
				  startup->directory);
}

/* Up to here the directory works as it did. */
static struct error *
prepare(struct reshard *reshard, struct arena *arena)
{
	struct startup *startup = reshard->startup;
	TRY(catalog_list(arena, startup->snapshot_directory, NULL, &reshard->snapshots));
	TRY(core_try_all(arena, settle_shards, reshard));
	uint64_t data_bytes = 0, spare_bytes = 0;
	for (unsigned core = 0; core < core_count(); core++) {
		data_bytes += reshard->shares[core].file_bytes;
		spare_bytes += reshard->shares[core].spare_bytes + usual_file_bytes(startup);
		startup->layout.sequence =
			MAX(startup->layout.sequence, reshard->shares[core].sequence + 1);
	}
	return check_space(startup, arena, MIN(data_bytes, spare_bytes));
}

static bool
is_listed(const disk_listing *listing, const char *path)
{
	vec_for_each(entry, listing) {
		if (strcmp(entry->name, strrchr(path, '/') + 1) == 0)
			return true;
	}
	return false;
}

/* Once a folder has its old name, one with its first name is new and empty. */
static struct error *
rename_shards(struct startup *startup, struct arena *arena)
{
	const char *directory = startup->directory;
	struct layout *layout = &startup->layout;
	disk_listing listing;
	TRY(disk_list(arena, directory, &listing));
	for (unsigned shard = 0; shard < layout->shards; shard++) {
		const char *old = layout_old_path(arena, directory, layout->old_count + shard);
		if (!is_listed(&listing, old))
			TRY(disk_rename(arena, layout_shard_path(arena, directory, shard), old));
	}
	TRY(disk_sync_directory(arena, directory));
	for (unsigned shard = 0; shard < CORES_MAX; shard++) {
		const char *path = layout_shard_path(arena, directory, shard);
		if (shard < core_count())
			TRY(disk_make_directory(arena, path));
		else if (is_listed(&listing, path))
			TRY(disk_remove_tree(arena, path));
	}
	*layout = (struct layout){core_count(), layout->old_count + layout->shards, false,
				  layout->sequence};
	return layout_write(arena, directory, *layout);
}

static unsigned
shard_of(void *context, const struct table *table, struct slice partition)
{
	const struct reshard *reshard = context;
	if (uuid_equal(table->id, reshard->hint_table))
		return (unsigned)(XXH3_64bits(partition.ptr, partition.len) % core_count());
	if (uuid_equal(table->id, reshard->outbox_table))
		partition.len -= OUTBOX_SUFFIX_BYTES;
	return partition_shard(reshard->startup->clusters[core_index()]->partitioner, partition,
			       core_count());
}

static struct error *
open_target(void *arg, struct arena *arena)
{
	struct reshard *reshard = arg;
	struct startup *startup = reshard->startup;
	struct offline_shard **target = &reshard->plan.targets[core_index()];
	TRY(startup_open_folder(startup, arena,
				layout_shard_path(arena, startup->directory, core_index()),
				target));
	SCOPED(table_release) const struct table *hints = replica_hint_table_new();
	return offline_shard_raise_sequence(*target, arena, hints, startup->layout.sequence);
}

static void
close_target(void *arg)
{
	offline_shard_close(&((struct reshard *)arg)->plan.targets[core_index()]);
}

/* What scrub has set aside is the operator's to delete. */
static struct error *
keep_damaged_files(const struct startup *startup, struct arena *arena, const char *old)
{
	const char *from = arena_printf(arena, "%s/damaged", old);
	const char *to = arena_printf(arena, "%s/damaged",
				      layout_shard_path(arena, startup->directory, core_index()));
	disk_listing listing;
	struct error *error = disk_list(arena, from, &listing);
	if (error != NULL)
		return error->os_error == ENOENT ? NULL : error;
	TRY(disk_make_directory(arena, to));
	vec_for_each(entry, &listing)
		TRY(disk_rename(arena, arena_printf(arena, "%s/%s", from, entry->name),
				arena_printf(arena, "%s/%" PRIx64 "-%s", to, random_u64() >> 32,
					     entry->name)));
	return disk_sync_directory(arena, to);
}

static struct error *
measure_old_folders(void *arg, struct arena *arena)
{
	struct reshard *reshard = arg;
	struct startup *startup = reshard->startup;
	for (unsigned old = core_index(); old < startup->layout.old_count; old += core_count()) {
		const char *path = layout_old_path(arena, startup->directory, old);
		TRY(disk_remove_tree(arena, arena_printf(arena, "%s/log", path)));
		SCOPED(offline_shard_close) struct offline_shard *source = NULL;
		TRY(startup_open_folder(startup, arena, path, &source));
		progress_expect(&reshard->progress, offline_shard_bytes(source));
	}
	return NULL;
}

static struct error *
empty_old_folders(void *arg, struct arena *arena)
{
	struct reshard *reshard = arg;
	struct startup *startup = reshard->startup;
	for (unsigned old = core_index(); old < startup->layout.old_count; old += core_count()) {
		const char *path = layout_old_path(arena, startup->directory, old);
		SCOPED(offline_shard_close) struct offline_shard *source = NULL;
		TRY(startup_open_folder(startup, arena, path, &source));
		TRY(offline_shard_redistribute(source, arena, &reshard->plan));
		TRY(keep_damaged_files(startup, arena, path));
	}
	return NULL;
}

static void
report_progress(void *arg)
{
	struct reshard *reshard = arg;
	while (!event_wait_until(&reshard->has_ended, deadline_after(REPORT_INTERVAL)))
		log_info("moved %" PRIu64 " of %" PRIu64 " MiB", reshard->progress.done / MIB,
			 reshard->progress.total / MIB);
}

static struct error *
move_data(struct reshard *reshard, struct arena *arena)
{
	struct startup *startup = reshard->startup;
	SCOPED(table_release) const struct table *hints = replica_hint_table_new();
	reshard->hint_table = hints->id;
	reshard->outbox_table = outbox_table_id();
	reshard->plan = (struct redistribution){
		.targets = arena_array(arena, struct offline_shard *, core_count()),
		.shard_of = shard_of,
		.context = reshard,
		.sequence = startup->layout.sequence,
		.progress = &reshard->progress,
		.cancelled = startup->cancelled,
	};
	struct wait_group reporter = {0};
	wait_group_spawn(&reporter, FIBER_FOREGROUND, report_progress, reshard);
	struct error *error = core_try_all(arena, measure_old_folders, reshard)
				      ?: core_try_all(arena, open_target, reshard)
				      ?: core_try_all(arena, empty_old_folders, reshard);
	core_call_all(close_target, reshard);
	event_set(&reshard->has_ended);
	wait_group_wait(&reporter);
	if (error != NULL)
		return error_prefix(
			arena, error,
			"the data is partly moved to %u shards, and the next start goes on%s",
			core_count(),
			error->os_error == EBADMSG ? " if it has --scrub-at-start" : "");
	startup->layout = (struct layout){core_count()};
	return layout_write(arena, startup->directory, startup->layout);
}

/* Those that the layout does not count. They go before a number is used again. */
static struct error *
remove_old_folders(const struct startup *startup, struct arena *arena)
{
	disk_listing listing;
	TRY(disk_list(arena, startup->directory, &listing));
	bool has_any = false;
	vec_for_each(entry, &listing) {
		if (!slice_starts_with(slice_of_string(entry->name), SLICE_LITERAL("old-")))
			continue;
		unsigned old = (unsigned)strtoul(entry->name + strlen("old-"), NULL, 10);
		if (old < startup->layout.old_count)
			continue;
		/* After a kill, the layout that was read may not be durable. */
		if (!has_any)
			TRY(disk_sync_directory(arena, startup->directory));
		has_any = true;
		TRY(disk_remove_tree(arena, layout_old_path(arena, startup->directory, old)));
	}
	return has_any ? disk_sync_directory(arena, startup->directory) : NULL;
}

static struct error *
begin_renaming(struct reshard *reshard, struct arena *arena)
{
	struct startup *startup = reshard->startup;
	struct layout *layout = &startup->layout;
	log_info("moving the data from %u shards to %u", layout->shards, core_count());
	struct error *error = layout->old_count == 0 ? prepare(reshard, arena) : NULL;
	if (error != NULL)
		return error_prefix(arena, error,
				    "cannot go from %u shards to %u (without --shards the node "
				    "starts as before)",
				    layout->shards, core_count());
	layout->is_renaming = true;
	return layout_write(arena, startup->directory, *layout);
}

struct error *
startup_reshard(struct startup *startup, struct arena *arena)
{
	struct layout *layout = &startup->layout;
	struct reshard reshard = {startup, arena_array(arena, struct core_share, core_count())};
	if (layout->is_renaming || layout->old_count > 0) {
		RARE_PATH("reshard: resumed");
		TRY(disk_sync_directory(arena, startup->directory));
	}
	if (!layout->is_renaming) {
		TRY(remove_old_folders(startup, arena));
		if (layout->shards != core_count())
			TRY(begin_renaming(&reshard, arena));
	}
	if (layout->is_renaming)
		TRY(rename_shards(startup, arena));
	if (layout->old_count == 0)
		return NULL;
	TRY(move_data(&reshard, arena));
	RARE_PATH("reshard: finished");
	log_info("the data is on %u shards", core_count());
	return remove_old_folders(startup, arena);
}
