/*
 * redistribute.c: dealing a shard's runs out to other shards.
 *
 * A run becomes one run in each shard that gets any of it. Nothing is merged or purged, so time
 * windows stay apart, and memory does not depend on the number of files.
 */
#include "row/image.h"
#include "runtime/mailbox.h"
#include "storage/files/image_feed.h"
#include "storage/offline/shard.h"
#include "storage/sstable/run_stream.h"

enum {
	PARCEL_BYTES = 64 << 10
};

/** What one target gets of the run. The source's core fills the parcel; the rest is the target's.
 */
struct outlet {
	struct move *move;
	struct buffer parcel;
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
	struct run *run;	/* What is left of it, or NULL. */
	struct outlet *outlets; /* By core. */
	bool has_full_file;
};

static void
write_parcel(void *arg)
{
	struct outlet *outlet = arg;
	const struct move *move = outlet->move;
	struct new_file *file = &outlet->feed.file;
	if (file->files == NULL)
		*file = (struct new_file){
			offline_shard_table(move->plan->targets[core_index()], move->files->key),
			&outlet->arena, move->plan->sequence, .is_one_of_many = true};
	outlet->error = image_feed_add(&outlet->feed, buffer_slice(&outlet->parcel), NULL);
	outlet->is_full = file->writer != NULL && new_file_is_full(file);
}

static void
commit_file(void *arg)
{
	struct outlet *outlet = arg;
	struct run *longer = outlet->run != NULL ? run_ref(outlet->run) : NULL;
	outlet->error = image_feed_finish(&outlet->feed, &longer);
	if (outlet->error == NULL && longer != outlet->run) {
		longer->label.lane = outlet->move->run->label.lane;
		struct run_change change = {.removed = {&outlet->run, outlet->run != NULL},
					    .added = {&longer, 1},
					    .sequence = outlet->move->plan->sequence};
		outlet->error =
			table_files_commit(outlet->feed.file.files, &outlet->arena, &change);
	}
	if (outlet->run != NULL)
		run_unref(outlet->run);
	outlet->run = longer;
}

static void
close_outlet(void *arg)
{
	struct outlet *outlet = arg;
	image_feed_free(&outlet->feed);
	if (outlet->run != NULL)
		run_unref(outlet->run);
	arena_free(&outlet->arena);
}

static struct error *
call_outlet(struct outlet *outlet, struct arena *arena, fiber_fn *work)
{
	core_call((unsigned)(outlet - outlet->move->outlets), work, outlet);
	return error_copy(arena, outlet->error);
}

static struct error *
send_parcel(struct outlet *outlet, struct arena *arena)
{
	if (*outlet->move->plan->cancelled)
		return error_os(arena, ECANCELED, "the node was stopped");
	outlet->is_used = true;
	TRY(call_outlet(outlet, arena, write_parcel));
	outlet->parcel.len = 0;
	outlet->move->has_full_file |= outlet->is_full;
	return NULL;
}

static struct error *
deal_partition(struct move *move, struct arena *arena, struct row_stream *source)
{
	const struct redistribution *plan = move->plan;
	struct outlet *outlet = &move->outlets[plan->shard_of(plan->context, move->files->table,
							      source->partition)];
	struct buffer *parcel = &outlet->parcel;
	image_begin_partition(parcel, source->partition, source->partition_tombstone);
	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		image_add_fragment(parcel, source->fragment);
		if (parcel->len >= PARCEL_BYTES + source->partition.len) {
			image_end_partition(parcel);
			TRY(send_parcel(outlet, arena));
			image_begin_partition(parcel, source->partition,
					      source->partition_tombstone);
		}
		TRY(source->ops->next(source));
	}
	image_end_partition(parcel);
	size_t limit = MIN(PARCEL_BYTES, move->files->shard->file_bytes_max);
	return parcel->len >= limit ? send_parcel(outlet, arena) : NULL;
}

/* Until a target's file is full. @rest is the first partition left, or null. */
static struct error *
deal_some(struct move *move, struct arena *arena, struct slice *rest)
{
	SCOPED(stream_close)
	struct row_stream *source = run_stream_for_compaction(move->run, arena);
	TRY(source->ops->seek_partition(source, SLICE_EMPTY));
	for (move->has_full_file = false;
	     !slice_is_null(source->partition) && !move->has_full_file;) {
		TRY(deal_partition(move, arena, source));
		TRY(source->ops->next_partition(source));
	}
	*rest = arena_copy(arena, source->partition);
	return NULL;
}

static struct error *
let_go(struct move *move, struct arena *arena, struct slice rest)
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
	TRY(deal_some(move, arena, &rest));
	for (unsigned core = 0; core < core_count(); core++) {
		struct outlet *outlet = &move->outlets[core];
		if (outlet->parcel.len > 0)
			TRY(send_parcel(outlet, arena));
		if (outlet->is_used)
			TRY(call_outlet(outlet, arena, commit_file));
	}
	return let_go(move, arena, rest);
}

static struct error *
move_run(const struct redistribution *plan, struct table_files *files, struct arena *arena)
{
	struct move move = {plan, files, run_ref(files->runs.items[0]),
			    xcalloc(core_count(), sizeof(struct outlet))};
	for (unsigned core = 0; core < core_count(); core++)
		move.outlets[core].move = &move;
	struct error *error = NULL;
	while (move.run != NULL && error == NULL) {
		SCOPED(arena_free) struct arena scratch = {0};
		error = error_copy(arena, move_step(&move, &scratch));
	}
	for (unsigned core = 0; core < core_count(); core++) {
		if (move.outlets[core].is_used)
			core_call(core, close_outlet, &move.outlets[core]);
		buffer_free(&move.outlets[core].parcel);
	}
	if (move.run != NULL)
		run_unref(move.run);
	free(move.outlets);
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
