#include "storage/compaction/compaction.h"

#include <inttypes.h>

#include "base/log.h"
#include "runtime/budget.h"
#include "storage/compaction/rewrite.h"
#include "storage/compaction/strategy.h"
#include "storage/sstable/run_stream.h"

/* Buffers and blocks. */
enum {
	INPUT_MEMORY_BYTES = 320 << 10,
	OUTPUT_MEMORY_BYTES = 2304 << 10,
	MEMORY_DIVISOR = 8,
	INPUTS_MIN = 4,
};

size_t
compaction_inputs_max(void)
{
	size_t share = budget_limit() / MEMORY_DIVISOR;
	return MAX((share - MIN(share, OUTPUT_MEMORY_BYTES)) / INPUT_MEMORY_BYTES, INPUTS_MIN);
}

static void
claim_runs(struct compaction *compaction, const run_vec *runs, bool sets_aside)
{
	vec_for_each(run, runs) {
		run_ref(*run)->compaction = compaction;
		(*run)->is_set_aside = sets_aside;
	}
}

void
compaction_begin(struct compaction *compaction, struct table_files *files, const struct job *job)
{
	*compaction = (struct compaction){files, *job, .id = ++files->shard->next_id};
	wait_group_add(&files->work);
	list_push_back(&files->shard->running, &compaction->link);
	vec_for_each(section, &job->sections)
		vec_push(NULL, &compaction->inputs,
			 table_files_split(files, *section, &compaction->set_aside));
	claim_runs(compaction, &compaction->inputs, false);
	claim_runs(compaction, &compaction->set_aside, true);
	compaction->total_bytes = runs_bytes(&compaction->inputs);

	compaction->writer = (struct run_writer){
		.files = files,
		.file_bytes = strategy_file_bytes(
			files, compaction->total_bytes +
				       (job->is_in_place ? runs_bytes(&compaction->set_aside) : 0)),
		.label = job->is_in_place ? compaction->inputs.items[0]->label : job->label,
		.compaction = compaction,
		.sifted_through = job->method == JOB_SIFT ? files->sequence : 0,
	};
	if (job->splits_windows)
		compaction->writer.windows = files->table->storage.time_window;
}

static void
release_runs(run_vec *runs)
{
	vec_for_each(run, runs) {
		(*run)->compaction = NULL;
		(*run)->is_set_aside = false;
		run_unref(*run);
	}
	vec_free(runs);
}

void
compaction_end(struct compaction *compaction)
{
	struct table_files *files = compaction->files;
	run_writer_free(&compaction->writer);
	release_runs(&compaction->inputs);
	release_runs(&compaction->set_aside);
	list_remove(&compaction->link);
	table_files_rejoin(files);
	indexing_consider(files);
	wait_queue_wake_all(&files->freed);
	wait_group_done(&files->work);
}

uint64_t
compaction_bytes_done(const struct compaction *compaction)
{
	uint64_t bytes = compaction->total_bytes - runs_bytes(&compaction->inputs);
	vec_for_each(stream, &compaction->reading)
		bytes += run_stream_bytes_passed(*stream);
	return MAX(bytes, compaction->bytes_reached);
}

static void
note_input_facts(struct compaction *compaction, struct rewrite *rewrite)
{
	compaction->writer.sequence = 0;
	runs_for_each_sstable(sstable, &compaction->inputs) {
		compaction->writer.sequence =
			MAX(compaction->writer.sequence, sstable->facts.sequence);
		rewrite->has_deletions |= sstable->facts.summary.min_deletion != INT64_MAX;
	}
}

/* Move @source out of the job's dropped ranges. *@at counts those that it has passed. */
static struct error *
pass_dropped_ranges(const struct job *job, struct row_stream *source, size_t *at, bool *ended)
{
	for (; *at < job->dropped_range_count && !slice_is_null(source->partition); ++*at) {
		struct key_range range = job->dropped_ranges[*at];
		if (slice_compare(source->partition, range.start) < 0)
			break;
		if (slice_is_null(range.end)) {
			*ended = true;
			return NULL;
		}
		if (slice_compare(source->partition, range.end) < 0)
			TRY(source->ops->seek_partition(source, range.end));
	}
	*ended = slice_is_null(source->partition);
	return NULL;
}

/* Until the output is full. @rest is then the first partition left. */
static struct error *
copy_partitions(struct rewrite *rewrite, struct arena *arena, struct slice *rest)
{
	const struct compaction *compaction = rewrite->compaction;
	struct row_stream *source = rewrite->source;
	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	for (size_t range = 0, copied = 0;; copied++) {
		bool ended;
		TRY(pass_dropped_ranges(&compaction->job, source, &range, &ended));
		if (ended)
			return NULL;
		if (copied > 0 && run_writer_is_full(&compaction->writer)) {
			*rest = arena_copy(arena, source->partition);
			return NULL;
		}
		TRY(rewrite_partition(rewrite));
		TRY(source->ops->next_partition(source));
	}
}

/* @rest is the first partition left, or null. */
static struct error *
write_files(struct compaction *compaction, struct arena *arena, struct slice *rest)
{
	*rest = SLICE_NULL;
	SCOPED(table_release) const struct table *table = table_ref(compaction->files->table);
	SCOPED(row_purge_close) struct row_purge purge = {0};
	SCOPED(rewrite_free)
	struct rewrite rewrite = {compaction,
				  .filter = {.table = table, .now = clock_wall_us() / 1000000}};
	if (job_consults_others(&compaction->job)) {
		purge = row_purge_open(compaction, arena, rewrite.filter.now);
		rewrite.row_purge = &purge;
		if (purge.all_may_go && !purge.filed.stream && !purge.unflushed.stream)
			return NULL;
	}
	note_input_facts(compaction, &rewrite);
	stream_vec *reading = &compaction->reading;
	vec_for_each(run, &compaction->inputs)
		vec_push(arena, reading, run_stream_for_compaction(*run, arena));
	rewrite.source = stream_merge(arena, reading->items, reading->count, false);
	struct error *error = copy_partitions(&rewrite, arena, rest);
	compaction->bytes_reached = compaction_bytes_done(compaction);
	stream_close(&rewrite.source);
	*reading = (stream_vec){0};
	return error;
}

static struct error *
commit_step(struct compaction *compaction, struct arena *arena, struct slice rest)
{
	struct run_change change = {0};
	SCOPED(release_runs) run_vec inputs = {0};
	vec_for_each(run, &compaction->inputs) {
		vec_push(arena, &change.removed, *run);
		struct run *left = slice_is_null(rest) ? NULL : run_from(*run, rest);
		if (left != NULL) {
			RARE_PATH("compaction: input released in part");
			left->compaction = compaction;
			vec_push(arena, &change.added, left);
			vec_push(NULL, &inputs, left);
		}
	}
	TRY(run_writer_commit(&compaction->writer, &change));

	compaction->files->shard->compacted_bytes +=
		runs_bytes(&compaction->inputs) - runs_bytes(&inputs);
	run_vec replaced = compaction->inputs;
	compaction->inputs = inputs;
	inputs = replaced;
	return NULL;
}

static struct error *
step(struct compaction *compaction, struct arena *arena)
{
	compaction->writer.arena = arena;
	struct slice rest;
	SCOPED(budget_release) struct budget_grant grant = {0};
	size_t memory = OUTPUT_MEMORY_BYTES + compaction->inputs.count * INPUT_MEMORY_BYTES;
	while (!budget_reserve(&grant, memory, deadline_after(SECOND)))
		TRY(compaction_check_wanted(compaction));
	TRY(compaction_check_wanted(compaction));
	struct error *error =
		write_files(compaction, arena, &rest) ?: commit_step(compaction, arena, rest);
	run_writer_abandon(&compaction->writer);
	return error;
}

static struct error *
relabel(struct compaction *compaction, struct arena *arena)
{
	struct run *input = compaction->inputs.items[0];
	struct run *moved = run_part(input, 0, input->count);
	moved->label = compaction->job.label;
	moved->compaction = compaction;
	vec_push(NULL, &compaction->set_aside, moved);
	RARE_PATH("compaction: file moved up a level");
	return table_files_commit(compaction->files, arena,
				  &(struct run_change){{&input, 1}, {&moved, 1}});
}

static void
note_finished(const struct compaction *compaction, struct arena *arena, uint64_t began_at)
{
	const struct table_files *files = compaction->files;
	run_vec outputs = {0};
	run_writer_list(&compaction->writer, arena, &outputs);
	RARE_PATH("compaction: finished");
	files->shard->compactions++;
	files->shard->compactions_for_reads += compaction->job.is_for_reads;
	if (compaction->job.method == JOB_PURGE && outputs.count == 0) {
		RARE_PATH("compaction: expired file unlinked");
		files->shard->expired_bytes += compaction->total_bytes;
	}
	if (files->table->storage.logs_compactions)
		log_info("%s of %s.%s: %" PRIu64 " bytes to %" PRIu64 " in %" PRIu64 " ms",
			 compaction->job.kind, files->table->keyspace, files->table->name,
			 compaction->total_bytes, runs_bytes(&outputs),
			 (clock_monotonic_ns() - began_at) / MILLISECOND);
}

struct error *
compaction_run(struct compaction *compaction, struct arena *arena)
{
	if (compaction->job.method == JOB_MOVE)
		return relabel(compaction, arena);
	uint64_t began_at = clock_monotonic_ns();
	while (compaction->inputs.count > 0) {
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, step(compaction, &scratch)));
		/* None begins while a request waits, so runs would pile up behind a long one. */
		if (compaction->gives_way && compaction->files->full_requests > 0 &&
		    compaction->inputs.count > 0)
			return NULL;
	}
	note_finished(compaction, arena, began_at);
	return NULL;
}
