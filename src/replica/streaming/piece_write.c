/* piece_write.c: merging a block into a table. */
#include "replica/parallel.h"
#include "replica/paxos.h"
#include "replica/shard.h"
#include "replica/streaming/piece.h"
#include "storage/intake.h"

/* A log record is applied without a pause, and clients' writes queue behind it. */
#define RECORD_BYTES (256 * KIB)

struct error *
piece_open(struct replica *replica, struct arena *arena, const struct piece *piece,
	   uint64_t deadline, const struct table **table)
{
	TRY(cluster_drain(replica->cluster, arena, deadline));
	const struct replica_table *found = replica_find_table(replica, piece->table);
	if (found == NULL || found->table->generation != piece->generation ||
	    (piece->is_paxos && found->paxos == NULL))
		return replica_table_gone(arena);
	*table = table_ref(piece->is_paxos ? found->paxos : found->table);
	return NULL;
}

struct merge {
	struct replica *replica;
	const struct piece *piece;
	VEC(struct mutation) mutations;
};

static struct error *
absorb(void *context, struct arena *arena, size_t index)
{
	const struct merge *merge = context;
	const struct mutation *row = &merge->mutations.items[index];
	return paxos_absorb(
		merge->replica, arena,
		&(struct paxos_key){merge->piece->table, merge->piece->generation, row->partition},
		row);
}

static struct error *
write_record(struct merge *merge, struct arena *arena)
{
	if (merge->piece->is_paxos)
		return parallel_run(merge->replica, arena, merge->mutations.count, absorb, merge);
	struct store_write write = {merge->mutations.items, merge->mutations.count,
				    .always_syncs = true};
	TRY(store_write_begin(merge->replica->store, arena, &write));
	return store_write_wait(merge->replica->store, arena, &write);
}

static struct error *
write_records(struct replica *replica, struct arena *arena, const struct piece *piece,
	      const struct table *table, struct slice bytes)
{
	struct image_reader image = image_reader_of(bytes);
	while (reader_left(&image.in) > 0) {
		SCOPED(arena_free) struct arena scratch = {0};
		struct merge merge = {replica, piece};
		const uint8_t *first = image.in.at;
		for (const uint8_t *start = first;
		     (size_t)(start - first) < RECORD_BYTES && image_next_partition(&image);
		     start = image.in.at) {
			for (struct fragment fragment; image_next_fragment(&image, &fragment);)
				continue;
			struct slice partition = slice_of(start, (size_t)(image.in.at - start));
			vec_push(&scratch, &merge.mutations,
				 mutation_of_image(&scratch, table, partition));
		}
		TRY(error_copy(arena, write_record(&merge, &scratch)));
	}
	return NULL;
}

static bool
owns_all(const struct replica *replica, struct slice bytes)
{
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);)
		if (!replica_owns(replica, image.partition))
			return false;
	return true;
}

struct error *
piece_write(struct replica *replica, struct arena *arena, const struct piece *piece,
	    struct slice image, struct intake *intake, uint64_t deadline)
{
	if (!owns_all(replica, image))
		return message_malformed(arena);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(piece_open(replica, arena, piece, deadline, &table));
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	if (intake != NULL)
		image = intake_add(intake, table, image);
	struct error *error = write_records(replica, arena, piece, table, image);
	fiber_set_class(class);
	return error;
}
