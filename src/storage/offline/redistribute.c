/*
 * redistribute.c: dividing a shard's runs among other shards.
 *
 * A run becomes one run in each shard that gets any of it. Nothing is merged or purged, so time
 * windows stay apart, and memory does not depend on the number of files.
 */
#include "row/image.h"
#include "runtime/mailbox.h"
#include "storage/files/commit.h"
#include "storage/files/image_feed.h"
#include "storage/offline/shard.h"
#include "storage/sstable/run_stream.h"

enum {
	BATCH_BYTES = 64 << 10
};

/** What one shard gets of the run. The source's core fills the batch; the rest is its own. */
struct recipient {
	struct move *move;
	struct buffer batch;
	bool is_used;
	struct arena arena;
	struct image_feed feed;
	struct run *run; /* Committed so far, or NULL. */
	bool is_full;
	struct error *error;
};

struct move {
	const struct redistribution *plan;
	struct table_files *files;
	struct run *run;	      /* What is left of it, or NULL. */
	struct recipient *recipients; /* By core. */
	bool has_full_file;
};

static void
write_batch(void *arg)
{
	struct recipient *recipient = arg;
	const struct move *move = recipient->move;
	struct new_file *file = &recipient->feed.file;
	if (file->files == NULL)
		*file = (struct new_file){
			offline_shard_table(move->plan->targets[core_index()], move->files->key),
			&recipient->arena, move->plan->sequence, .is_one_of_many = true};
	recipient->error = image_feed_add(&recipient->feed, buffer_slice(&recipient->batch), NULL);
	recipient->is_full = file->writer != NULL && new_file_is_full(file);
}

static void
commit_file(void *arg)
{
	struct recipient *recipient = arg;
	struct run *longer = recipient->run != NULL ? run_ref(recipient->run) : NULL;
	recipient->error = image_feed_finish(&recipient->feed, &longer);
	if (recipient->error == NULL && longer != recipient->run) {
		longer->label.lane = recipient->move->run->label.lane;
		struct run_change change = {.removed = {&recipient->run, recipient->run != NULL},
					    .added = {&longer, 1},
					    .sequence = recipient->move->plan->sequence};
		recipient->error =
			table_files_commit(recipient->feed.file.files, &recipient->arena, &change);
	}
	if (recipient->run != NULL)
		run_unref(recipient->run);
	recipient->run = longer;
}

static void
close_recipient(void *arg)
{
	struct recipient *recipient = arg;
	image_feed_free(&recipient->feed);
	if (recipient->run != NULL)
		run_unref(recipient->run);
	arena_free(&recipient->arena);
}

static struct error *
call_recipient(struct recipient *recipient, struct arena *arena, fiber_fn *work)
{
	core_call((unsigned)(recipient - recipient->move->recipients), work, recipient);
	return error_copy(arena, recipient->error);
}

static struct error *
send_batch(struct recipient *recipient, struct arena *arena)
{
	if (*recipient->move->plan->cancelled)
		return error_os(arena, ECANCELED, "the node was stopped");
	recipient->is_used = true;
	TRY(call_recipient(recipient, arena, write_batch));
	recipient->batch.len = 0;
	recipient->move->has_full_file |= recipient->is_full;
	return NULL;
}

static struct error *
send_partition(struct move *move, struct arena *arena, struct row_stream *source)
{
	const struct redistribution *plan = move->plan;
	struct recipient *recipient = &move->recipients[plan->shard_of(
		plan->context, move->files->table, source->partition)];
	struct buffer *batch = &recipient->batch;
	image_begin_partition(batch, source->partition, source->partition_tombstone);
	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		image_add_fragment(batch, source->fragment);
		if (batch->len >= BATCH_BYTES + source->partition.len) {
			image_end_partition(batch);
			TRY(send_batch(recipient, arena));
			image_begin_partition(batch, source->partition,
					      source->partition_tombstone);
		}
		TRY(source->ops->next(source));
	}
	image_end_partition(batch);
	size_t limit = MIN(BATCH_BYTES, move->files->shard->file_bytes_max);
	return batch->len >= limit ? send_batch(recipient, arena) : NULL;
}

/* Until a target's file is full. @rest is the first partition left, or null. */
static struct error *
send_partitions(struct move *move, struct arena *arena, struct slice *rest)
{
	SCOPED(stream_close)
	struct row_stream *source = run_stream_for_compaction(move->run, arena);
	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	for (move->has_full_file = false;
	     !slice_is_null(source->partition) && !move->has_full_file;) {
		TRY(send_partition(move, arena, source));
		TRY(source->ops->next_partition(source));
	}
	*rest = arena_copy(arena, source->partition);
	return NULL;
}

static struct error *
remove_moved(struct move *move, struct arena *arena, struct slice rest)
{
	struct run *left = slice_is_null(rest) ? NULL : run_from(move->run, rest);
	struct run_change change = {.removed = {&move->run, 1}, .added = {&left, left != NULL}};
	struct error *error = table_files_commit(move->files, arena, &change);
	progress_advance(move->plan->progress, move->run->bytes - (left ? left->bytes : 0));
	run_unref(move->run);
	move->run = left;
	if (left != NULL)
		RARE_PATH("reshard: run moved in part");
	return error;
}

static struct error *
move_step(struct move *move, struct arena *arena)
{
	struct slice rest;
	TRY(send_partitions(move, arena, &rest));
	for (unsigned core = 0; core < core_count(); core++) {
		struct recipient *recipient = &move->recipients[core];
		if (recipient->batch.len > 0)
			TRY(send_batch(recipient, arena));
		if (recipient->is_used)
			TRY(call_recipient(recipient, arena, commit_file));
	}
	return remove_moved(move, arena, rest);
}

static struct error *
move_run(const struct redistribution *plan, struct table_files *files, struct arena *arena)
{
	struct move move = {plan, files, run_ref(files->runs.items[0]),
			    xcalloc(core_count(), sizeof(struct recipient))};
	for (unsigned core = 0; core < core_count(); core++)
		move.recipients[core].move = &move;
	struct error *error = NULL;
	while (move.run != NULL && error == NULL) {
		SCOPED(arena_free) struct arena scratch = {0};
		error = error_copy(arena, move_step(&move, &scratch));
	}
	for (unsigned core = 0; core < core_count(); core++) {
		if (move.recipients[core].is_used)
			core_call(core, close_recipient, &move.recipients[core]);
		buffer_free(&move.recipients[core].batch);
	}
	if (move.run != NULL)
		run_unref(move.run);
	free(move.recipients);
	return error;
}

struct error *
offline_shard_redistribute(struct offline_shard *source, struct arena *arena,
			   const struct redistribution *plan)
{
	list_for_each(link, &source->files->tables) {
		struct table_files *files = container_of(link, struct table_files, link);
		while (files->runs.count > 0)
			TRY(move_run(plan, files, arena));
	}
	return NULL;
}
