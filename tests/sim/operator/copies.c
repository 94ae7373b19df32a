#include "sim/operator/copies.h"

#include "replica/shard.h"
#include "row/image.h"
#include "row/reconcile.h"
#include "sim/machine.h"
#include "sim/visit.h"

/* What expires before then is left out, so it matters neither when nor by what clock one looks. */
#define LOOK_AHEAD_SECONDS (3 * 3600)

/** The live rows of one partition on one node. */
struct copy {
	struct slice partition;
	struct slice rows;
	node_id node;
};

struct survey {
	struct run *run;
	int64_t now;
	VEC(struct copy) copies;
};

static struct error *
read_live_rows(struct row_stream *stream, struct row_filter filter, struct row_scratch *scratch,
	       struct buffer *rows)
{
	TRY(stream_rewind(stream));
	while (!slice_is_null(stream->fragment.position)) {
		struct fragment row = stream->fragment;
		filter.cover = tombstone_max(stream->partition_tombstone, stream->range_tombstone);
		bool is_live = false;
		if (!position_is_bound(row.position))
			row.body = row_apply_filter(scratch, row.body, &filter, &is_live);
		if (is_live)
			image_add_fragment(rows, row);
		TRY(stream->ops->next(stream));
	}
	return NULL;
}

static struct error *
survey_shard(void *context, struct arena *arena, struct replica *replica, const struct table *table)
{
	struct survey *survey = context;
	struct arena *lasting = &survey->run->arena;
	struct row_filter filter = {table, survey->now, .purge = {INT64_MAX, INT64_MAX}};
	struct row_scratch scratch = row_scratch_in(arena);
	SCOPED(stream_close) struct row_stream *stream = NULL;
	TRY(store_stream(replica->store, arena, table->id, (struct stream_scope){0}, &stream));
	TRY(stream->ops->seek_partition(stream, SLICE_EMPTY));
	while (!slice_is_null(stream->partition)) {
		struct buffer rows = buffer_in(lasting);
		TRY(read_live_rows(stream, filter, &scratch, &rows));
		if (rows.len > 0)
			vec_push(lasting, &survey->copies,
				 (struct copy){arena_copy(lasting, stream->partition),
					       buffer_slice(&rows), replica->cluster->self});
		TRY(stream->ops->next_partition(stream));
	}
	return NULL;
}

static bool
has_same(const struct survey *survey, node_id node, const struct copy *wanted)
{
	vec_for_each(copy, &survey->copies) {
		if (copy->node == node && slice_equal(copy->partition, wanted->partition))
			return slice_equal(copy->rows, wanted->rows);
	}
	return false;
}

const char *
copies_compare(struct machine *machine, const char *table)
{
	struct run *run = machine->run;
	struct survey survey = {run, clock_wall_us() / 1000000 + LOOK_AHEAD_SECONDS};
	for (unsigned i = 0; i < run->machine_count; i++) {
		const char *complaint = visit(&run->machines[i], table, survey_shard, &survey);
		if (complaint != NULL)
			fail(run, "node %u cannot read %s: %s", i + 1, table, complaint);
	}
	const struct cluster *cluster = machine_cluster(machine);
	const struct placement *placement = cluster_state_placement(
		cluster->state, schema_table(cluster->state->schema, "ks", table));
	vec_for_each(copy, &survey.copies) {
		const struct replica_set *set = placement_replicas(placement, copy->partition);
		for (size_t i = 0; i < set->count && replica_set_has(set, cluster->self); i++)
			if (!has_same(&survey, set->nodes[i], copy))
				return arena_printf(
					&run->arena, "%s and %s differ in a partition",
					cluster_member_name(cluster, copy->node).text,
					cluster_member_name(cluster, set->nodes[i]).text);
	}
	return NULL;
}
