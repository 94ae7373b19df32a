#include "storage/compaction/rewrite.h"

#include "storage/compaction/purge.h"

/* Asking costs a lookup in every other run, so it waits for something old enough to go. */
static struct error *
prepare_to_purge(struct rewrite *rewrite, int64_t deleted_at)
{
	struct row_filter *filter = &rewrite->filter;
	if (rewrite->knows_purge_limit ||
	    deleted_at >= purge_grace_limit(filter->table, filter->now))
		return NULL;
	rewrite->knows_purge_limit = true;
	return purge_limit_for(rewrite->file.files, rewrite->compaction, rewrite->file.arena,
			       rewrite->source->partition, filter->now, &filter->purge);
}

/* Unset *@tombstone if it may go, or if @cover makes it needless. */
static struct error *
filter_tombstone(struct rewrite *rewrite, struct tombstone *tombstone, struct tombstone cover)
{
	if (!tombstone_is_set(*tombstone))
		return NULL;
	TRY(prepare_to_purge(rewrite, tombstone->deleted_at));
	if (tombstone->timestamp <= cover.timestamp) {
		*tombstone = NO_TOMBSTONE;
	} else if (purge_allows(rewrite->filter.purge, tombstone->timestamp,
				tombstone->deleted_at)) {
		RARE_PATH("compaction: tombstone purged");
		*tombstone = NO_TOMBSTONE;
	}
	return NULL;
}

static struct error *
filter_bound(struct rewrite *rewrite, struct slice *body)
{
	struct bound bound = bound_read(*body);
	TRY(filter_tombstone(rewrite, &bound.below, rewrite->source->partition_tombstone));
	TRY(filter_tombstone(rewrite, &bound.above, rewrite->source->partition_tombstone));
	rewrite->bound.len = 0;
	if (!tombstone_equal(bound.below, bound.above))
		bound_write(&rewrite->bound, bound);
	*body = buffer_slice(&rewrite->bound);
	return NULL;
}

static struct error *
filter_row(struct rewrite *rewrite, struct slice *body)
{
	const struct table *table = rewrite->filter.table;
	if (!rewrite->has_deletions && table->void_through == NULL)
		return NULL;
	if (!rewrite->knows_purge_limit) {
		struct row_summary summary = ROW_SUMMARY_EMPTY;
		row_summary_add(&summary, *body);
		TRY(prepare_to_purge(rewrite, summary.min_deletion));
	}
	const struct row_stream *source = rewrite->source;
	rewrite->filter.cover = tombstone_max(source->partition_tombstone, source->range_tombstone);
	bool live;
	*body = row_apply_filter(&rewrite->scratch, *body, &rewrite->filter, &live);
	return NULL;
}

static struct error *
begin_partition(struct rewrite *rewrite, struct tombstone tombstone)
{
	rewrite->has_begun = true;
	if (rewrite->file.writer == NULL)
		TRY(new_file_open(&rewrite->file));
	return sstable_writer_begin_partition(rewrite->file.writer, rewrite->source->partition,
					      tombstone);
}

static struct error *
check_wanted(const struct rewrite *rewrite)
{
	const struct table_files *files = rewrite->file.files;
	if (unlikely(files->dropped || files->shard->stopping.is_set))
		return error_os(rewrite->file.arena, ECANCELED, "compaction stopped");
	return NULL;
}

struct error *
rewrite_partition(struct rewrite *rewrite)
{
	struct row_stream *source = rewrite->source;
	rewrite->has_begun = false;
	rewrite->knows_purge_limit = false;
	rewrite->filter.purge = PURGE_NOTHING;

	struct tombstone tombstone = source->partition_tombstone;
	TRY(filter_tombstone(rewrite, &tombstone, NO_TOMBSTONE));
	if (tombstone_is_set(tombstone))
		TRY(begin_partition(rewrite, tombstone));

	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		TRY(check_wanted(rewrite));
		struct fragment fragment = source->fragment;
		TRY(position_is_bound(fragment.position) ? filter_bound(rewrite, &fragment.body)
							 : filter_row(rewrite, &fragment.body));
		if (fragment.body.len > 0) {
			if (!rewrite->has_begun)
				TRY(begin_partition(rewrite, NO_TOMBSTONE));
			TRY(sstable_writer_add(rewrite->file.writer, fragment));
		}
		TRY(source->ops->next(source));
	}
	return check_wanted(rewrite);
}

void
rewrite_free(struct rewrite *rewrite)
{
	new_file_discard(&rewrite->file);
	row_scratch_free(&rewrite->scratch);
	buffer_free(&rewrite->bound);
}
