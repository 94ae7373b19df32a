/* The order-preserving form agrees with value_compare() and gives the values back. */
#include "support/check.h"
#include "support/random_values.h"
#include "types/composite.h"
#include "types/literal.h"
#include "types/ordered.h"
#include "types/type_name.h"
#include "types/value.h"

enum {
	SEEDS = 3000,
	VALUES = 8
};

static struct slice
encode(struct arena *arena, const struct type *type, struct slice value, bool descending)
{
	struct buffer out = buffer_in(arena);
	ordered_encode(&out, type, value, descending);
	return buffer_slice(&out);
}

static int
sign_of(int number)
{
	return COMPARE(number, 0);
}

TEST(forms_sort_as_their_values_and_none_is_a_prefix)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 2);
		bool descending = seed % 2;
		struct slice values[VALUES];
		struct slice forms[VALUES];
		for (size_t i = 0; i < VALUES; i++) {
			values[i] = i == 0 ? SLICE_NULL : random_value(&arena, &prng, type, true);
			assert_ok(value_validate(&arena, type, values[i]));
			forms[i] = encode(&arena, type, values[i], descending);
			assert_in_range(forms[i].ptr[0], 0x30, 0xcf);
			for (size_t j = 0; j < i; j++) {
				int order = sign_of(value_compare(type, values[i], values[j]));
				bool nested = slice_starts_with(forms[i], forms[j]) ||
					      slice_starts_with(forms[j], forms[i]);
				bool has_null =
					slice_is_null(values[i]) || slice_is_null(values[j]);
				if (sign_of(slice_compare(forms[i], forms[j])) !=
					    (descending && !has_null ? -order : order) ||
				    nested != (order == 0))
					fail_msg("seed %d, %s: %s and %s", (int)seed,
						 type_name(&arena, type),
						 value_literal(&arena, type, values[i]),
						 value_literal(&arena, type, values[j]));
			}
		}
	}
}

TEST(decoding_gives_the_value_and_consumes_only_its_form)
{
	for (uint64_t seed = 0; seed < (uint64_t)4 * SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 3);
		bool descending = seed % 2;
		struct slice value = prng_one_in(&prng, 20)
					     ? SLICE_NULL
					     : random_value(&arena, &prng, type, true);
		struct buffer out = buffer_in(&arena);
		ordered_encode(&out, type, value, descending);
		buffer_put_u8(&out, 0x28);

		struct reader reader = reader_of(buffer_slice(&out));
		struct reader skipper = reader;
		struct slice decoded = ordered_decode(&arena, type, &reader, descending);
		ordered_skip(type, &skipper, descending);
		assert_int_equal(reader_left(&reader), 1);
		assert_int_equal(reader_left(&skipper), 1);
		assert_ok(value_validate(&arena, type, decoded));
		assert_int_equal(value_compare(type, decoded, value), 0);
		if (!type_ordered_is_lossy(type))
			assert_slice_equal(decoded, value);
	}
}

TEST(a_cut_form_is_refused_and_a_damaged_one_is_read_within_bounds)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		SCOPED(arena_free) struct arena arena = {0};
		struct prng prng = {seed};
		const struct type *type = random_type(&arena, &prng, 2);
		bool descending = seed % 2;
		struct slice form =
			encode(&arena, type, random_value(&arena, &prng, type, true), descending);
		size_t at = prng_below(&prng, form.len);

		struct reader reader = reader_of(arena_copy(&arena, slice_of(form.ptr, at)));
		struct reader skipper = reader;
		ordered_decode(&arena, type, &reader, descending);
		ordered_skip(type, &skipper, descending);
		assert_true(reader.failed && skipper.failed);

		struct slice damaged = arena_copy(&arena, form);
		((uint8_t *)damaged.ptr)[at] = (uint8_t)prng_next(&prng);
		reader = reader_of(damaged);
		ordered_decode(&arena, type, &reader, descending);
		assert_true(reader.at <= reader.end);
	}
}

TEST(a_key_keeps_its_form_when_its_udt_gains_a_field)
{
	SCOPED(arena_free) struct arena arena = {0};
	const char *names[] = {"a", "b"};
	const struct type *fields[] = {type_native(TYPE_INT), type_native(TYPE_TEXT)};
	const struct type *before = type_udt(&arena, "space", "pair", names, fields, 1, true);
	const struct type *after = type_udt(&arena, "space", "pair", names, fields, 2, true);
	struct slice items[] = {value_of_int(&arena, 7), SLICE_NULL};
	assert_slice_equal(encode(&arena, before, composite_build(&arena, before, items, 1), false),
			   encode(&arena, after, composite_build(&arena, after, items, 2), false));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forms_sort_as_their_values_and_none_is_a_prefix),
		cmocka_unit_test(decoding_gives_the_value_and_consumes_only_its_form),
		cmocka_unit_test(a_cut_form_is_refused_and_a_damaged_one_is_read_within_bounds),
		cmocka_unit_test(a_key_keeps_its_form_when_its_udt_gains_a_field),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
