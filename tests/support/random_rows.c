#include "support/random_rows.h"

#include "row/reconcile.h"
#include "schema/draft.h"

enum {
	FIRST_REGULAR_COLUMN = 4,
	MAP_COLUMN = 6,
	TIMESTAMPS = 40
};

struct table *
random_rows_table(void)
{
	return table_describe("test", "rows",
			      "k int key, a int asc, b int desc, s blob static, v blob, w blob, m "
			      "map<blob, blob>");
}

static uint64_t
below(struct random_rows *random, uint64_t bound)
{
	return prng_below(&random->prng, bound);
}

static struct slice
random_int(struct random_rows *random, unsigned bound)
{
	uint8_t *bytes = arena_alloc(random->arena, 4);
	store_be32(bytes, (uint32_t)below(random, bound));
	return slice_of(bytes, 4);
}

struct slice
random_partition(struct random_rows *random)
{
	struct slice key = random_int(random, random->partitions), partition;
	struct error *error = partition_encode(random->arena, PARTITIONER_MURMUR3, random->table,
					       &key, &partition);
	ASSERT(error == NULL);
	return partition;
}

struct slice
random_position(struct random_rows *random, enum position_kind kind)
{
	struct slice values[2];
	values[0] = random_int(random, random->rows);
	values[1] = random_int(random, 3);
	size_t count = kind == POSITION_ROW ? 2 : below(random, 10) == 0 ? 0 : 1 + below(random, 2);
	return position_encode(random->arena, random->table, values, count, kind);
}

struct slice
random_bound(struct random_rows *random)
{
	return random_position(random, below(random, 2) ? POSITION_BEFORE : POSITION_AFTER);
}

static int64_t
random_time(struct random_rows *random)
{
	return RANDOM_ROWS_NOW - 2 + (int64_t)below(random, 5);
}

/* Older than most writes, or little would be left alive. */
static struct tombstone
random_tombstone(struct random_rows *random)
{
	int64_t timestamp = (int64_t)below(random, 1 + below(random, TIMESTAMPS));
	return (struct tombstone){timestamp, random_time(random)};
}

static struct cell
random_cell(struct random_rows *random, const struct liveness *like)
{
	struct cell cell = {FIRST_REGULAR_COLUMN + below(random, 3),
			    CELL_VALUE,
			    like->timestamp,
			    like->expires_at,
			    like->ttl,
			    SLICE_EMPTY,
			    SLICE_EMPTY};
	if (below(random, 8) == 0)
		cell.timestamp = (int64_t)below(random, TIMESTAMPS);
	if (below(random, 6) == 0) {
		cell.kind = cell.column == MAP_COLUMN && below(random, 2) ? CELL_COLUMN_TOMBSTONE
									  : CELL_TOMBSTONE;
		cell.ttl = 0;
		cell.time = random_time(random);
	} else {
		size_t len = below(random, random->value_bytes + 1);
		cell.value = slice_of(
			memset(arena_alloc(random->arena, len), (int)below(random, 256), len), len);
	}
	if (cell.column == MAP_COLUMN && cell.kind != CELL_COLUMN_TOMBSTONE)
		cell.path = random_int(random, 6);
	return cell;
}

static void
add_random_row(struct random_rows *random, struct mutation_builder *builder, struct slice position)
{
	struct liveness liveness = {(int64_t)below(random, TIMESTAMPS)};
	if (below(random, 4) == 0) {
		liveness.ttl = 1 + below(random, 2);
		liveness.expires_at = random_time(random);
	}
	struct row_header header = ROW_HEADER_EMPTY;
	if (position_kind(position) == POSITION_ROW && below(random, 2))
		header.liveness = liveness;
	if (below(random, 8) == 0)
		header.deletion = random_tombstone(random);
	struct cell cells[4];
	size_t count = below(random, ARRAY_SIZE(cells) + 1);
	for (size_t i = 0; i < count; i++)
		cells[i] = random_cell(random, &liveness);
	mutation_add_row(builder, position, &header, cells, count);
}

struct slice
random_body(struct random_rows *random)
{
	struct mutation_builder builder = mutation_begin(random->arena, random->table, SLICE_EMPTY);
	while (builder.rows.count == 0)
		add_random_row(random, &builder, POSITION_OF_ONLY_ROW);
	return builder.rows.items[0].body;
}

struct mutation
random_mutation(struct random_rows *random)
{
	struct mutation_builder builder =
		mutation_begin(random->arena, random->table, random_partition(random));
	for (uint64_t changes = 1 + below(random, 4); changes > 0; changes--) {
		uint64_t choice = below(random, 100);
		if (choice < 1) {
			mutation_delete_partition(&builder, random_tombstone(random));
		} else if (choice < 20) {
			struct position_range range;
			range.start = random_bound(random);
			range.end = random_bound(random);
			mutation_delete_range(&builder, range, random_tombstone(random));
		} else {
			add_random_row(random, &builder,
				       choice < 26 ? POSITION_OF_STATIC_ROW
						   : random_position(random, POSITION_ROW));
		}
	}
	return mutation_finish(&builder);
}

static void
add_mutation(struct mutation_builder *builder, const struct mutation *mutation)
{
	struct image_reader image = image_reader_of(mutation->image);
	image_next_partition(&image);
	mutation_delete_partition(builder, image.partition_tombstone);
	struct slice start = POSITION_FIRST;
	for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
		if (!position_is_bound(fragment.position)) {
			vec_push(builder->arena, &builder->rows, fragment);
			continue;
		}
		struct tombstone closed = bound_read(fragment.body).below;
		if (tombstone_is_set(closed))
			mutation_delete_range(
				builder, (struct position_range){start, fragment.position}, closed);
		start = fragment.position;
	}
}

static int
compare_partitions(const void *a, const void *b)
{
	return slice_compare(((const struct mutation *)a)->partition,
			     ((const struct mutation *)b)->partition);
}

struct slice
image_of_mutations(struct arena *arena, const struct table *table, const struct mutation *mutations,
		   size_t count)
{
	struct mutation *sorted = arena_array(arena, struct mutation, count);
	slice_store((uint8_t *)sorted, slice_of(mutations, count * sizeof(*sorted)));
	qsort(sorted, count, sizeof(*sorted), compare_partitions);
	struct buffer image = buffer_in(arena);
	for (size_t i = 0; i < count;) {
		struct mutation_builder builder = mutation_begin(arena, table, sorted[i].partition);
		for (; i < count && slice_equal(sorted[i].partition, builder.partition); i++)
			add_mutation(&builder, &sorted[i]);
		if (builder.rows.count + builder.ranges.count > 0 ||
		    tombstone_is_set(builder.partition_tombstone))
			buffer_put(&image, mutation_finish(&builder).image);
	}
	return buffer_slice(&image);
}
