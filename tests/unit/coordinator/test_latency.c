#include "coordinator/latency.h"
#include "support/check.h"

TEST(percentiles_are_at_most_a_quarter_high)
{
	struct latency_histogram histogram = {0};
	assert_int_equal(latency_percentile(&histogram, 99), 0);
	for (uint64_t i = 1; i <= 1000; i++)
		latency_add(&histogram, i * 1000);
	assert_in_range(latency_percentile(&histogram, 50), 500000, 625000);
	assert_in_range(latency_percentile(&histogram, 99), 990000, 1237500);
	assert_in_range(latency_percentile(&histogram, 0), 1000, 1250);
	assert_in_range(latency_percentile(&histogram, 100), 1000000, 1250000);
}

TEST(old_samples_fade)
{
	struct latency_histogram histogram = {0};
	for (int i = 0; i < 5000; i++)
		latency_add(&histogram, UINT64_MAX);
	assert_true(latency_percentile(&histogram, 99) >= UINT64_MAX / 4);
	for (int i = 0; i < 50000; i++)
		latency_add(&histogram, 0);
	assert_in_range(latency_percentile(&histogram, 99), 1, 5);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_at_most_a_quarter_high),
		cmocka_unit_test(old_samples_fade),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
