/* requests.c: compactions of a whole table that someone asks for, and waits for. */
#include "storage/compaction/purge.h"
#include "storage/compaction/scheduler.h"
#include "storage/compaction/strategy.h"
#include "storage/sstable/run_stream.h"

/** Holds every run, and hands them to one compaction after another. */
struct request {
	struct compaction claim; /* Its inputs are the runs that wait their turn. */
	struct table_files *files;
	struct arena *arena;
	enum fiber_class former_class;
};

static void
request_begin(struct request *request, struct table_files *files, struct arena *arena,
	      const char *kind)
{
	*request = (struct request){.files = files, .arena = arena};
	compaction_claim_all(&request->claim, files, kind);
	request->former_class = fiber_set_class(FIBER_BACKGROUND);
}

static struct error *
request_end(struct request *request, struct error *error)
{
	fiber_set_class(request->former_class);
	compaction_end(&request->claim);
	compaction_consider(request->files);
	return request->files->dropped ? NULL : error;
}

/* Let go of the first @count runs that wait, and add them to @job unless it is NULL. */
static void
hand_over(struct request *request, size_t count, struct job *job)
{
	run_vec *runs = &request->claim.inputs;
	for (; count > 0; count--) {
		struct run *run = runs->items[0];
		vec_remove(runs, 0);
		run->compaction = NULL;
		if (job != NULL)
			job_add_run(job, request->arena, run);
		run->references--; /* The table has another. */
	}
}

/* @outputs, unless it is NULL, gets runs that are free until the caller yields. */
static struct error *
run_job_into(struct request *request, size_t run_count, struct job job, run_vec *outputs)
{
	struct table_files *files = request->files;
	job.kind = request->claim.job.kind;
	hand_over(request, run_count, &job);
	struct compaction compaction;
	compaction_begin(&compaction, files, &job);
	compaction.whole = &request->claim;
	struct error *error = compaction_run(&compaction, request->arena);
	if (outputs != NULL)
		run_writer_list(&compaction.writer, request->arena, outputs);
	compaction_end(&compaction);
	return error;
}

static struct error *
run_job(struct request *request, size_t run_count, struct job job)
{
	return run_job_into(request, run_count, job, NULL);
}

/* One run of everything could never expire, so each window is merged on its own. */
static struct error *
merge_each_window(struct request *request)
{
	struct time_window_options options = request->files->table->storage.time_window;
	run_vec *runs = &request->claim.inputs;
	time_window_sort(options, request->arena, runs);
	struct error *error = NULL;
	request->files->sifters++;
	while (runs->count > 0 && error == NULL) {
		size_t count = time_window_group_length(options, runs, 0);
		error = run_job(request, MIN(count, compaction_inputs_max()),
				(struct job){.method = JOB_SIFT, .splits_windows = true});
	}
	request->files->sifters--;
	return error;
}

/* Merge the smallest runs, and take back the result, until one merge has the memory for all. */
static struct error *
merge_surplus(struct request *request)
{
	struct compaction *claim = &request->claim;
	run_vec *runs = &claim->inputs;
	for (size_t most = compaction_inputs_max(); runs->count > most;) {
		runs_sort_by_size(runs->items, runs->count);
		run_vec merged = {0};
		TRY(run_job_into(request, MIN(runs->count - most + 1, most), (struct job){0},
				 &merged));
		vec_for_each(run, &merged) {
			if ((*run)->label.lane == LANE_OVERFLOW)
				continue;
			run_ref(*run)->compaction = claim;
			claim->total_bytes += (*run)->bytes;
			vec_push(NULL, runs, *run);
		}
	}
	return NULL;
}

struct error *
table_files_compact(struct table_files *files, struct arena *arena)
{
	struct request request;
	request_begin(&request, files, arena, "Major compaction");
	enum compaction_strategy strategy = files->table->storage.strategy;
	if (strategy == STRATEGY_TIME_WINDOW)
		return request_end(&request, merge_each_window(&request));
	if (strategy == STRATEGY_LEVELED)
		request.claim.writer.label.level =
			leveled_level_for(files, request.claim.total_bytes);
	return request_end(&request,
			   merge_surplus(&request) ?: compaction_run(&request.claim, arena));
}

static int
compare_ages(const void *left, const void *right)
{
	const struct run *a = *(struct run *const *)left;
	const struct run *b = *(struct run *const *)right;
	return COMPARE(run_summary(a).max_timestamp, run_summary(b).max_timestamp)
		       ?: COMPARE(a->files[0].sstable->id.number, b->files[0].sstable->id.number);
}

/* The oldest first, so that most tombstones find nothing left to shadow when their turn comes. */
static struct error *
rewrite_each_run(struct request *request, enum job_method method)
{
	struct table_files *files = request->files;
	run_vec *runs = &request->claim.inputs;
	if (runs->count > 1)
		qsort((void *)runs->items, runs->count, sizeof(struct run *), compare_ages);
	struct error *error = NULL;
	files->sifters++;
	while (runs->count > 0 && error == NULL) {
		int64_t grace_limit = purge_grace_limit(files->table, clock_wall_us() / 1000000);
		if (method == JOB_SIFT || run_summary(runs->items[0]).min_deletion < grace_limit)
			error = run_job(request, 1,
					(struct job){.method = method, .is_in_place = true});
		else
			hand_over(request, 1, NULL);
	}
	files->sifters--;
	return error;
}

struct error *
table_files_collect_garbage(struct table_files *files, struct arena *arena)
{
	static const enum job_method passes[] = {JOB_SIFT, JOB_PURGE};
	for (size_t i = 0; i < ARRAY_SIZE(passes) && !files->dropped; i++) {
		struct request request;
		request_begin(&request, files, arena, "Remove deleted data");
		TRY(request_end(&request, rewrite_each_run(&request, passes[i])));
	}
	return NULL;
}

struct dropping {
	const struct key_range *ranges;
	size_t count;
	const bool *cancelled;
};

static struct error *
find_in_ranges(struct run *run, struct arena *arena, const struct dropping *dropping, bool *found)
{
	SCOPED(stream_close) struct row_stream *stream = run_stream_for_scan(run, arena, false);
	*found = false;
	for (size_t i = 0; i < dropping->count && !*found; i++) {
		struct key_range range = dropping->ranges[i];
		TRY(stream->ops->seek_partition(stream, range.start));
		if (slice_is_null(stream->partition))
			break;
		*found =
			slice_is_null(range.end) || slice_compare(stream->partition, range.end) < 0;
	}
	return NULL;
}

static struct error *
run_where_found(struct request *request, const struct dropping *dropping, struct job job)
{
	const run_vec *runs = &request->claim.inputs;
	while (runs->count > 0) {
		bool found;
		TRY(compaction_check_wanted(&request->claim));
		TRY(find_in_ranges(runs->items[0], request->arena, dropping, &found));
		if (found)
			TRY(run_job(request, 1, job));
		else
			hand_over(request, 1, NULL);
	}
	return NULL;
}

/* Do @job in place on each run that has anything in the ranges. */
static struct error *
clean_each_run(struct table_files *files, struct arena *arena, const struct dropping *dropping,
	       struct job job)
{
	struct request request;
	request_begin(&request, files, arena, "Cleanup");
	job.is_in_place = true;
	job.cancelled = request.claim.job.cancelled = dropping->cancelled;
	request.claim.writer.arena = arena;
	files->sifters += job.method == JOB_SIFT;
	struct error *error = run_where_found(&request, dropping, job);
	files->sifters -= job.method == JOB_SIFT;
	return request_end(&request, error);
}

static bool
may_delete_across_runs(const struct table_files *files)
{
	vec_for_each(run, &files->runs)
		if (run_summary(*run).min_deletion != INT64_MAX)
			return files->runs.count > 1;
	return false;
}

/* Runs go one by one, so first none must depend on another's tombstones to hide its rows. */
struct error *
table_files_drop_ranges(struct table_files *files, struct arena *arena,
			const struct key_range *ranges, size_t count, const bool *cancelled)
{
	struct dropping dropping = {ranges, count, cancelled};
	wait_group_add(&files->work);
	struct error *error =
		may_delete_across_runs(files)
			? clean_each_run(files, arena, &dropping, (struct job){.method = JOB_SIFT})
			: NULL;
	if (error == NULL && !files->dropped)
		error = clean_each_run(
			files, arena, &dropping,
			(struct job){.dropped_ranges = ranges, .dropped_range_count = count});
	wait_group_done(&files->work);
	return error;
}
