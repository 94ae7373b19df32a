/* Pages merged from replicas that each missed some writes must add up to one read of them all. */
#include "replica/read_parts.h"
#include "support/check.h"
#include "support/random_rows.h"

enum {
	REPLICAS = 3,
	MUTATIONS = 40,
	SEEDS = 400,
};

struct scene {
	struct arena *arena;
	const struct table *table;
	struct slice whole;
	struct slice replicas[REPLICAS];
	struct read_command command;
	unsigned *cuts;
};

static struct read_result
read_image(const struct scene *scene, struct slice image, const struct read_command *command)
{
	struct read_result result;
	assert_ok(read_execute(scene->arena, image_stream(scene->arena, image, command->reversed),
			       scene->table, command, NULL, &result));
	return result;
}

/* One line for each row, whichever page it came on. */
static void
list_rows(struct buffer *out, struct slice bytes)
{
	for (struct image_reader image = image_reader_of(bytes); image_next_partition(&image);) {
		struct slice static_row = SLICE_EMPTY;
		size_t start = out->len;
		for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
			if (position_kind(fragment.position) == POSITION_STATIC) {
				static_row = fragment.body;
				continue;
			}
			buffer_put_sized(out, image.partition);
			buffer_put_sized(out, static_row);
			image_add_fragment(out, fragment);
		}
		if (out->len == start) {
			buffer_put_sized(out, image.partition);
			buffer_put_sized(out, static_row);
		}
	}
}

static void
assert_rows(const struct scene *scene, const struct buffer *rows)
{
	struct read_command command = scene->command;
	command.row_limit = command.byte_limit = READ_NO_LIMIT;
	struct buffer expected = buffer_in(scene->arena);
	list_rows(&expected, read_image(scene, scene->whole, &command).image);
	assert_slice_equal(buffer_slice(rows), buffer_slice(&expected));
}

static struct read_result
merged_page(const struct scene *scene, const struct read_command *live)
{
	struct read_command command = *live;
	command.with_tombstones = true;
	struct read_result parts[REPLICAS], merged, page;
	for (size_t i = 0; i < REPLICAS; i++)
		parts[i] = read_image(scene, scene->replicas[i], &command);
	assert_ok(read_parts_merge(scene->arena, scene->table, &command, parts, REPLICAS, &merged));
	if (read_parts_mark_cuts(scene->arena, scene->table, &command, merged.image, parts,
				 REPLICAS)) {
		(*scene->cuts)++;
		assert_ok(read_parts_merge(scene->arena, scene->table, &command, parts, REPLICAS,
					   &merged));
	}
	assert_true(image_is_valid(merged.image, command.reversed));
	assert_ok(read_parts_merge(scene->arena, scene->table, live, &merged, 1, &page));
	return page;
}

static struct read_result
chained_page(const struct scene *scene, const struct read_command *command)
{
	struct read_chain chain = read_chain_begin(scene->arena, command);
	for (;;) {
		uint8_t *next = arena_alloc(scene->arena, 1);
		*next = (uint8_t)((key_prefix(chain.rest.keys.start) >> 56) + 40);
		struct slice end = *next < 40 ? SLICE_NULL : slice_of(next, 1);
		struct read_command step = read_chain_step(&chain, end);
		struct read_result part = read_image(scene, scene->whole, &step);
		if (read_chain_add(&chain, &part, end))
			return chain.result;
	}
}

static void
read_pages(const struct scene *scene,
	   struct read_result (*read_page)(const struct scene *, const struct read_command *))
{
	struct buffer rows = buffer_in(scene->arena);
	struct read_command command = scene->command;
	for (unsigned pages = 0;; pages++) {
		assert_true(pages < 2000);
		struct read_result page = read_page(scene, &command);
		assert_true(page.rows <= command.row_limit);
		assert_true(image_is_valid(page.image, command.reversed));
		list_rows(&rows, page.image);
		if (!page.more)
			break;
		command.after = page.last;
	}
	assert_rows(scene, &rows);
}

static void
set_scene(struct scene *scene, struct random_rows *random)
{
	struct mutation all[MUTATIONS], own[REPLICAS][MUTATIONS];
	size_t counts[REPLICAS] = {0};
	for (size_t i = 0; i < MUTATIONS; i++) {
		all[i] = random_mutation(random);
		uint64_t reached = 1 + prng_below(&random->prng, (1 << REPLICAS) - 1);
		for (size_t replica = 0; replica < REPLICAS; replica++)
			if (reached >> replica & 1)
				own[replica][counts[replica]++] = all[i];
	}
	scene->whole = image_of_mutations(scene->arena, scene->table, all, MUTATIONS);
	for (size_t i = 0; i < REPLICAS; i++)
		scene->replicas[i] =
			image_of_mutations(scene->arena, scene->table, own[i], counts[i]);

	struct prng *prng = &random->prng;
	struct position_range *range = arena_new(scene->arena, struct position_range);
	*range = POSITION_RANGE_ALL;
	scene->command = (struct read_command){
		.now = RANDOM_ROWS_NOW,
		.keys = KEY_RANGE_ALL,
		.ranges = range,
		.range_count = 1,
		.reversed = prng_below(prng, 2),
		.with_static_row = true,
		.static_row_alone = prng_below(prng, 2),
		.row_limit = 1 + prng_below(prng, 12),
		.partition_row_limit =
			prng_below(prng, 2) ? READ_NO_LIMIT : 1 + prng_below(prng, 3),
		.byte_limit = prng_below(prng, 2) ? READ_NO_LIMIT : 1 + prng_below(prng, 300),
	};
}

TEST(pages_add_up_to_the_whole)
{
	SCOPED(table_release) const struct table *table = random_rows_table();
	unsigned cuts = 0;
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct random_rows random = {{seed}, &arena, table, 5, 4, 4};
		struct scene scene = {&arena, table, .cuts = &cuts};
		set_scene(&scene, &random);
		read_pages(&scene, chained_page);
		read_pages(&scene, merged_page);
		scene.command.partition = random_partition(&random);
		read_pages(&scene, merged_page);
	}
	assert_true(cuts > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(pages_add_up_to_the_whole)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
