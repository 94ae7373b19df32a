#include "storage/index/indexing.h"

#include "base/log.h"
#include "storage/index/attachment.h"
#include "storage/index/recover.h"

#define RETRY_DELAY_MIN (100 * MILLISECOND)
#define RETRY_DELAY_MAX (5 * SECOND)
#define RETRY_DELAY_MAX_IF_DAMAGED (600 * SECOND)

enum {
	MEMORY_SHARE_DIVISOR = 32,
	MEMORY_MAX_BYTES = 256 << 20,
};

size_t
indexing_memory(const struct shard_files *shard)
{
	size_t share = MIN(budget_limit() / MEMORY_SHARE_DIVISOR, MEMORY_MAX_BYTES);
	return MIN(share, shard->file_bytes_max);
}

void
indexing_wake_searches(struct shard_files *shard)
{
	wait_queue_wake_all(&shard->indexing.progressed);
}

static bool
lacks_an_index(const struct sstable *sstable, const struct table *table)
{
	for (uint32_t i = 0; i < table->index_count; i++)
		if (attachment_find(sstable, table->indexes[i].id) == NULL)
			return true;
	return false;
}

/* One that cannot be read comes last, so that the others are ready when it has been replaced. */
static struct sstable *
find_unindexed(const struct table_files *files)
{
	struct sstable *found = NULL;
	runs_for_each_sstable(sstable, &files->runs) {
		if ((found == NULL || found->has_failed) && lacks_an_index(sstable, files->table))
			found = sstable;
	}
	return found;
}

/* One that is being compacted is about to go. */
static struct sstable *
find_rough(const struct table_files *files)
{
	vec_for_each(run, &files->runs) {
		for (size_t i = 0; i < (*run)->count && (*run)->compaction == NULL; i++) {
			struct sstable *sstable = (*run)->files[i].sstable;
			for (struct attachment *each = sstable->attachments; each;
			     each = each->next)
				if (each->segment->is_rough && !sstable->has_failed)
					return sstable;
		}
	}
	return NULL;
}

static struct error *
build_in_background(struct attachment_build *build, struct arena *arena)
{
	struct shard_files *shard = build->files->shard;
	SCOPED(budget_release) struct budget_grant grant = {0};
	while (!budget_reserve(&grant, indexing_memory(shard), deadline_after(SECOND)))
		if (shard->stopping.is_set)
			return NULL;
	shard->indexing.build = build;
	struct error *error = attachments_build(build, arena);
	shard->indexing.build = NULL;
	RARE_PATH("index: built in the background");
	return error ?: disk_sync_directory(arena, shard->config.directory);
}

static void
build_next(struct table_files *files)
{
	struct table_indexing *state = &files->indexing;
	struct sstable *sstable = find_unindexed(files);
	if (state->has_begun != (sstable != NULL))
		log_info("%s indexes of %s.%s", sstable ? "building" : "finished building",
			 files->table->keyspace, files->table->name);
	state->has_begun = sstable != NULL;
	if (sstable == NULL || sstable->has_failed)
		sstable = find_rough(files) ?: sstable;
	state->is_due = sstable != NULL;
	if (sstable == NULL)
		return;

	wait_group_add(&files->work);
	sstable_ref(sstable);
	SCOPED(arena_free) struct arena arena = {0};
	struct attachment_build build = {files, sstable, .is_listed = true,
					 .is_urgent = lacks_an_index(sstable, files->table)};
	struct error *error = build_in_background(&build, &arena);
	if (error == NULL || error->os_error == ECANCELED) {
		state->retry_delay_ns = 0;
	} else {
		log_error("cannot index %s.%s: %s", files->table->keyspace, files->table->name,
			  error->message);
		uint64_t most =
			error->os_error == EBADMSG ? RETRY_DELAY_MAX_IF_DAMAGED : RETRY_DELAY_MAX;
		state->retry_delay_ns = MIN(2 * state->retry_delay_ns + RETRY_DELAY_MIN, most);
		state->retry_at = deadline_after(state->retry_delay_ns);
	}
	attachments_prune(sstable, files->table);
	sstable_unref(sstable);
	wait_group_done(&files->work);
}

static void
delete_files(struct shard_indexing *state)
{
	while (state->to_delete.count > 0) {
		char *path = state->to_delete.items[--state->to_delete.count];
		index_file_delete(path);
		free(path);
	}
	vec_free(&state->to_delete);
}

/* The due table that has waited longest, or NULL. */
static struct table_files *
choose_table(struct shard_files *shard)
{
	struct table_files *chosen = NULL;
	list_for_each(link, &shard->tables) {
		struct table_files *files = container_of(link, struct table_files, link);
		if (files->indexing.is_due &&
		    (chosen == NULL || files->indexing.retry_at < chosen->indexing.retry_at))
			chosen = files;
	}
	return chosen;
}

static void
run_worker(void *arg)
{
	struct shard_files *shard = arg;
	struct shard_indexing *state = &shard->indexing;
	if (!state->has_recovered)
		index_files_recover(shard);
	state->has_recovered = true;
	for (;;) {
		indexing_wake_searches(shard);
		delete_files(state);
		struct table_files *files = choose_table(shard);
		if (files == NULL || shard->stopping.is_set)
			break;
		if (files->indexing.retry_at > clock_monotonic_ns()) {
			event_wait_until(&shard->stopping, deadline_after(RETRY_DELAY_MIN));
			continue;
		}
		files->indexing.retry_at = clock_monotonic_ns();
		build_next(files);
	}
	state->is_working = false;
}

static void
wake_worker(struct shard_files *shard)
{
	if (!shard->started || shard->stopping.is_set || shard->indexing.is_working)
		return;
	shard->indexing.is_working = true;
	wait_group_spawn(&shard->fibers, FIBER_BACKGROUND, run_worker, shard);
}

void
indexing_start(struct shard_files *shard)
{
	shard->indexing.first_new_number = shard->next_number;
	wake_worker(shard);
}

void
indexing_consider(struct table_files *files)
{
	if (files->table == NULL || files->table->last_index_id == 0 || files->dropped)
		return;
	runs_for_each_sstable(sstable, &files->runs)
		attachments_prune(sstable, files->table);
	struct sstable *unindexed = find_unindexed(files);
	if (unindexed == NULL || !unindexed->has_failed)
		files->indexing.retry_at = MIN(files->indexing.retry_at, deadline_after(SECOND));
	indexing_wake_searches(files->shard);
	if (unindexed == NULL && find_rough(files) == NULL)
		return;
	files->indexing.is_due = true;
	wake_worker(files->shard);
}

struct error *
indexing_attach_new(struct table_files *files, struct arena *arena, struct sstable *sstable,
		    bool is_compacted)
{
	if (files->table->index_count == 0)
		return NULL;
	SCOPED(arena_free) struct arena scratch = {0};
	struct error *error = attachments_build(
		&(struct attachment_build){files, sstable, .is_urgent = !is_compacted}, &scratch);
	if (error == NULL || error->os_error == ECANCELED)
		return NULL;
	if (error_is_lack_of_room(error))
		return error_copy(arena, error);
	log_warn("cannot index %s.%s yet: %s", files->table->keyspace, files->table->name,
		 error->message);
	return NULL;
}

void
indexing_release(struct sstable *sstable)
{
	attachments_prune(sstable, NULL);
}

void
indexing_delete_later(struct shard_files *shard, const char *path)
{
	if (!shard->started || shard->stopping.is_set)
		return;
	vec_push(NULL, &shard->indexing.to_delete, xstrdup(path));
	wake_worker(shard);
}
