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
enter_witnesses(struct rewrite *rewrite)
{
	TRY(witness_enter(&rewrite->survey->filed, rewrite->source->partition));
	return witness_enter(&rewrite->survey->unflushed, rewrite->source->partition);
}

/* Only files may remove data: a memtable's write can be lost under periodic sync. */
static struct error *
consult_survey(struct rewrite *rewrite, struct slice *body)
{
	struct row_filter *filter = &rewrite->filter;
	struct sighting filed;
	TRY(purge_survey_row(rewrite->survey, rewrite->source->fragment.position, &filter->purge,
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
	    rewrite->survey == NULL)
		return NULL;
	const struct row_stream *source = rewrite->source;
	filter->cover = tombstone_max(source->partition_tombstone, source->range_tombstone);
	if (rewrite->survey != NULL) {
		TRY(consult_survey(rewrite, body));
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
	struct purge_survey *survey = rewrite->survey;
	rewrite->knows_purge_limit = false;
	rewrite->purge_limit = PURGE_NOTHING;
	if (survey != NULL) {
		purge_survey_renew(survey, rewrite->compaction, rewrite->filter.now);
		TRY(enter_witnesses(rewrite));
		if (survey->all_may_go && !survey->filed.has_partition &&
		    !survey->unflushed.has_partition)
			return compaction_check_wanted(rewrite->compaction);
	}

	struct tombstone tombstone = source->partition_tombstone;
	TRY(filter_tombstone(rewrite, &tombstone, NO_TOMBSTONE));
	TRY(run_writer_begin_partition(writer, source->partition, tombstone));
	TRY(stream_rewind(source));
	while (!slice_is_null(source->fragment.position)) {
		TRY(compaction_check_wanted(rewrite->compaction));
		if (survey != NULL &&
		    purge_survey_renew(survey, rewrite->compaction, rewrite->filter.now))
			TRY(enter_witnesses(rewrite));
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
