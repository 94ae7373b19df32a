/* restore_rows.c: stored rows, written like a client's, so that views and moving ranges follow. */
#include "coordinator/backup/restore.h"
#include "coordinator/write.h"

static bool
has_token(enum partitioner partitioner, struct arena *arena, struct slice partition)
{
	if (partition.len <= partitioner_prefix_size(partitioner))
		return false;
	struct slice copy = arena_copy(arena, partition);
	partition_store_token(partitioner, (uint8_t *)copy.ptr, copy.len);
	return slice_equal(copy, partition);
}

static enum consistency
highest_consistency(const struct cluster *cluster, const struct table *table,
		    struct slice partition)
{
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	return placement_replicas(placement, partition)->count < placement->replication_factor
		       ? CONSISTENCY_ONE
		       : CONSISTENCY_ALL;
}

struct error *
restore_rows(struct coordinator *coordinator, struct arena *arena, struct uuid id,
	     uint64_t generation, struct slice bytes, enum consistency consistency)
{
	const struct cluster *cluster = coordinator->cluster;
	const struct table *found = schema_table_by_id(cluster->state->schema, id);
	if (found == NULL || found->generation != generation || found->view != NULL)
		return error_invalid(arena, "the table was dropped or truncated meanwhile");
	if (bytes.len == 0 || !image_is_valid(bytes, false))
		return error_invalid(arena, "the rows are malformed");
	SCOPED(table_release) const struct table *table = table_ref(found);
	VEC(struct mutation) mutations = {0};
	VEC(const struct table *) tables = {0};
	struct image_reader image = image_reader_of(bytes);
	for (const uint8_t *start = bytes.ptr; image_next_partition(&image); start = image.in.at) {
		if (!has_token(cluster->partitioner, arena, image.partition))
			return error_invalid(arena, "a partition has the wrong token");
		for (struct fragment fragment; image_next_fragment(&image, &fragment);)
			continue;
		struct slice partition = slice_of(start, (size_t)(image.in.at - start));
		vec_push(arena, &mutations, mutation_of_image(arena, table, partition));
		vec_push(arena, &tables, table);
	}
	if (consistency == CONSISTENCY_COUNT)
		consistency = highest_consistency(cluster, table, mutations.items[0].partition);
	struct write_request request = {tables.items, mutations.items, mutations.count,
					WRITE_UNLOGGED_BATCH, consistency};
	TRY(write_check(coordinator, arena, &request));
	return write_apply(coordinator, arena, &request);
}
