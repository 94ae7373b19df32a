#include "row/reconcile.h"
#include "support/check.h"
#include "support/random_rows.h"

#define YEAR_2106 ((int64_t)1 << 32)

static struct slice
merged(struct arena *arena, struct slice a, struct slice b)
{
	struct row_scratch scratch = row_scratch_in(arena);
	return row_merge(&scratch, a, b);
}

static struct slice
filtered(struct arena *arena, const struct table *table, struct slice body, int64_t now,
	 bool live_only)
{
	struct row_scratch scratch = row_scratch_in(arena);
	bool live;
	return row_apply_filter(
		&scratch, body,
		&(struct row_filter){table, now, NO_TOMBSTONE, PURGE_NOTHING, live_only}, &live);
}

TEST(all_merge_orders_agree_before_and_after_expiry)
{
	struct table *table = random_rows_table();
	for (uint64_t seed = 0; seed < 5000; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct random_rows random = {{seed}, &arena, table, 1, 1, 2};
		struct slice a = random_body(&random), b = random_body(&random),
			     c = random_body(&random);
		struct slice all = merged(&arena, merged(&arena, a, b), c);
		assert_true(row_is_valid(all));
		assert_slice_equal(merged(&arena, merged(&arena, c, a), b), all);
		assert_slice_equal(merged(&arena, a, merged(&arena, c, b)), all);
		assert_slice_equal(merged(&arena, all, a), all);

		struct slice shrunk =
			merged(&arena, filtered(&arena, table, a, RANDOM_ROWS_NOW, false),
			       merged(&arena, b, c));
		assert_slice_equal(filtered(&arena, table, shrunk, RANDOM_ROWS_NOW, false),
				   filtered(&arena, table, all, RANDOM_ROWS_NOW, false));
	}
	table_unref(table);
}

static struct slice
row_of(struct arena *arena, struct row_header header, struct cell cell)
{
	struct buffer body = buffer_in(arena);
	row_encode(&body, &header, &cell, 1);
	return buffer_slice(&body);
}

TEST(a_value_expires_on_time_after_2106)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table *table = random_rows_table();
	struct slice body = row_of(&arena, ROW_HEADER_EMPTY,
				   (struct cell){4, CELL_VALUE, 1, YEAR_2106 + 9, 630720000,
						 SLICE_EMPTY, SLICE_LITERAL("x")});
	assert_slice_equal(filtered(&arena, table, body, YEAR_2106 + 8, true), body);
	assert_int_equal(filtered(&arena, table, body, YEAR_2106 + 9, true).len, 0);
	table_unref(table);
}

TEST(a_later_liveness_overrides_a_view_deletion)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct table *table = random_rows_table();
	struct cell cell = {4, CELL_VALUE, 1, 0, 0, SLICE_EMPTY, SLICE_LITERAL("x")};
	struct row_header left = ROW_HEADER_EMPTY, back = ROW_HEADER_EMPTY;
	left.view_deletion = (struct tombstone){2, 0};
	back.liveness.timestamp = 3;
	struct slice hidden = row_of(&arena, left, cell), returned = row_of(&arena, back, cell);
	assert_int_equal(filtered(&arena, table, hidden, 0, true).len, 0);
	assert_slice_equal(filtered(&arena, table, merged(&arena, hidden, returned), 0, true),
			   returned);
	table_unref(table);
}

TEST(a_view_row_that_comes_back_has_none_of_its_old_cells)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct cell old = {4, CELL_VALUE, 50, 0, 0, SLICE_EMPTY, SLICE_LITERAL("x")};
	struct cell new = {5, CELL_VALUE, 1, 0, 0, SLICE_EMPTY, SLICE_LITERAL("y")};
	struct row_header first = ROW_HEADER_EMPTY, end = ROW_HEADER_EMPTY,
			  again = ROW_HEADER_EMPTY;
	first.liveness = (struct liveness){2, .is_version = true};
	end.view_deletion = (struct tombstone){2, 100};
	again.liveness = (struct liveness){2, 200, 60, true};
	struct buffer ending = buffer_in(&arena);
	row_encode(&ending, &end, NULL, 0);
	struct slice rows[] = {row_of(&arena, first, old), buffer_slice(&ending),
			       row_of(&arena, again, new)};
	assert_slice_equal(merged(&arena, rows[0], rows[1]), rows[1]);
	for (size_t i = 0; i < 3; i++)
		assert_slice_equal(merged(&arena, merged(&arena, rows[i], rows[(i + 1) % 3]),
					  rows[(i + 2) % 3]),
				   rows[2]);
}

static const char *
token_of(struct arena *arena, enum partitioner partitioner, const char *key)
{
	size_t prefix = partitioner_prefix_size(partitioner), len = prefix + strlen(key);
	uint8_t *partition = arena_alloc(arena, len);
	slice_store(partition + prefix, slice_of_string(key));
	partition_store_token(partitioner, partition, len);
	struct slice token = partition_token(partitioner, slice_of(partition, len)), parsed;
	const char *text = token_format(partitioner, arena, token);
	assert_true(token_parse(partitioner, arena, text, &parsed));
	assert_slice_equal(parsed, token);
	assert_slice_equal(
		token_from_value(partitioner, arena, token_to_value(partitioner, arena, token)),
		token);
	return text;
}

TEST(tokens_equal_the_drivers)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_string_equal(token_of(&arena, PARTITIONER_MURMUR3, "a"), "-8839064797231613815");
	assert_string_equal(token_of(&arena, PARTITIONER_MURMUR3, "größer als zwölf"),
			    "-8994500654431243596");
	assert_string_equal(
		token_of(&arena, PARTITIONER_MURMUR3, "a key of more than thirty-two bytes, é"),
		"2406534869725055049");
	assert_string_equal(token_of(&arena, PARTITIONER_RANDOM, "a"),
			    "16955237001963240173058271559858726497");
	assert_string_equal(token_of(&arena, PARTITIONER_RANDOM, "b"),
			    "144992942750327304334463589818972416113");
	assert_string_equal(token_of(&arena, PARTITIONER_BYTE_ORDERED, "az"), "617a");
}

TEST(a_shard_owns_its_keys_up_to_its_end)
{
	struct prng prng = {7};
	for (int i = 0; i < 5000; i++) {
		SCOPED(arena_free) struct arena arena = {0};
		unsigned shards = 2 + prng_below(&prng, 30);
		uint8_t key[8], last[8];
		store_be64(key, prng_next(&prng) >> 1);
		struct slice end =
			partition_shard_end(PARTITIONER_MURMUR3, &arena, slice_of(key, 8), shards);
		store_be64(last, key_prefix(end) - 1);
		unsigned shard = partition_shard(PARTITIONER_MURMUR3, slice_of(key, 8), shards);
		assert_int_equal(partition_shard(PARTITIONER_MURMUR3, slice_of(last, 8), shards),
				 shard);
		assert_int_equal(partition_shard(PARTITIONER_MURMUR3, end, shards),
				 (shard + 1) % shards);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_merge_orders_agree_before_and_after_expiry),
		cmocka_unit_test(a_value_expires_on_time_after_2106),
		cmocka_unit_test(a_later_liveness_overrides_a_view_deletion),
		cmocka_unit_test(a_view_row_that_comes_back_has_none_of_its_old_cells),
		cmocka_unit_test(tokens_equal_the_drivers),
		cmocka_unit_test(a_shard_owns_its_keys_up_to_its_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
