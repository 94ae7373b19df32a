/* Each rule that bytes from another node, or from a client's paging state, must keep. */
#include "row/read.h"
#include "support/check.h"

static struct arena arena;

#define ROW_A SLICE_LITERAL("\x81\x01\x28")
#define ROW_B SLICE_LITERAL("\x81\x02\x28")
#define DELETED ((struct tombstone){5, 5})

static struct slice
body_of(uint32_t first_column, uint32_t second_column)
{
	struct cell cells[] = {{first_column, CELL_VALUE, 1, .path = SLICE_EMPTY, SLICE_EMPTY},
			       {second_column, CELL_VALUE, 1, .path = SLICE_EMPTY, SLICE_EMPTY}};
	struct buffer body = buffer_in(&arena);
	row_encode(&body, &ROW_HEADER_EMPTY, cells, ARRAY_SIZE(cells));
	return buffer_slice(&body);
}

static struct fragment
row_at(struct slice position)
{
	return (struct fragment){position, body_of(1, 2)};
}

static struct fragment
bound_at(struct slice position, struct tombstone below, struct tombstone above)
{
	struct buffer body = buffer_in(&arena);
	bound_write(&body, (struct bound){below, above});
	return (struct fragment){position, buffer_slice(&body)};
}

static struct slice
image_of(const char *keys, struct fragment first, struct fragment second)
{
	struct buffer image = buffer_in(&arena);
	for (const char *key = keys; *key != '\0'; key++) {
		image_begin_partition(&image, slice_of(key, 1), NO_TOMBSTONE);
		image_add_fragment(&image, first);
		image_add_fragment(&image, second);
		image_end_partition(&image);
	}
	return buffer_slice(&image);
}

static bool
result_is_accepted(struct slice image, bool reversed)
{
	struct buffer bytes = buffer_in(&arena);
	read_result_write(&bytes, &(struct read_result){image});
	struct reader in = reader_of(buffer_slice(&bytes));
	read_result_read(&in, reversed, &(struct read_result){0});
	return reader_finished(&in);
}

TEST(an_image_out_of_order_or_of_the_wrong_parts_is_refused)
{
	struct fragment a = row_at(ROW_A), b = row_at(ROW_B);
	struct fragment opens = bound_at(POSITION_FIRST, NO_TOMBSTONE, DELETED);
	struct fragment closes = bound_at(POSITION_LAST, DELETED, NO_TOMBSTONE);
	assert_true(result_is_accepted(image_of("ab", a, b), false));
	assert_true(result_is_accepted(image_of("ab", b, a), true));
	assert_true(result_is_accepted(image_of("a", opens, closes), false));
	assert_true(result_is_accepted(image_of("a", closes, opens), true));
	assert_true(result_is_accepted(image_of("a", row_at(POSITION_OF_STATIC_ROW), a), true));

	struct slice whole = image_of("a", a, b);
	struct slice refused[] = {
		image_of("ba", a, b),
		image_of("aa", a, b),
		image_of("a", b, a),
		image_of("a", a, a),
		image_of("a", a, row_at(POSITION_OF_STATIC_ROW)),
		image_of("a", a, row_at(SLICE_LITERAL("\xF0\x28"))),
		image_of("a", a, row_at(SLICE_LITERAL("\x81\x02\x29"))),
		image_of("a", a, (struct fragment){ROW_B, SLICE_EMPTY}),
		image_of("a", a, (struct fragment){ROW_B, body_of(2, 1)}),
		image_of("a", a, (struct fragment){ROW_B, body_of(1, 1)}),
		image_of("a", opens, a),
		image_of("a", a, closes),
		slice_of(whole.ptr, whole.len - 1),
	};
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_false(result_is_accepted(refused[i], false));
	assert_false(result_is_accepted(whole, true));
}

static bool
command_is_accepted(struct slice start, struct slice after, enum omission omission)
{
	struct read_command command = {
		.partition = SLICE_LITERAL("k"),
		.ranges = &(struct position_range){start, POSITION_LAST},
		.range_count = 1,
		.omission = omission,
		.after = {SLICE_LITERAL("k"), after},
	};
	struct buffer bytes = buffer_in(&arena);
	read_command_write(&bytes, &command);
	struct reader in = reader_of(buffer_slice(&bytes));
	read_command_read(&in, &arena, &command);
	return reader_finished(&in);
}

TEST(a_command_with_impossible_positions_is_refused)
{
	assert_true(command_is_accepted(POSITION_FIRST, ROW_A, OMIT_ALL));
	assert_true(command_is_accepted(POSITION_FIRST, POSITION_OF_STATIC_ROW, OMIT_NONE));
	assert_false(command_is_accepted(POSITION_FIRST, ROW_A, OMIT_ALL + 1));
	assert_false(command_is_accepted(SLICE_EMPTY, ROW_A, OMIT_NONE));
	assert_false(command_is_accepted(ROW_A, ROW_A, OMIT_NONE));
	assert_false(command_is_accepted(SLICE_LITERAL("\x01\x20"), ROW_A, OMIT_NONE));
	assert_false(command_is_accepted(POSITION_FIRST, SLICE_LITERAL("\x81\x10"), OMIT_NONE));
}

TEST(a_token_is_refused_unless_its_partitioner_could_print_it)
{
	struct slice token;
	assert_true(token_parse(PARTITIONER_RANDOM, &arena, "12", &token));
	assert_false(token_parse(PARTITIONER_RANDOM, &arena, "1x", &token));
	assert_true(token_parse(PARTITIONER_BYTE_ORDERED, &arena, "0aF1", &token));
	assert_false(token_parse(PARTITIONER_BYTE_ORDERED, &arena, "0aF", &token));
	assert_false(token_parse(PARTITIONER_BYTE_ORDERED, &arena, "0g", &token));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_image_out_of_order_or_of_the_wrong_parts_is_refused),
		cmocka_unit_test(a_command_with_impossible_positions_is_refused),
		cmocka_unit_test(a_token_is_refused_unless_its_partitioner_could_print_it),
	};
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	arena_free(&arena);
	return failures;
}
