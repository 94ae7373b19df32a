#include "coordinator/reconcile.h"

#include "coordinator/faults.h"
#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "runtime/trace.h"

struct repair {
	node_id node;
	struct mutation mutation;
};

struct repairs {
	const struct replica_read *read;
	VEC(struct repair) all;
	struct buffer image;
	int64_t omitted_below;
	bool needs_all;
};

/* Whether @merged has a value with a timestamp below @limit that @own lacks. */
static bool
lacks_old_value(struct slice merged, struct slice own, int64_t limit)
{
	if (row_min_timestamp(merged) >= limit)
		return false;
	struct row_reader all, had;
	row_reader_open(&all, merged);
	row_reader_open(&had, own);
	int64_t liveness = all.header.liveness.timestamp;
	if (liveness < limit && liveness != had.header.liveness.timestamp)
		return true;
	struct cell old;
	bool has_old = row_reader_next(&had, &old);
	for (struct cell cell; row_reader_next(&all, &cell);) {
		while (has_old && cell_compare(&old, &cell) < 0)
			has_old = row_reader_next(&had, &old);
		if (cell.kind == CELL_VALUE && cell.timestamp < limit &&
		    !(has_old && cell_compare(&old, &cell) == 0 && old.timestamp == cell.timestamp))
			return true;
	}
	return false;
}

/*
 * Set the image to what @own lacks of @merged's partition, and @lacks to whether that is anything.
 */
static struct error *
find_difference(struct repairs *repairs, struct row_stream *merged, struct row_stream *own,
		bool *lacks)
{
	struct buffer *image = &repairs->image;
	bool has_partition = slice_equal(own->partition, merged->partition);
	*lacks = !tombstone_equal(merged->partition_tombstone,
				  has_partition ? own->partition_tombstone : NO_TOMBSTONE);
	image->len = 0;
	image_begin_partition(image, merged->partition, merged->partition_tombstone);
	TRY(stream_rewind(merged));
	while (!slice_is_null(merged->fragment.position)) {
		struct fragment fragment = merged->fragment;
		if (has_partition)
			TRY(own->ops->seek(own, fragment.position));
		bool has_position =
			has_partition && slice_equal(own->fragment.position, fragment.position);
		bool has_it = has_position && slice_equal(own->fragment.body, fragment.body);
		if (!has_it && !position_is_bound(fragment.position))
			repairs->needs_all |= lacks_old_value(
				fragment.body, has_position ? own->fragment.body : SLICE_EMPTY,
				repairs->omitted_below);
		/* A bound means nothing without its neighbours, so they all go. */
		if (!has_it || position_is_bound(fragment.position))
			image_add_fragment(image, fragment);
		*lacks |= !has_it;
		TRY(merged->ops->next(merged));
	}
	image_end_partition(image);
	return NULL;
}

static struct error *
plan_repairs(struct repairs *repairs, struct slice merged_image, node_id node, struct slice image)
{
	struct arena *arena = repairs->read->arena;
	struct row_stream *merged = image_stream(arena, merged_image, false);
	struct row_stream *own = image_stream(arena, image, false);
	TRY(merged->ops->seek_partition(merged, SLICE_EMPTY));
	TRY(own->ops->seek_partition(own, SLICE_EMPTY));
	while (!slice_is_null(merged->partition)) {
		while (!slice_is_null(own->partition) &&
		       slice_compare(own->partition, merged->partition) < 0)
			TRY(own->ops->next_partition(own));
		bool lacks;
		TRY(find_difference(repairs, merged, own, &lacks));
		if (lacks)
			vec_push(arena, &repairs->all,
				 (struct repair){node,
						 mutation_of_image(arena, repairs->read->table,
								   buffer_slice(&repairs->image))});
		TRY(merged->ops->next_partition(merged));
	}
	return NULL;
}

static struct error *
send_repair(void *context, struct arena *arena, size_t index)
{
	const struct repairs *repairs = context;
	const struct replica_read *read = repairs->read;
	const struct repair *repair = &repairs->all.items[index];
	struct cluster *cluster = read->coordinator->cluster;
	RARE_PATH("read: repair");
	TRACE("Sending a read repair to %s", cluster_member_name(cluster, repair->node).text);
	read->coordinator->statistics.read_repairs++;
	struct slice reply;
	struct error *error =
		plan_is_stale(&read->plan, cluster)
			? error_stale_placement(arena)
			: messaging_call(
				  cluster, arena,
				  destination_of(cluster, repair->node, repair->mutation.partition),
				  VERB_REPLICA, message_of_mutations(arena, &repair->mutation, 1),
				  read->deadline, &reply);
	if (error == NULL)
		return NULL;
	struct faults faults = {0};
	faults_add(&faults, arena, cluster, repair->node, error);
	error = faults_error(&faults, arena, &read->plan, read->plan.required - 1, NULL);
	error->data_present = true;
	return error;
}

struct error *
reconcile(const struct replica_read *read, const node_id *nodes, struct read_result *parts,
	  size_t count, int64_t omitted_below, bool *needs_all, struct read_result *result)
{
	struct arena *arena = read->arena;
	struct read_command command = *read->command;
	command.with_tombstones = true;
	struct read_result merged;
	TRY(read_parts_merge(arena, read->table, &command, parts, count, &merged));
	if (read_parts_mark_cuts(arena, read->table, &command, merged.image, parts, count)) {
		RARE_PATH("read: short at a partition's limit");
		TRY(read_parts_merge(arena, read->table, &command, parts, count, &merged));
	}
	if (merged.more && merged.rows < command.row_limit)
		RARE_PATH("read: short after merging");

	struct repairs repairs = {read, .image = buffer_in(arena), .omitted_below = omitted_below};
	for (size_t i = 0; i < count; i++)
		TRY(plan_repairs(&repairs, merged.image, nodes[i], parts[i].image));
	*needs_all = repairs.needs_all;
	if (*needs_all) {
		RARE_PATH("read: repaired tombstones are needed");
		return NULL;
	}
	if (read->table->coordination.blocking_read_repair) {
		TRY(parallel_run(read->coordinator->replica, arena, repairs.all.count, send_repair,
				 &repairs));
	}
	return read_parts_merge(arena, read->table, read->command, &merged, 1, result);
}
