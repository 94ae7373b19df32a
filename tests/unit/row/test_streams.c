#include "row/read.h"
#include "row/reconcile.h"
#include "support/check.h"
#include "support/stream_suite.h"

enum {
	PARTS = 3
};

struct images {
	struct slice parts[PARTS];
	size_t count;
};

static void
load_images(void *context, const struct stream_data *data)
{
	struct images *images = context;
	for (size_t i = 0; i < images->count; i++) {
		size_t start = data->count * i / images->count,
		       end = data->count * (i + 1) / images->count;
		images->parts[i] = image_of_mutations(data->arena, data->table,
						      data->mutations + start, end - start);
	}
}

static struct row_stream *
open_images(void *context, struct arena *arena, struct stream_scope scope)
{
	struct images *images = context;
	struct row_stream *sources[PARTS];
	for (size_t i = 0; i < images->count; i++)
		sources[i] = image_stream(arena, images->parts[i], scope.reversed);
	return stream_merge(arena, sources, images->count, scope.reversed);
}

TEST(images_and_their_merge_are_row_streams)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct images images = {.count = 1 + seed % PARTS};
		stream_suite_run(&(struct stream_source){&images, load_images, open_images}, seed);
	}
}

static struct read_result
run_read(struct random_rows *random, struct slice image, const struct read_command *command,
	 const struct read_cursor *known)
{
	struct read_result result;
	assert_ok(read_execute(random->arena, image_stream(random->arena, image, command->reversed),
			       random->table, command, known, &result));
	assert_true(image_is_valid(result.image, command->reversed));
	assert_true(result.rows <= command->row_limit);
	return result;
}

static int
compare_slices(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static struct read_command
random_command(struct random_rows *random)
{
	struct slice bounds[4];
	for (size_t i = 0; i < ARRAY_SIZE(bounds); i++)
		bounds[i] = random_bound(random);
	qsort(bounds, ARRAY_SIZE(bounds), sizeof(*bounds), compare_slices);
	struct position_range *ranges = arena_array(random->arena, struct position_range, 2);
	uint64_t bits = prng_next(&random->prng);
	ranges[0] = bits & 1 ? POSITION_RANGE_ALL : (struct position_range){bounds[0], bounds[1]};
	ranges[1] = (struct position_range){bounds[2], bounds[3]};
	return (struct read_command){
		.now = RANDOM_ROWS_NOW,
		.partition = bits & 2 ? random_partition(random) : SLICE_NULL,
		.keys = KEY_RANGE_ALL,
		.ranges = ranges,
		.range_count = bits & 1 ? 1 : 2,
		.reversed = bits & 4,
		.with_static_row = true,
		.static_row_alone = bits & 8,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = bits & 16 ? 2 : READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
}

/* Each row as a client would get it, with its partition and static row. */
static void
list_rows(struct buffer *out, struct slice bytes)
{
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);) {
		struct slice static_row = SLICE_EMPTY;
		struct fragment fragment = {0};
		bool any = image_next_fragment(&image, &fragment);
		if (any && position_kind(fragment.position) == POSITION_STATIC) {
			static_row = fragment.body;
			image_next_fragment(&image, &fragment);
		}
		do {
			buffer_put_sized(out, image.partition);
			buffer_put_sized(out, static_row);
			image_add_fragment(out,
					   fragment.position.len ? fragment : (struct fragment){0});
		} while (image_next_fragment(&image, &fragment));
	}
}

/* As a coordinator does: ask each replica, and merge as far as all have come. */
static struct read_result
reconcile(struct random_rows *random, const struct images *replicas,
	  const struct read_command *command)
{
	struct read_command asked = *command;
	asked.with_tombstones = true;
	struct read_result answers[PARTS], result;
	struct images images = {.count = replicas->count};
	const struct read_cursor *known = NULL;
	for (size_t i = 0; i < replicas->count; i++) {
		answers[i] = run_read(random, replicas->parts[i], &asked, NULL);
		images.parts[i] = answers[i].image;
		if (answers[i].more &&
		    (!known || read_cursor_compare(&answers[i].last, known, command->reversed) < 0))
			known = &answers[i].last;
	}
	struct row_stream *merged = open_images(
		&images, random->arena, (struct stream_scope){SLICE_NULL, command->reversed});
	assert_ok(read_execute(random->arena, merged, random->table, command, known, &result));
	return result;
}

TEST(pages_add_up_to_the_whole_read_also_over_diverged_replicas)
{
	struct table *table = random_rows_table();
	for (uint64_t seed = 0; seed < 600; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct random_rows random = {{seed}, &arena, table, 4, 4, 6};
		struct mutation mutations[30];
		for (size_t i = 0; i < ARRAY_SIZE(mutations); i++)
			mutations[i] = random_mutation(&random);
		struct slice all =
			image_of_mutations(&arena, table, mutations, ARRAY_SIZE(mutations));
		struct images replicas = {.count = PARTS};
		load_images(&replicas,
			    &(struct stream_data){&arena, table, mutations, ARRAY_SIZE(mutations)});

		struct read_command command = random_command(&random);
		bool diverged = seed % 2;
		if (diverged)
			command.partition_row_limit = READ_NO_LIMIT;
		struct buffer whole = buffer_in(&arena), paged = buffer_in(&arena);
		list_rows(&whole, run_read(&random, all, &command, NULL).image);
		command.row_limit = 1 + prng_below(&random.prng, 4);
		command.byte_limit = prng_below(&random.prng, 300);
		for (int page = 0;; page++) {
			assert_true(page < 500);
			struct read_result result =
				diverged ? reconcile(&random, &replicas, &command)
					 : run_read(&random, all, &command, NULL);
			list_rows(&paged, result.image);
			if (!result.more)
				break;
			command.after = result.last;
		}
		assert_slice_equal(buffer_slice(&paged), buffer_slice(&whole));
	}
	table_unref(table);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(images_and_their_merge_are_row_streams),
		cmocka_unit_test(pages_add_up_to_the_whole_read_also_over_diverged_replicas),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
