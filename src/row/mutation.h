/* mutation.h: a change to one partition of one table, applied whole or not at all. */
#pragma once
#include "row/image.h"
#include "row/range_deletion.h"

enum {
	MUTATION_MAX_BYTES = 16 << 20
};

/** The other fields lie within bytes, which is all that is stored or sent. */
struct mutation {
	struct slice bytes; /* table id, varint generation, image */
	struct uuid table;
	uint64_t generation;
	struct slice partition;
	struct slice image; /* One partition, ascending. */
};

/** Point @mutation into @bytes, which this node made or has checked. */
void mutation_open(struct mutation *mutation, struct slice bytes);
/** The same for bytes from outside. False if they are malformed. */
bool mutation_parse(struct mutation *mutation, struct slice bytes);
/** From a valid, ascending @image of one partition. */
struct mutation mutation_of_image(struct arena *arena, const struct table *table,
				  struct slice image);

/**
 * Takes changes in any order, and merges those that meet; in a counter table, increments add up.
 * Borrows keys until it finishes.
 */
struct mutation_builder {
	struct arena *arena;
	const struct table *table;
	struct slice partition;
	struct tombstone partition_tombstone;
	fragment_vec rows;
	VEC(struct range_deletion) ranges;
};

static inline struct mutation_builder
mutation_begin(struct arena *arena, const struct table *table, struct slice partition)
{
	return (struct mutation_builder){arena, table, partition, NO_TOMBSTONE};
}

void mutation_delete_partition(struct mutation_builder *builder, struct tombstone tombstone);
/** An empty or inverted range deletes nothing. */
void mutation_delete_range(struct mutation_builder *builder, struct position_range range,
			   struct tombstone tombstone);
/** A row or the static row. Reorders @cells, which may repeat. */
void mutation_add_row(struct mutation_builder *builder, struct slice position,
		      const struct row_header *header, struct cell *cells, size_t count);
struct mutation mutation_finish(struct mutation_builder *builder);
