/* workers.c: working off the outbox. Large changes and backlog do not hold up fresh changes. */
#include "coordinator/views/build.h"
#include "coordinator/views/refresh.h"
#include "coordinator/views/views.h"

#define BACKLOG_PAUSE (500 * MILLISECOND)

enum {
	BATCH_CHANGES = 256,
	FEW_DELETED_ROWS = 1024,
};

static int
compare_changes(const struct view_change *a, const struct view_change *b)
{
	return slice_compare(a->mutation.partition, b->mutation.partition)
		       ?: slice_compare(uuid_slice(&a->mutation.table),
					uuid_slice(&b->mutation.table));
}

struct job {
	struct view_change change;
	struct open_change *open; /* NULL for backlog. */
	bool is_whole;
};

static int
compare_jobs(const void *a, const void *b)
{
	return compare_changes(&((const struct job *)a)->change, &((const struct job *)b)->change);
}

static void
add_receipt(struct refresh *refresh, struct slice key, int64_t timestamp)
{
	vec_push(&refresh->arena, &refresh->receipts,
		 internal_row_delete(&refresh->arena, refresh->coordinator->replica->outbox.table,
				     key, timestamp));
}

static struct error *
refresh_jobs(struct refresh *refresh, struct job *jobs, size_t count, size_t deleted_rows_max)
{
	for (struct job *job = jobs; job < jobs + count; job++) {
		TRY(refresh_change(refresh, &job->change.mutation, deleted_rows_max,
				   &job->is_whole));
		if (job->is_whole)
			add_receipt(refresh, job->change.key, job->change.timestamp);
	}
	TRY(refresh_send(refresh));
	for (struct job *job = jobs; job < jobs + count; job++)
		if (job->is_whole && job->open != NULL)
			outbox_answer(job->open);
	return refresh_commit(refresh);
}

/* Returns whether it succeeded. Reorders @jobs. */
static bool
run_jobs(struct coordinator *coordinator, struct job *jobs, size_t count, size_t deleted_rows_max)
{
	qsort(jobs, count, sizeof(*jobs), compare_jobs);
	SCOPED(refresh_end) struct refresh refresh = refresh_begin(coordinator);
	struct error *error = refresh_jobs(&refresh, jobs, count, deleted_rows_max);
	if (error != NULL) {
		RARE_PATH("views: an update failed");
		coordinator->statistics.view_update_failures++;
		log_debug("Cannot update views yet: %s", error->message);
	}
	return error == NULL;
}

static void
serve(struct coordinator *coordinator, struct outbox_queue *queue, size_t batch_max,
      size_t deleted_rows_max)
{
	struct view_outbox *outbox = &coordinator->replica->outbox;
	VEC(struct job) jobs = {0};
	while (outbox->is_served) {
		for (jobs.count = 0; jobs.count < batch_max && !list_is_empty(&queue->changes);) {
			struct open_change *open =
				container_of(queue->changes.next, struct open_change, queue_link);
			list_remove(&open->queue_link);
			vec_push(NULL, &jobs, (struct job){open->change, open});
		}
		if (jobs.count == 0) {
			wait_queue_wait(&queue->worker);
			continue;
		}
		bool succeeded = run_jobs(coordinator, jobs.items, jobs.count, deleted_rows_max);
		vec_for_each(job, &jobs) {
			if (job->is_whole || !succeeded || !outbox->is_served) {
				outbox_close(outbox, job->open, job->is_whole && succeeded);
				continue;
			}
			list_push_back(&outbox->large.changes, &job->open->queue_link);
			wait_queue_wake_one(&outbox->large.worker);
		}
	}
	vec_free(&jobs);
}

static void
serve_fresh(void *arg)
{
	struct coordinator *coordinator = arg;
	serve(coordinator, &coordinator->replica->outbox.fresh, BATCH_CHANGES, FEW_DELETED_ROWS);
}

static void
serve_large(void *arg)
{
	struct coordinator *coordinator = arg;
	serve(coordinator, &coordinator->replica->outbox.large, 1, SIZE_MAX);
}

/* Returns whether all of it is done. One change that fails does not hold the others up. */
static bool
work_off_page(struct coordinator *coordinator, const struct internal_scan *scan)
{
	SCOPED(arena_free) struct arena arena = {0};
	VEC(struct job) jobs = {0};
	mutation_vec stale = {0};
	vec_for_each(row, &scan->page) {
		const struct cell *cell = &row->cells[OUTBOX_COLUMN_CHANGE];
		struct job job = {{row->partition, cell->timestamp}};
		if (!slice_is_null(cell->value)) {
			mutation_open(&job.change.mutation, cell->value);
			vec_push(&arena, &jobs, job);
		} else if (build_row_is_stale(coordinator->replica, row)) {
			vec_push(&arena, &stale,
				 internal_row_delete(&arena, scan->table, row->partition,
						     row->cells[OUTBOX_COLUMN_BUILD].timestamp));
		}
	}
	bool is_done = stale.count == 0 ||
		       store_write(coordinator->store, &arena, stale.items, stale.count) == NULL;
	if (jobs.count == 0)
		return is_done;
	RARE_PATH("views: backlog");
	if (run_jobs(coordinator, jobs.items, jobs.count, SIZE_MAX))
		return is_done;
	vec_for_each(job, &jobs)
		is_done &= !coordinator->stopping.is_set && run_jobs(coordinator, job, 1, SIZE_MAX);
	return is_done;
}

/* Returns whether it is all done. */
static bool
pass_over_backlog(struct coordinator *coordinator)
{
	SCOPED(internal_scan_end)
	struct internal_scan scan = {coordinator->store, coordinator->replica->outbox.table,
				     KEY_RANGE_ALL};
	bool is_done = true;
	while (!scan.finished) {
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error = internal_scan_next(&scan, &arena);
		if (error != NULL)
			log_debug("Cannot read the outbox of views: %s", error->message);
		if (error != NULL || coordinator->stopping.is_set)
			return false;
		is_done &= work_off_page(coordinator, &scan);
	}
	return is_done;
}

static void
serve_backlog(void *arg)
{
	struct coordinator *coordinator = arg;
	struct view_outbox *outbox = &coordinator->replica->outbox;
	do {
		if (outbox->backlog_from == UINT64_MAX)
			continue;
		outbox->passing_from = outbox->backlog_from;
		outbox->backlog_from = UINT64_MAX;
		if (!pass_over_backlog(coordinator))
			outbox->backlog_from = MIN(outbox->backlog_from, outbox->passing_from);
		outbox->passing_from = UINT64_MAX;
	} while (!event_wait_until(&coordinator->stopping, deadline_after(BACKLOG_PAUSE)));
}

/* All are in the foreground, as writers wait for whichever has a chunk open. */
void
views_start(struct coordinator *coordinator)
{
	struct view_outbox *outbox = &coordinator->replica->outbox;
	outbox->is_served = !coordinator->stopping.is_set;
	outbox->patience_ms = coordinator->config.write_request_timeout_ms / 4;
	fiber_fn *const workers[] = {serve_fresh, serve_large, serve_backlog, views_build};
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		wait_group_spawn(&coordinator->replayers, FIBER_FOREGROUND, workers[i],
				 coordinator);
}
