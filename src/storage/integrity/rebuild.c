#include "storage/integrity/rebuild.h"

#include "storage/compaction/compaction.h"
#include "storage/compaction/scheduler.h"
#include "storage/files/commit.h"
#include "storage/integrity/holes.h"
#include "storage/sstable/run_stream.h"
#include "storage/store_state.h"

struct hole {
	const struct sstable *sstable;
	struct key_range keys;
	int64_t may_shadow_through; /* A timestamp; NO_TIMESTAMP if the file has no deletions. */
};

struct rebuild {
	struct compaction claim;
	struct table_files *files;
	struct arena *arena;
	VEC(struct hole) holes;
	struct run_change change;
};

/** One file on its way to a new one. */
struct copy {
	const struct rebuild *rebuild;
	const struct sstable *sstable;
	struct row_stream *source;
	struct new_file file;
	struct row_filter filter;
	struct row_scratch scratch;
	bool has_begun; /* With the partition. */
};

bool
store_has_damage(struct store *store, struct uuid id)
{
	const struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return false;
	runs_for_each_sstable(sstable, &table->files->runs) {
		if (sstable->has_failed)
			return true;
	}
	return false;
}

static struct error *
find_holes(struct rebuild *rebuild, struct sstable *sstable)
{
	key_range_vec ranges = {0};
	TRY(sstable_find_holes(sstable, rebuild->arena, &rebuild->files->shard->stopping, &ranges));
	/* A file whose root is lost claims every timestamp. */
	struct row_summary summary = sstable->facts.summary;
	bool may_delete = summary.min_deletion != INT64_MAX || summary.min_timestamp == INT64_MIN;
	vec_for_each(keys, &ranges)
		vec_push(rebuild->arena, &rebuild->holes,
			 (struct hole){sstable, *keys,
				       may_delete ? summary.max_timestamp : NO_TIMESTAMP});
	return NULL;
}

static bool
hole_has(const struct hole *hole, struct slice partition)
{
	return slice_compare(partition, hole->keys.start) >= 0 &&
	       slice_compare(partition, hole->keys.end) < 0;
}

static bool
must_rewrite(const struct rebuild *rebuild, const struct sstable *sstable)
{
	vec_for_each(hole, &rebuild->holes) {
		if (sstable->facts.summary.min_timestamp <= hole->may_shadow_through &&
		    sstable_overlaps(sstable, hole->keys))
			return true;
	}
	return sstable->has_failed;
}

/* The end of the file's own hole that @partition is in, or null. */
static struct slice
end_of_hole(const struct copy *copy, struct slice partition)
{
	vec_for_each(hole, &copy->rebuild->holes) {
		if (hole->sstable == copy->sstable && hole_has(hole, partition))
			return hole->keys.end;
	}
	return SLICE_NULL;
}

static struct error *
begin_partition(struct copy *copy, struct tombstone tombstone)
{
	copy->has_begun = true;
	if (copy->file.writer == NULL)
		TRY(new_file_open(&copy->file));
	return sstable_writer_begin_partition(copy->file.writer, copy->source->partition,
					      tombstone);
}

/* Tombstones of partitions and ranges all stay, as they can bring nothing back. */
static struct error *
copy_partition(struct copy *copy)
{
	struct row_stream *source = copy->source;
	copy->filter.cover = NO_TOMBSTONE;
	vec_for_each(hole, &copy->rebuild->holes) {
		if (hole_has(hole, source->partition))
			copy->filter.cover.timestamp =
				MAX(copy->filter.cover.timestamp, hole->may_shadow_through);
	}
	copy->has_begun = false;
	if (tombstone_is_set(source->partition_tombstone))
		TRY(begin_partition(copy, source->partition_tombstone));

	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		TRY(compaction_check_wanted(&copy->rebuild->claim));
		struct fragment fragment = source->fragment;
		bool live;
		if (tombstone_is_set(copy->filter.cover) && !position_is_bound(fragment.position))
			fragment.body = row_apply_filter(&copy->scratch, fragment.body,
							 &copy->filter, &live);
		if (fragment.body.len > 0 && !copy->has_begun)
			TRY(begin_partition(copy, NO_TOMBSTONE));
		if (fragment.body.len > 0)
			TRY(sstable_writer_add(copy->file.writer, fragment));
		TRY(source->ops->next(source));
	}
	return NULL;
}

static struct error *
copy_partitions(struct copy *copy, struct slice first)
{
	struct row_stream *source = copy->source;
	struct slice end = end_of_hole(copy, first);
	TRY(source->ops->seek_partition(source, slice_is_null(end) ? first : end));
	while (!slice_is_null(source->partition)) {
		end = end_of_hole(copy, source->partition);
		if (!slice_is_null(end)) {
			TRY(source->ops->seek_partition(source, end));
			continue;
		}
		TRY(copy_partition(copy));
		TRY(source->ops->next_partition(source));
	}
	return NULL;
}

/* Add to *@output what is to stay of @run's file @at. */
static struct error *
copy_file(struct rebuild *rebuild, struct run *run, size_t at, struct run **output)
{
	struct arena *arena = rebuild->arena;
	struct sstable *sstable = run->files[at].sstable;
	struct run *alone = run_new(&sstable, 1, SLICE_EMPTY);
	SCOPED(stream_close) struct row_stream *source = run_stream_for_compaction(alone, arena);
	run_unref(alone);
	SCOPED(table_release) const struct table *table = table_ref(rebuild->files->table);
	struct copy copy = {
		.rebuild = rebuild,
		.sstable = sstable,
		.source = source,
		.file = {rebuild->files, arena, sstable->facts.sequence},
		.filter = {.table = table, .purge = PURGE_NOTHING},
		.scratch = row_scratch_in(arena),
	};

	struct slice first = sstable->facts.first_partition;
	struct error *error = copy_partitions(&copy, run_hides(run, first) ? run->floor : first);
	if (error == NULL && copy.file.writer != NULL)
		error = new_file_finish(&copy.file, output);
	new_file_discard(&copy.file);
	return error;
}

static struct error *
rewrite_files(struct rebuild *rebuild, struct run *run, struct run **output)
{
	for (size_t at = 0; at < run->count; at++) {
		struct sstable *sstable = run->files[at].sstable;
		if (must_rewrite(rebuild, sstable)) {
			TRY(copy_file(rebuild, run, at, output));
			continue;
		}
		struct run *shorter = *output;
		*output = shorter != NULL ? run_with_file(shorter, sstable)
					  : run_new(&sstable, 1, run->floor);
		if (shorter != NULL)
			run_unref(shorter);
	}
	return NULL;
}

static struct error *
rewrite_run(struct rebuild *rebuild, struct run *run)
{
	bool is_touched = false;
	for (size_t at = 0; at < run->count; at++)
		is_touched |= must_rewrite(rebuild, run->files[at].sstable);
	if (!is_touched)
		return NULL;
	struct run *output = NULL;
	struct error *error = rewrite_files(rebuild, run, &output);
	vec_push(rebuild->arena, &rebuild->change.removed, run);
	if (output != NULL) {
		output->label = run->label;
		vec_push(rebuild->arena, &rebuild->change.added, output);
	}
	return error;
}

static struct error *
refill_and_rewrite(struct rebuild *rebuild, const struct rebuild_request *request)
{
	runs_for_each_sstable(sstable, &rebuild->claim.inputs) {
		if (sstable->has_failed)
			TRY(find_holes(rebuild, sstable));
	}
	vec_for_each(hole, &rebuild->holes)
		TRY(request->refill(request->context, rebuild->arena, hole->keys));
	vec_for_each(run, &rebuild->claim.inputs)
		TRY(rewrite_run(rebuild, *run));
	return compaction_check_wanted(&rebuild->claim);
}

struct error *
store_rebuild(struct store *store, struct arena *arena, struct uuid id,
	      struct rebuild_request *request)
{
	/* Then all that a lost tombstone may shadow is in files, and the log cannot replay it. */
	TRY(store_flush(store, arena, id));
	const struct table_store *table = store_find_table(store, id);
	if (table == NULL)
		return NULL;
	struct rebuild rebuild = {.files = table->files, .arena = arena};
	compaction_claim_all(&rebuild.claim, rebuild.files, "Rebuild from replicas");
	rebuild.claim.writer.arena = arena;

	struct error *error = refill_and_rewrite(&rebuild, request);
	if (error == NULL) {
		error = table_files_commit(rebuild.files, arena, &rebuild.change);
	} else {
		vec_for_each(run, &rebuild.change.added)
			table_files_discard(rebuild.files, *run);
	}
	vec_for_each(run, &rebuild.change.added)
		run_unref(*run);
	request->range_count = error == NULL ? rebuild.holes.count : 0;
	compaction_end(&rebuild.claim);
	compaction_consider(rebuild.files);
	return error;
}
