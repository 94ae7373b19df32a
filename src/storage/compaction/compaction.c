#include "storage/compaction/compaction.h"

#include "storage/compaction/rewrite.h"
#include "storage/sstable/run_stream.h"

void
compaction_begin(struct compaction *compaction, struct table_files *files, const run_vec *runs)
{
	*compaction = (struct compaction){files};
	wait_group_add(&files->work);
	vec_for_each(run, runs) {
		ASSERT((*run)->compaction == NULL);
		(*run)->compaction = compaction;
		vec_push(NULL, &compaction->inputs, run_ref(*run));
	}
}

static void
release(struct run *run)
{
	if (run != NULL) {
		run->compaction = NULL;
		run_unref(run);
	}
}

static void
release_all(run_vec *runs)
{
	vec_for_each(run, runs)
		release(*run);
	vec_free(runs);
}

void
compaction_end(struct compaction *compaction)
{
	release_all(&compaction->inputs);
	release(compaction->output);
	wait_queue_wake_all(&compaction->files->freed);
	wait_group_done(&compaction->files->work);
}

static struct row_stream *
merge_inputs(const struct compaction *compaction, struct arena *arena)
{
	stream_vec streams = {0};
	vec_for_each(run, &compaction->inputs)
		vec_push(arena, &streams, run_stream_for_compaction(*run, arena));
	return stream_merge(arena, streams.items, streams.count, false);
}

static void
survey_inputs(const struct compaction *compaction, struct rewrite *rewrite)
{
	vec_for_each(run, &compaction->inputs) {
		for (size_t i = 0; i < (*run)->count; i++) {
			const struct sstable_facts *facts = &(*run)->files[i].sstable->facts;
			rewrite->file.sequence = MAX(rewrite->file.sequence, facts->sequence);
			rewrite->has_deletions |= facts->summary.min_deletion != INT64_MAX;
		}
	}
}

/* Add a file to *@output, unless all is dead. @rest is the first partition left, or null. */
static struct error *
write_file(struct compaction *compaction, struct arena *arena, struct run **output,
	   struct slice *rest)
{
	SCOPED(table_release) const struct table *table = table_ref(compaction->files->table);
	SCOPED(stream_close) struct row_stream *source = merge_inputs(compaction, arena);
	SCOPED(rewrite_free)
	struct rewrite rewrite = {
		.file = {compaction->files, arena},
		.compaction = compaction,
		.source = source,
		.filter = {.table = table, .now = clock_wall_us() / 1000000},
	};
	survey_inputs(compaction, &rewrite);

	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	while (!slice_is_null(source->partition)) {
		TRY(rewrite_partition(&rewrite));
		TRY(source->ops->next_partition(source));
		if (rewrite.file.writer != NULL && new_file_is_full(&rewrite.file))
			break;
	}
	*rest = arena_copy(arena, source->partition);
	return rewrite.file.writer != NULL ? new_file_finish(&rewrite.file, output) : NULL;
}

static uint64_t
bytes_of(const run_vec *runs)
{
	uint64_t bytes = 0;
	vec_for_each(run, runs)
		bytes += (*run)->bytes;
	return bytes;
}

static struct error *
commit_step(struct compaction *compaction, struct arena *arena, struct run *output,
	    struct slice rest)
{
	struct run_change change = {0};
	SCOPED(release_all) run_vec inputs = {0};
	vec_for_each(run, &compaction->inputs) {
		vec_push(arena, &change.removed, *run);
		struct run *left = slice_is_null(rest) ? NULL : run_from(*run, rest);
		if (left != NULL) {
			RARE_PATH("compaction: input released in part");
			vec_push(arena, &change.added, left);
			vec_push(NULL, &inputs, left);
		}
	}
	if (output != compaction->output) {
		if (compaction->output != NULL)
			vec_push(arena, &change.removed, compaction->output);
		vec_push(arena, &change.added, output);
	}
	vec_for_each(run, &change.added)
		(*run)->compaction = compaction;
	TRY(table_files_commit(compaction->files, arena, &change));

	compaction->files->shard->compacted_bytes +=
		bytes_of(&compaction->inputs) - bytes_of(&inputs);
	run_vec replaced = compaction->inputs;
	compaction->inputs = inputs;
	inputs = replaced;
	if (compaction->output != NULL)
		run_unref(compaction->output);
	compaction->output = output != NULL ? run_ref(output) : NULL;
	return NULL;
}

static struct error *
step(struct compaction *compaction, struct arena *arena)
{
	struct run *output = compaction->output != NULL ? run_ref(compaction->output) : NULL;
	struct slice rest;
	struct error *error = write_file(compaction, arena, &output, &rest);
	if (error == NULL)
		error = commit_step(compaction, arena, output, rest);
	if (output != NULL)
		run_unref(output);
	return error;
}

struct error *
compaction_run(struct compaction *compaction, struct arena *arena)
{
	while (compaction->inputs.count > 0) {
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, step(compaction, &scratch)));
	}
	RARE_PATH("compaction: finished");
	compaction->files->shard->compactions++;
	return NULL;
}
