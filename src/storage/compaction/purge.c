#include "storage/compaction/purge.h"

#include "storage/sstable/run_stream.h"

typedef VEC(struct sstable *) sstable_vec;

static bool
is_input(const struct run *run, const struct compaction *compaction)
{
	return run->compaction == compaction && !run->is_set_aside;
}

/*
 * The files whose timestamps limit the purge, with references. Another run may hold what a
 * tombstone shadows. An input that arrived after the horizon may hold the tombstone itself, which
 * is then no older than that file's data, so the same limit keeps it.
 */
static void
find_obstacles(const struct compaction *compaction, struct slice partition, uint64_t horizon,
	       int64_t grace_limit, sstable_vec *obstacles)
{
	uint64_t prefix = key_prefix(partition);
	vec_for_each(item, &compaction->files->runs) {
		const struct run *run = *item;
		size_t at = run_find(run, prefix, partition);
		if (at == run->count || run_hides(run, partition))
			continue;
		struct sstable *sstable = run->files[at].sstable;
		if (is_input(run, compaction)
			    ? sstable->facts.sequence > horizon
			    : purge_could_reveal(&sstable->facts.summary, grace_limit)) {
			RARE_PATH("compaction: another file limits the purge");
			vec_push(NULL, obstacles, sstable_ref(sstable));
		}
	}
}

struct error *
purge_limit_for(const struct compaction *compaction, struct arena *arena, struct slice partition,
		int64_t now, struct purge_limit *limit)
{
	const struct table_files *files = compaction->files;
	*limit = PURGE_NOTHING;
	if (files->dropped)
		return NULL;
	/* Memtables and files are seen in one instant, so a flush cannot hide data from both. */
	struct purge_facts facts = files->shard->config.purge_facts(files->owner);
	*limit = (struct purge_limit){purge_grace_limit(files->table, now), INT64_MAX};
	if (memtables_may_hold(files, partition))
		limit->written_before = facts.min_unflushed_timestamp;
	sstable_vec obstacles = {0};
	find_obstacles(compaction, partition, facts.horizon, limit->deleted_before, &obstacles);

	struct error *error = NULL;
	vec_for_each(sstable, &obstacles) {
		int64_t timestamp = INT64_MIN;
		if (error == NULL)
			error = sstable_min_timestamp(*sstable, arena, partition, &timestamp);
		limit->written_before = MIN(limit->written_before, timestamp);
		sstable_unref(*sstable);
	}
	vec_free(&obstacles);
	return error;
}

struct extent {
	struct span span;
	struct row_summary summary;
	int64_t dies_at;
	uint64_t sequence;
};

static struct extent
extent_of(const run_vec *runs)
{
	struct extent extent = {runs_span(runs), ROW_SUMMARY_EMPTY};
	runs_for_each_sstable(sstable, runs) {
		summary_merge(&extent.summary, &sstable->facts.summary);
		extent.dies_at = MAX(extent.dies_at, sstable_dies_at(sstable));
		extent.sequence = MAX(extent.sequence, sstable->facts.sequence);
	}
	return extent;
}

/* Whether @run may hold what the inputs shadow, or if @sifts, what shadows them. */
static bool
is_concerned(const struct run *run, const struct extent *inputs, struct purge_limit limit,
	     bool sifts)
{
	struct span span = inputs->span;
	for (size_t i = run_find(run, key_prefix(span.first), span.first); i < run->count; i++) {
		const struct sstable_facts *facts = &run->files[i].sstable->facts;
		if (slice_compare(facts->first_partition, span.last) > 0)
			break;
		if ((sifts && facts->summary.max_timestamp >= inputs->summary.min_timestamp) ||
		    (facts->summary.min_timestamp <= inputs->summary.max_timestamp &&
		     purge_could_reveal(&facts->summary, limit.deleted_before)))
			return true;
	}
	return false;
}

static struct row_stream *
merge_any(struct arena *arena, const stream_vec *streams)
{
	return streams->count > 0 ? stream_merge(arena, streams->items, streams->count, false)
				  : NULL;
}

struct row_purge
row_purge_open(const struct compaction *compaction, struct arena *arena, int64_t now)
{
	const struct table_files *files = compaction->files;
	const struct files_config *config = &files->shard->config;
	struct purge_facts facts = config->purge_facts(files->owner);
	struct extent inputs = extent_of(&compaction->inputs);
	struct row_purge purge = {.limit = {purge_grace_limit(files->table, now), INT64_MAX},
				  .first_unflushed = facts.first_unflushed};

	stream_vec filed = {0}, unflushed = {0};
	vec_for_each(run, &files->runs) {
		if (!is_input(*run, compaction) &&
		    is_concerned(*run, &inputs, purge.limit, compaction->job.method == JOB_SIFT))
			vec_push(arena, &filed, run_stream_for_scan(*run, arena, false));
	}
	if (inputs.sequence > facts.horizon ||
	    inputs.summary.min_deletion >= purge.limit.deleted_before)
		purge.limit = PURGE_NOTHING;
	else if (config->memtables == NULL)
		purge.limit.written_before = facts.min_unflushed_timestamp;
	else if (facts.min_unflushed_timestamp <= inputs.summary.max_timestamp)
		config->memtables->open_streams(files->owner, arena, (struct stream_scope){0},
						&unflushed);
	purge.filed.stream = merge_any(arena, &filed);
	purge.unflushed.stream = merge_any(arena, &unflushed);
	purge.all_may_go = purge_allows(purge.limit, inputs.summary.max_timestamp, inputs.dies_at);
	return purge;
}

/* Writers may be waiting for that memory, and a step can take minutes. */
bool
row_purge_renew(struct row_purge *purge, const struct compaction *compaction, int64_t now)
{
	const struct table_files *files = compaction->files;
	if (purge->unflushed.stream == NULL || files->dropped ||
	    files->shard->config.purge_facts(files->owner).first_unflushed ==
		    purge->first_unflushed)
		return false;
	row_purge_close(purge);
	*purge = row_purge_open(compaction, compaction->writer.arena, now);
	return true;
}

/* Lower @limit so that whatever shadows the row @body stays. */
static void
protect_row(struct purge_limit *limit, struct slice body)
{
	if (body.len == 0)
		return;
	struct row_summary summary = ROW_SUMMARY_EMPTY;
	row_summary_add(&summary, body);
	if (purge_could_reveal(&summary, limit->deleted_before))
		limit->written_before = MIN(limit->written_before, summary.min_timestamp);
}

struct error *
row_purge_limit(struct row_purge *purge, struct slice position, struct purge_limit *limit,
		struct other_row *filed)
{
	struct other_row unflushed;
	TRY(other_rows_find(&purge->filed, position, filed));
	TRY(other_rows_find(&purge->unflushed, position, &unflushed));
	*limit = purge->limit;
	protect_row(limit, filed->body);
	protect_row(limit, unflushed.body);
	return NULL;
}

void
row_purge_close(struct row_purge *purge)
{
	other_rows_close(&purge->filed);
	other_rows_close(&purge->unflushed);
}
