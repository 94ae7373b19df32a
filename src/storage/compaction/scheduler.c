#include "storage/compaction/scheduler.h"

#include "base/log.h"
#include "storage/compaction/strategy.h"
#include "storage/compaction/triggers.h"

enum {
	WORKERS_MAX = 3, /* So that small runs are merged while a long compaction goes on. */
	SHARE_MIN_PERCENT = 20,
	SHARE_MAX_PERCENT = 80,
	SHARE_PERCENT_PER_RUN = 2,
};

#define REVIEW_WAIT_MAX_SECONDS 10 /* The wall clock may jump. */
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

static void
schedule_review(struct table_files *files, int64_t at, int64_t now)
{
	struct time_window_options windows = files->table->storage.time_window;
	if (windows.seconds > 0 && files->table->storage.compaction_enabled) {
		/* What is in memory can neither join its window's file nor expire with it. */
		int64_t window = window_of_second(windows, now);
		files->wants_flush |= files->window != 0 && files->window != window;
		files->window = window;
		at = MIN(at, (window + 1) * windows.seconds);
	}
	if (at < files->review_at || files->wants_flush)
		event_set(&files->shard->review_wanted);
	files->review_at = at;
}

/* What to do next, if anything. Updates the backlog and the time of the next review. */
static struct job
choose_job(struct table_files *files, struct arena *arena)
{
	int64_t now = clock_wall_us() / 1000000;
	struct choice choice = strategy_choose(files, arena, now);
	struct triggered triggered = triggers_choose(files, arena, now);
	schedule_review(files, triggered.review_at, now);
	size_t busy = 0;
	vec_for_each(run, &files->runs)
		busy += (*run)->compaction != NULL && !(*run)->is_set_aside;
	set_backlog(files, busy + choice.due_runs);
	files->pending_jobs = choice.due_jobs + triggered.due_files;
	if (files->full_requests > 0)
		return (struct job){0};
	return triggered.is_urgent || choice.job.sections.count == 0 ? triggered.job : choice.job;
}

static bool
is_wanted(const struct table_files *files)
{
	return !files->dropped && !files->shard->stopping.is_set;
}

static void add_worker(struct shard_files *shard);

/* It keeps its runs meanwhile, so the others are still merged, but not its worker's place. */
static void
wait_to_retry(struct table_files *files, const struct error *error)
{
	struct shard_files *shard = files->shard;
	files->retry_delay_ns = MIN(MAX(2 * files->retry_delay_ns, RETRY_MIN_NS), RETRY_MAX_NS);
	log_error("cannot compact %s.%s, trying again in %u s: %s", files->table->keyspace,
		  files->table->name, (unsigned)(files->retry_delay_ns / SECOND), error->message);
	uint64_t deadline = deadline_after(files->retry_delay_ns);
	shard->workers--;
	compaction_consider(files);
	add_worker(shard);
	while (is_wanted(files) && files->full_requests == 0 &&
	       wait_queue_wait_until(&files->freed, deadline))
		continue;
	shard->workers++;
}

static void
compact_once(struct table_files *files)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct job job = choose_job(files, &arena);
	if (job.sections.count == 0)
		return;
	struct compaction compaction;
	compaction_begin(&compaction, files, &job);
	compaction.gives_way = true;
	files->sifters += job_consults_others(&job);
	compaction_consider(files);
	struct error *error = compaction_run(&compaction, &arena);
	files->sifters -= job_consults_others(&job);
	if (job_consults_others(&job))
		triggers_note_outcome(&compaction, &arena, clock_wall_us() / 1000000);
	if (error == NULL)
		files->retry_delay_ns = 0;
	else if (is_wanted(files))
		wait_to_retry(files, error);
	compaction_end(&compaction);
	compaction_consider(files);
}

static void
run_worker(void *arg)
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
	wait_group_spawn(&shard->fibers, FIBER_BACKGROUND, run_worker, shard);
}

void
compaction_consider(struct table_files *files)
{
	struct shard_files *shard = files->shard;
	if (!shard->started || !is_wanted(files))
		return;
	SCOPED(arena_free) struct arena arena = {0};
	if (choose_job(files, &arena).sections.count > 0 && list_is_empty(&files->candidate_link))
		list_push_back(&shard->candidates, &files->candidate_link);
	add_worker(shard);
}

static void
flush_early(struct table_files *files)
{
	const struct files_config *config = &files->shard->config;
	files->wants_flush = false;
	if (config->memtables == NULL)
		return;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = config->memtables->flush(config->context, files->owner, &arena);
	if (error != NULL)
		log_warn("cannot flush: %s", error->message);
}

/* Does what is due with no write to prompt it. */
static void
review(void *arg)
{
	struct shard_files *shard = arg;
	while (!shard->stopping.is_set) {
		int64_t now = clock_wall_us() / 1000000, next = INT64_MAX;
		struct table_files *to_flush = NULL;
		list_for_each(link, &shard->tables) {
			struct table_files *files = container_of(link, struct table_files, link);
			if (files->review_at <= now)
				compaction_consider(files);
			next = MIN(next, files->review_at);
			if (files->wants_flush)
				to_flush = files;
		}
		event_reset(&shard->review_wanted);
		if (to_flush != NULL)
			flush_early(to_flush);
		else if (next == INT64_MAX)
			event_wait(&shard->review_wanted);
		else
			event_wait_until(&shard->review_wanted,
					 deadline_after((uint64_t)MIN(MAX(next - now, 1),
								      REVIEW_WAIT_MAX_SECONDS) *
							SECOND));
	}
}

void
compaction_start(struct shard_files *shard)
{
	wait_group_spawn(&shard->fibers, FIBER_BACKGROUND, review, shard);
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
	event_set(&shard->review_wanted);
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

void
compaction_claim_all(struct compaction *compaction, struct table_files *files, const char *kind)
{
	wait_group_add(&files->work);
	files->full_requests++;
	wait_queue_wake_all(&files->freed);
	while (has_claimed_run(files) || files->sifters > 0)
		wait_queue_wait(&files->freed);
	files->full_requests--;

	SCOPED(arena_free) struct arena arena = {0};
	struct job job = {kind};
	vec_for_each(run, &files->runs)
		job_add_run(&job, &arena, *run);
	compaction_begin(compaction, files, &job);
	compaction_consider(files);
	wait_group_done(&files->work);
}
