#include "base/buffer.h"
#include "base/hash_map.h"
#include "base/prng.h"
#include "base/reader.h"
#include "base/uuid.h"
#include "base/vec.h"
#include "support/check.h"

TEST(hash_map_matches_an_array)
{
	static uint32_t keys[500];
	bool present[ARRAY_SIZE(keys)] = {0};
	struct hash_map map = {0};
	struct prng prng = {1};
	for (int step = 0; step < 50000; step++) {
		uint32_t i = prng_below(&prng, ARRAY_SIZE(keys));
		keys[i] = i;
		struct slice key = slice_of(&keys[i], sizeof(keys[i]));
		void *expected = present[i] ? &keys[i] : NULL;
		assert_ptr_equal(hash_map_get(&map, key), expected);
		present[i] = prng_one_in(&prng, 2);
		assert_ptr_equal(present[i] ? hash_map_put(&map, key, &keys[i])
					    : hash_map_remove(&map, key),
				 expected);
	}
	hash_map_free(&map);
}

TEST(varints_round_trip_and_short_input_fails)
{
	SCOPED(buffer_free) struct buffer buffer = {0};
	for (unsigned bits = 0; bits < 64; bits++) {
		uint64_t value = UINT64_MAX >> bits;
		buffer.len = 0;
		buffer_put_varint(&buffer, value);
		assert_int_equal(buffer.len, varint_size(value));
		struct reader whole = reader_of(buffer_slice(&buffer));
		assert_int_equal(reader_varint(&whole), value);
		assert_true(reader_finished(&whole));
		struct reader cut = reader_of(slice_of(buffer.data, buffer.len - 1));
		assert_int_equal(reader_varint(&cut), 0);
		assert_true(cut.failed);
	}
}

TEST(adopted_memory_outlives_its_first_arena)
{
	SCOPED(arena_free) struct arena keeper = {0};
	struct arena scratch = {0};
	VEC(const char *) texts = {0};
	for (int i = 0; i < 2000; i++)
		vec_push(&scratch, &texts, arena_printf(&scratch, "%0200d", i));
	arena_adopt(&keeper, &scratch);
	arena_free(&scratch);
	vec_remove(&texts, 0);
	assert_int_equal(texts.count, 1999);
	assert_string_equal(texts.items[1998] + 195, "01999");
}

TEST(uuids_match_java)
{
	struct uuid uuid = uuid_from_name(SLICE_LITERAL("systemlocal")), parsed;
	assert_string_equal(uuid_format(uuid).text, "7ad54392-bcdd-35a6-8417-4e047860b377");
	assert_true(uuid_parse(SLICE_LITERAL("7AD54392-bcdd-35a6-8417-4e047860b377"), &parsed));
	assert_true(uuid_equal(uuid, parsed));
	assert_false(uuid_parse(SLICE_LITERAL("7ad54392+bcdd-35a6-8417-4e047860b377"), &parsed));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hash_map_matches_an_array),
		cmocka_unit_test(varints_round_trip_and_short_input_fails),
		cmocka_unit_test(adopted_memory_outlives_its_first_arena),
		cmocka_unit_test(uuids_match_java),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
