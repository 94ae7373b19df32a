#include "storage/compaction/scheduler.h"

#include "base/log.h"
#include "storage/compaction/compaction.h"
#include "storage/compaction/size_tiered.h"

enum {
	WORKERS_MAX = 3, /* So that small runs are merged while a long compaction goes on. */
	SHARE_MIN_PERCENT = 20,
	SHARE_MAX_PERCENT = 80,
	SHARE_PERCENT_PER_RUN = 2,
};

#define RETRY_MIN_NS SECOND
#define RETRY_MAX_NS (600 * SECOND)

static void
set_backlog(struct table_files *files, size_t runs)
{
	struct shard_files *shard = files->shard;
	shard->backlog = shard->backlog - files->backlog + runs;
	files->backlog = (unsigned)runs;
	uint64_t share = SHARE_MIN_PERCENT + SHARE_PERCENT_PER_RUN * shard->backlog;
	fiber_set_background_share((unsigned)MIN(share, SHARE_MAX_PERCENT));
}

/* Put in @runs those to merge next, if any, and update the backlog. */
static void
select_runs(struct table_files *files, run_vec *runs)
{
	const struct storage_options *options = &files->table->storage;
	size_t claimed = 0;
	vec_for_each(run, &files->runs) {
		if ((*run)->compaction != NULL)
			claimed++;
		else if (options->compaction_enabled && files->full_requests == 0)
			vec_push(NULL, runs, *run);
	}
	set_backlog(files, claimed + size_tiered_select(options, runs));
}

static bool
is_wanted(const struct table_files *files)
{
	return !files->dropped && !files->shard->stopping.is_set;
}

static void add_worker(struct shard_files *shard);

/* Keeps its runs meanwhile, so the table's other runs are still merged, but not a worker's place.
 */
static void
wait_to_retry(struct table_files *files, const struct error *error)
{
	struct shard_files *shard = files->shard;
	files->retry_delay_ns = MIN(MAX(2 * files->retry_delay_ns, RETRY_MIN_NS), RETRY_MAX_NS);
	log_error("cannot compact %s.%s, trying again in %u s: %s", files->table->keyspace,
		  files->table->name, (unsigned)(files->retry_delay_ns / SECOND), error->message);
	uint64_t deadline = deadline_after(files->retry_delay_ns);
	shard->workers--;
	add_worker(shard);
	while (is_wanted(files) && files->full_requests == 0 &&
	       wait_queue_wait_until(&files->freed, deadline))
		continue;
	shard->workers++;
}

static void
compact_once(struct table_files *files)
{
	run_vec runs = {0};
	select_runs(files, &runs);
	if (runs.count > 0) {
		struct compaction compaction;
		compaction_begin(&compaction, files, &runs);
		compaction_consider(files);
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = compaction_run(&compaction, &arena);
		if (error == NULL)
			files->retry_delay_ns = 0;
		else if (is_wanted(files))
			wait_to_retry(files, error);
		compaction_end(&compaction);
		compaction_consider(files);
	}
	vec_free(&runs);
}

static void
work(void *arg)
{
	struct shard_files *shard = arg;
	while (!shard->stopping.is_set && shard->workers <= WORKERS_MAX &&
	       !list_is_empty(&shard->candidates)) {
		struct table_files *files =
			container_of(shard->candidates.next, struct table_files, candidate_link);
		list_remove(&files->candidate_link);
		compact_once(files);
	}
	shard->workers--;
}

static void
add_worker(struct shard_files *shard)
{
	if (shard->workers >= WORKERS_MAX || list_is_empty(&shard->candidates))
		return;
	shard->workers++;
	wait_group_spawn(&shard->fibers, FIBER_BACKGROUND, work, shard);
}

void
compaction_consider(struct table_files *files)
{
	struct shard_files *shard = files->shard;
	if (!shard->started || !is_wanted(files))
		return;
	run_vec runs = {0};
	select_runs(files, &runs);
	if (runs.count > 0 && list_is_empty(&files->candidate_link))
		list_push_back(&shard->candidates, &files->candidate_link);
	vec_free(&runs);
	add_worker(shard);
}

void
compaction_forget(struct table_files *files)
{
	list_remove(&files->candidate_link);
	set_backlog(files, 0);
	wait_queue_wake_all(&files->freed);
}

void
compaction_stop(struct shard_files *shard)
{
	event_set(&shard->stopping);
	list_for_each(link, &shard->tables)
		compaction_forget(container_of(link, struct table_files, link));
}

static bool
has_claimed_run(const struct table_files *files)
{
	vec_for_each(run, &files->runs) {
		if ((*run)->compaction != NULL)
			return true;
	}
	return false;
}

struct error *
table_files_compact(struct table_files *files, struct arena *arena)
{
	wait_group_add(&files->work);
	files->full_requests++;
	wait_queue_wake_all(&files->freed);
	while (has_claimed_run(files))
		wait_queue_wait(&files->freed);
	files->full_requests--;

	struct compaction compaction;
	compaction_begin(&compaction, files, &files->runs);
	compaction_consider(files);
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	struct error *error = compaction_run(&compaction, arena);
	fiber_set_class(class);
	compaction_end(&compaction);
	compaction_consider(files);
	if (files->dropped)
		error = NULL;
	wait_group_done(&files->work);
	return error;
}
