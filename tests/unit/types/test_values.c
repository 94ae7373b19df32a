/* Types and values survive each of their spellings, and bad ones are refused. */
#include <time.h>

#include "support/check.h"
#include "support/random_values.h"
#include "types/calendar.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/type_codec.h"
#include "types/type_name.h"
#include "types/value.h"
#include "types/value_json.h"

enum {
	SEEDS = 5000
};

TEST(types_survive_storage_class_names_and_the_protocol)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 3);
		assert_true(type_equal(type_copy(&arena, type), type));

		struct buffer out = buffer_in(&arena);
		type_encode(&out, type);
		size_t stored_size = out.len;
		type_put_option(&out, type, 3 + seed % 3);
		struct reader reader = reader_of(buffer_slice(&out));
		assert_true(type_equal(type_decode(&arena, &reader), type));
		assert_true(type_equal_ignoring_frozen(type_read_option(&arena, &reader), type));
		assert_true(reader_finished(&reader));

		reader = reader_of(slice_of(out.data, prng_below(&prng, stored_size)));
		type_decode(&arena, &reader);
		assert_true(reader.failed);

		const struct type *parsed;
		assert_ok(type_parse_class_name(
			&arena, slice_of_string(type_class_name(&arena, type)), &parsed));
		assert_true(type_equal(parsed, type));
	}
}

TEST(a_stored_type_past_the_depth_limit_is_refused)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct type *type = type_native(TYPE_INT);
	for (int depth = 1; depth <= TYPE_DEPTH_MAX + 1; depth++) {
		type = type_list(&arena, type, true);
		struct buffer out = buffer_in(&arena);
		type_encode(&out, type);
		struct reader reader = reader_of(buffer_slice(&out));
		type_decode(&arena, &reader);
		assert_int_equal(reader.failed, depth > TYPE_DEPTH_MAX);
		assert_int_equal(type_is_within_limits(type), depth <= TYPE_DEPTH_MAX);
	}
}

TEST(native_values_survive_text)
{
	for (uint64_t seed = 0; seed < (uint64_t)4 * SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 0);
		struct slice value = random_value(&arena, &prng, type, false);
		struct buffer text = buffer_in(&arena);
		value_put_text(&text, type, value);
		struct slice parsed;
		assert_ok(value_parse(&arena, type, buffer_slice(&text), &parsed));
		assert_slice_equal(parsed, value);
	}
}

TEST(values_survive_json)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 3);
		struct slice value = random_value(&arena, &prng, type, false);
		struct buffer text = buffer_in(&arena);
		value_put_json(&text, type, value);
		const struct json *json;
		struct slice parsed;
		assert_ok(json_parse(&arena, buffer_slice(&text), &json));
		assert_ok(value_from_json(&arena, type, json, &parsed));
		assert_slice_equal(parsed, value);
	}
}

TEST(json_past_the_depth_limit_is_refused)
{
	SCOPED(arena_free) struct arena arena = {0};
	for (size_t depth = JSON_DEPTH_MAX; depth <= JSON_DEPTH_MAX + 1; depth++) {
		struct buffer text = buffer_in(&arena);
		memset(buffer_extend(&text, depth), '[', depth);
		memset(buffer_extend(&text, depth), ']', depth);
		const struct json *json;
		struct error *error = json_parse(&arena, buffer_slice(&text), &json);
		if (depth == JSON_DEPTH_MAX)
			assert_ok(error);
		else
			assert_error(error, ERROR_INVALID, "nested more than");
	}
}

TEST(the_calendar_agrees_with_the_c_library)
{
	struct prng prng = {1};
	for (int round = 0; round < SEEDS; round++) {
		SCOPED(arena_free) struct arena arena = {0};
		time_t seconds = (time_t)prng_below(&prng, 280000000000) - 30000000000;
		struct tm parts;
		char expected[40];
		strftime(expected, sizeof(expected), "%Y-%m-%dT%H:%M:%S.000Z",
			 gmtime_r(&seconds, &parts));
		struct buffer text = buffer_in(&arena);
		timestamp_put_text(&text, seconds * 1000, 'T');
		assert_string_equal(buffer_string(&text), expected);
	}
}

/* Whatever damage gets past the check must be safe to compare and print. */
TEST(a_damaged_value_is_refused_or_usable)
{
	size_t refused = 0;
	for (uint64_t seed = 0; seed < (uint64_t)4 * SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 3);
		struct slice value = random_value(&arena, &prng, type, true);
		value = arena_copy(
			&arena, slice_of(value.ptr, value.len - (value.len > 0 && seed % 4 == 0)));
		if (value.len > 0)
			((uint8_t *)value.ptr)[prng_below(&prng, value.len)] ^=
				1 << prng_below(&prng, 8);
		if (value_normalize(&arena, type, &value) != NULL) {
			refused++;
			continue;
		}
		struct slice again = value;
		assert_ok(value_normalize(&arena, type, &again));
		assert_ptr_equal(again.ptr, value.ptr);
		assert_int_equal(value_compare(type, value, again), 0);
		struct buffer text = buffer_in(&arena);
		value_put_json(&text, type, value);
		const struct json *json;
		assert_ok(json_parse(&arena, buffer_slice(&text), &json));
	}
	assert_true(refused > SEEDS / 2);
}

TEST(bound_sets_and_maps_are_sorted_at_any_depth)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct type *number = type_native(TYPE_INT);
	const struct type *numbers = type_list(&arena, number, true);
	const struct type *type = type_map(&arena, number, type_set(&arena, number, true), false);
	struct slice items[] = {value_of_int(&arena, 2), value_of_int(&arena, -1),
				value_of_int(&arena, 2)};

	struct buffer out = buffer_in(&arena);
	struct composite_builder builder = composite_begin(&out, type);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		composite_add(&builder, items[i]);
		composite_add(&builder, composite_build(&arena, numbers, items, i + 1));
	}
	struct slice value = composite_end(&builder);
	assert_ok(value_normalize(&arena, type, &value));
	assert_string_equal(value_literal(&arena, type, value), "{-1: {-1, 2}, 2: {-1, 2}}");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(types_survive_storage_class_names_and_the_protocol),
		cmocka_unit_test(a_stored_type_past_the_depth_limit_is_refused),
		cmocka_unit_test(native_values_survive_text),
		cmocka_unit_test(values_survive_json),
		cmocka_unit_test(json_past_the_depth_limit_is_refused),
		cmocka_unit_test(the_calendar_agrees_with_the_c_library),
		cmocka_unit_test(a_damaged_value_is_refused_or_usable),
		cmocka_unit_test(bound_sets_and_maps_are_sorted_at_any_depth),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
