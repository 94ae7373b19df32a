#include "base/prng.h"
#include "cli/bench/histogram.h"
#include "cli/bench/pattern.h"
#include "support/check.h"

static int
compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(quantiles_round_up_by_under_one_percent)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct histogram *histogram = arena_new(&arena, struct histogram);
	assert_int_equal(histogram_quantile(histogram, 0.5), 0);
	struct prng prng = {1};
	uint64_t values[1024];
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = prng_next(&prng) >> i % 64;
		histogram_add(histogram, values[i]);
	}
	qsort(values, ARRAY_SIZE(values), sizeof(values[0]), compare_numbers);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		uint64_t found = histogram_quantile(histogram, (double)(i + 1) / 1024);
		assert_true(found >= values[i] && found - values[i] <= values[i] / 128);
	}
}

TEST(a_pattern_fails_after_any_change)
{
	uint8_t value[203];
	uint64_t stamp;
	pattern_fill(value, sizeof(value), 7, 1234);
	assert_true(pattern_check(slice_of(value, sizeof(value)), 7, &stamp));
	assert_int_equal(stamp, 1234);
	assert_false(pattern_check(slice_of(value, sizeof(value)), 8, &stamp));
	for (size_t i = 0; i < sizeof(value); i++) {
		assert_false(pattern_check(slice_of(value, i), 7, &stamp));
		value[i] ^= 1;
		assert_false(pattern_check(slice_of(value, sizeof(value)), 7, &stamp));
		value[i] ^= 1;
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantiles_round_up_by_under_one_percent),
		cmocka_unit_test(a_pattern_fails_after_any_change),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
