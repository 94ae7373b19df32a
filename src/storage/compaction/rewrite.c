#include "storage/compaction/rewrite.h"

/* Asking costs a lookup in every other run, so it waits for something old enough to go. */
static struct error *
prepare_to_purge(struct rewrite *rewrite, int64_t deleted_at)
{
	struct row_filter *filter = &rewrite->filter;
	if (rewrite->knows_purge_limit ||
	    deleted_at >= purge_grace_limit(filter->table, filter->now))
		return NULL;
	rewrite->knows_purge_limit = true;
	return purge_limit_for(rewrite->compaction, rewrite->compaction->writer.arena,
			       rewrite->source->partition, filter->now, &rewrite->purge_limit);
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
	} else if (purge_allows(rewrite->purge_limit, tombstone->timestamp,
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
	rewrite->body.len = 0;
	if (!tombstone_equal(bound.below, bound.above))
		bound_write(&rewrite->body, bound);
	*body = buffer_slice(&rewrite->body);
	return NULL;
}

static struct error *
enter_other_rows(struct rewrite *rewrite)
{
	TRY(other_rows_enter(&rewrite->row_purge->filed, rewrite->source->partition));
	return other_rows_enter(&rewrite->row_purge->unflushed, rewrite->source->partition);
}

/* @body without the cells and the liveness that lose to those of @other; it may be empty. */
static struct slice
row_without_losers(struct row_scratch *scratch, struct buffer *out, struct slice body,
		   struct slice other)
{
	struct row_reader own, merged;
	row_reader_open(&own, body);
	row_reader_open(&merged, row_merge(scratch, body, other));
	struct row_header header = own.header;
	if (header.liveness.timestamp != merged.header.liveness.timestamp) {
		if (header.liveness.is_version)
			return SLICE_EMPTY;
		header.liveness = ROW_HEADER_EMPTY.liveness;
	}

	scratch->cells.count = 0;
	struct cell winner;
	bool has_winner = row_reader_next(&merged, &winner);
	for (struct cell cell; row_reader_next(&own, &cell);) {
		while (has_winner && cell_compare(&winner, &cell) < 0)
			has_winner = row_reader_next(&merged, &winner);
		/* A counter's cells are combined, so none loses to another. */
		if (has_winner && cell_compare(&winner, &cell) == 0 && winner.kind == cell.kind &&
		    (winner.timestamp == cell.timestamp || cell.kind == CELL_COUNTER))
			vec_push(scratch->body.arena, &scratch->cells, cell);
	}
	out->len = 0;
	row_encode(out, &header, scratch->cells.items, scratch->cells.count);
	return buffer_slice(out);
}

/* Only files may remove data: a memtable's write can be lost under periodic sync. */
static struct error *
consult_other_rows(struct rewrite *rewrite, struct slice *body)
{
	struct row_filter *filter = &rewrite->filter;
	struct other_row filed;
	TRY(row_purge_limit(rewrite->row_purge, rewrite->source->fragment.position, &filter->purge,
			    &filed));
	if (rewrite->compaction->job.method != JOB_SIFT)
		return NULL;
	filter->cover = tombstone_max(filter->cover, filed.cover);
	if (filed.body.len > 0)
		*body = row_without_losers(&rewrite->scratch, &rewrite->body, *body, filed.body);
	return NULL;
}

static struct error *
filter_row(struct rewrite *rewrite, struct slice *body)
{
	struct row_filter *filter = &rewrite->filter;
	if (!rewrite->has_deletions && filter->table->void_through == NULL &&
	    rewrite->row_purge == NULL)
		return NULL;
	const struct row_stream *source = rewrite->source;
	filter->cover = tombstone_max(source->partition_tombstone, source->range_tombstone);
	if (rewrite->row_purge != NULL) {
		TRY(consult_other_rows(rewrite, body));
	} else {
		if (!rewrite->knows_purge_limit) {
			struct row_summary summary = ROW_SUMMARY_EMPTY;
			row_summary_add(&summary, *body);
			TRY(prepare_to_purge(rewrite, summary.min_deletion));
		}
		filter->purge = rewrite->purge_limit;
	}
	bool live;
	if (body->len > 0)
		*body = row_apply_filter(&rewrite->scratch, *body, filter, &live);
	return NULL;
}

struct error *
rewrite_partition(struct rewrite *rewrite)
{
	struct row_stream *source = rewrite->source;
	struct run_writer *writer = &rewrite->compaction->writer;
	struct row_purge *purge = rewrite->row_purge;
	rewrite->knows_purge_limit = false;
	rewrite->purge_limit = PURGE_NOTHING;
	if (purge != NULL) {
		row_purge_renew(purge, rewrite->compaction, rewrite->filter.now);
		TRY(enter_other_rows(rewrite));
		if (purge->all_may_go && !purge->filed.has_partition &&
		    !purge->unflushed.has_partition)
			return compaction_check_wanted(rewrite->compaction);
	}

	struct tombstone tombstone = source->partition_tombstone;
	TRY(filter_tombstone(rewrite, &tombstone, NO_TOMBSTONE));
	TRY(run_writer_begin_partition(writer, source->partition, tombstone));
	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		TRY(compaction_check_wanted(rewrite->compaction));
		if (purge != NULL &&
		    row_purge_renew(purge, rewrite->compaction, rewrite->filter.now))
			TRY(enter_other_rows(rewrite));
		struct fragment fragment = source->fragment;
		TRY(position_is_bound(fragment.position) ? filter_bound(rewrite, &fragment.body)
							 : filter_row(rewrite, &fragment.body));
		if (fragment.body.len > 0)
			TRY(run_writer_add(writer, fragment));
		TRY(source->ops->next(source));
	}
	return compaction_check_wanted(rewrite->compaction);
}

void
rewrite_free(struct rewrite *rewrite)
{
	row_scratch_free(&rewrite->scratch);
	buffer_free(&rewrite->body);
}
