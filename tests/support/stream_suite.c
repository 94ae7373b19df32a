#include "support/stream_suite.h"

#include "support/check.h"

struct expected_partition {
	struct slice key;
	struct tombstone tombstone;
	VEC(struct fragment) fragments;
};

typedef VEC(struct expected_partition) expected_partitions;

static expected_partitions
read_image(struct arena *arena, struct slice bytes)
{
	expected_partitions all = {0};
	assert_true(image_is_valid(bytes, false));
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);) {
		struct expected_partition partition = {image.partition, image.partition_tombstone};
		for (struct fragment fragment; image_next_fragment(&image, &fragment);)
			vec_push(arena, &partition.fragments, fragment);
		vec_push(arena, &all, partition);
	}
	return all;
}

static const struct fragment *
nth_fragment(const struct expected_partition *partition, size_t n, bool reversed)
{
	return &partition->fragments.items[reversed ? partition->fragments.count - 1 - n : n];
}

/* Seek to @position and check up to @steps fragments from there. */
static void
check_walk(struct row_stream *stream, const struct expected_partition *partition,
	   struct slice position, size_t steps)
{
	assert_ok(stream->ops->seek(stream, position));
	struct tombstone in_force = NO_TOMBSTONE;
	for (size_t n = 0; n < partition->fragments.count; n++) {
		const struct fragment *fragment = nth_fragment(partition, n, stream->reversed);
		if (stream_compare(stream, fragment->position, position) >= 0) {
			assert_slice_equal(stream->fragment.position, fragment->position);
			assert_slice_equal(stream->fragment.body, fragment->body);
			assert_true(tombstone_equal(stream->range_tombstone, in_force));
			if (steps-- == 0)
				return;
			assert_ok(stream->ops->next(stream));
		}
		if (position_is_bound(fragment->position))
			in_force = stream->reversed ? bound_read(fragment->body).below
						    : bound_read(fragment->body).above;
	}
	assert_true(slice_is_null(stream->fragment.position));
	assert_false(tombstone_is_set(stream->range_tombstone));
}

/* Empty partitions may stand before the expected one, which is NULL for the end. */
static void
check_arrival(struct row_stream *stream, const struct expected_partition *partition)
{
	while (!slice_is_null(stream->partition) &&
	       (partition == NULL || slice_compare(stream->partition, partition->key) < 0)) {
		assert_false(tombstone_is_set(stream->partition_tombstone));
		assert_ok(stream_rewind(stream));
		assert_true(slice_is_null(stream->fragment.position));
		assert_ok(stream->ops->next_partition(stream));
	}
	if (partition == NULL)
		return;
	assert_slice_equal(stream->partition, partition->key);
	assert_true(tombstone_equal(stream->partition_tombstone, partition->tombstone));
}

static void
check_scan(struct row_stream *stream, const expected_partitions *all)
{
	assert_ok(stream->ops->seek_partition(stream, SLICE_EMPTY));
	vec_for_each(partition, all) {
		check_arrival(stream, partition);
		check_walk(stream, partition,
			   stream->reversed ? POSITION_LAST : POSITION_OF_STATIC_ROW, SIZE_MAX);
		assert_slice_equal(stream->partition, partition->key);
		assert_ok(stream->ops->next_partition(stream));
	}
	check_arrival(stream, NULL);
}

void
assert_stream_holds(struct row_stream *stream, struct slice image)
{
	SCOPED(arena_free) struct arena arena = {0};
	expected_partitions all = read_image(&arena, image);
	check_scan(stream, &all);
}

static size_t
first_from(const expected_partitions *all, struct slice key)
{
	size_t at = 0;
	while (at < all->count && slice_compare(all->items[at].key, key) < 0)
		at++;
	return at;
}

static void
check_random_walks(struct row_stream *stream, const struct expected_partition *partition,
		   struct random_rows *random)
{
	for (uint64_t walks = prng_below(&random->prng, 4); walks > 0; walks--) {
		uint64_t choice = prng_below(&random->prng, 8);
		struct slice position = choice == 0  ? POSITION_OF_STATIC_ROW
					: choice < 3 ? random_position(random, POSITION_ROW)
						     : random_bound(random);
		check_walk(stream, partition, position, prng_below(&random->prng, 12));
	}
}

static void
check_jumps(struct row_stream *stream, const expected_partitions *all, struct random_rows *random)
{
	for (int jump = 0; jump < 30; jump++) {
		struct slice key = random_partition(random);
		key.len -= prng_one_in(&random->prng, 4) ? prng_below(&random->prng, key.len) : 0;
		assert_ok(stream->ops->seek_partition(stream, key));
		for (size_t at = first_from(all, key), end = at + 3; at < end; at++) {
			check_arrival(stream, at < all->count ? &all->items[at] : NULL);
			if (at == all->count)
				break;
			check_random_walks(stream, &all->items[at], random);
			if (prng_one_in(&random->prng, 2))
				break;
			assert_ok(stream->ops->next_partition(stream));
		}
	}
}

static void
check_point_read(const struct stream_source *source, const expected_partitions *all,
		 struct random_rows *random, bool reversed)
{
	struct slice key = random_partition(random);
	size_t at = first_from(all, key);
	if (at == all->count || !slice_equal(all->items[at].key, key))
		return;
	SCOPED(stream_close)
	struct row_stream *stream =
		source->open(source->context, random->arena, (struct stream_scope){key, reversed});
	assert_non_null(stream);
	assert_ok(stream->ops->seek_partition(stream, key));
	check_arrival(stream, &all->items[at]);
	check_random_walks(stream, &all->items[at], random);
}

struct shape {
	unsigned mutations, partitions, rows, value_bytes;
};

static void
check_shape(const struct stream_source *source, struct shape shape, uint64_t seed)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table *table = random_rows_table();
	struct random_rows random = {{seed},	       &arena,	   table,
				     shape.partitions, shape.rows, shape.value_bytes};
	struct mutation *mutations = arena_array(&arena, struct mutation, shape.mutations);
	for (size_t i = 0; i < shape.mutations; i++)
		mutations[i] = random_mutation(&random);
	struct stream_data data = {&arena, table, mutations, shape.mutations,
				   image_of_mutations(&arena, table, mutations, shape.mutations)};
	expected_partitions all = read_image(&arena, data.image);

	source->load(source->context, &data);
	for (int reversed = 0; reversed < 2; reversed++) {
		SCOPED(stream_close)
		struct row_stream *stream = source->open(
			source->context, &arena, (struct stream_scope){SLICE_NULL, reversed});
		check_scan(stream, &all);
		check_jumps(stream, &all, &random);
		for (int i = 0; i < 20; i++)
			check_point_read(source, &all, &random, reversed);
	}
	if (source->unload != NULL)
		source->unload(source->context);
	table_unref(table);
}

void
stream_suite_run(const struct stream_source *source, uint64_t seed)
{
	static const struct shape shapes[] = {
		{3, 2, 2, 4},	    {60, 4, 5, 8},    {1500, 2000, 3, 40},
		{1200, 2, 900, 60}, {80, 3, 3, 6000},
	};
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		check_shape(source, shapes[i], seed * ARRAY_SIZE(shapes) + i);
}
