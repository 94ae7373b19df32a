/* What is deleted or has expired leaves the disk by itself, and never comes back. */
#include "support/store_rig.h"

#define BY_MINUTE "class=TimeWindow compaction_window_unit=MINUTES"
#define YEAR ((int64_t)365 * 86400)

FIBER_TEST(windows_are_unlinked_despite_late_writes_and_lasting_rows)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, BY_MINUTE);
	rig.table->storage.gc_grace_seconds = 60;
	rig_open(&rig);
	/* A minute's rows take 120 KB, and are needed for three. All share one partition. */
	for (uint32_t tick = 0; tick < 120; tick++) {
		rig_put(&rig, ROWS(1, tick * 100, 10), 0, 120, 1000);
		int64_t late = clock_wall_us() - (int64_t)random_below(300) * 1000000;
		rig_put(&rig, ROWS(1, tick * 100 + 50, 1), late, 120, 10);
		rig_put(&rig, ROWS(1, tick * 100 + 51, 1), late, 0, 10);
		fiber_sleep(5 * SECOND);
		assert_in_range(rig_statistics(&rig).file_bytes, tick > 30 ? 120 * KIB : 0,
				700 * KIB);
	}
	fiber_sleep(65 * SECOND);
	uint64_t written = rig_counter("sstable_written_bytes");
	fiber_sleep(125 * SECOND);
	assert_int_equal(rig_counter("sstable_written_bytes"), written);
	assert_true(rig_counter("compaction_expired_bytes") > 1200 * 1000);
	assert_int_equal(rig_shape(&rig).fragments, 120);
	assert_int_equal(rig_count(&rig, 1), 120);
}

FIBER_TEST(an_expired_file_leaves_only_what_hides_an_older_value)
{
	for (int is_flushed = 0; is_flushed < 2; is_flushed++) {
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, "class=TimeWindow");
		rig_open(&rig);
		rig_put(&rig, ROWS(1, 0, 200), 0, 100, 1000);
		rig_flush(&rig);
		rig_put(&rig, ROWS(1, 199, 2), 5, 0, 10);
		if (is_flushed)
			rig_flush(&rig);
		fiber_sleep(105 * SECOND);
		assert_true(rig_statistics(&rig).file_bytes <= 8 * KIB);
		assert_int_equal(rig_count(&rig, 1), 1);
		rig_restart(&rig);
		fiber_sleep(1000 * SECOND);
		assert_int_equal(rig_count(&rig, 1), 1);
		assert_true(rig_counter("compactions") < 10);
	}
}

FIBER_TEST(an_expired_file_waits_for_its_grace_and_for_the_other_replicas)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=Leveled");
	rig.table->storage.gc_grace_seconds = 50;
	rig_open(&rig);
	rig_put(&rig, ROWS(1, 0, 1), 0, 10, 10);
	rig_flush(&rig);
	store_set_purge_horizon(rig.store, rig.table->id, store_sequence(rig.store));
	rig_put(&rig, ROWS(2, 0, 1), 0, 10, 10);
	rig_flush(&rig);
	fiber_sleep(58 * SECOND);
	assert_int_equal(rig_statistics(&rig).file_count, 2);
	fiber_sleep(100 * SECOND);
	assert_int_equal(rig_statistics(&rig).file_count, 1);
	store_set_purge_horizon(rig.store, rig.table->id, store_sequence(rig.store));
	fiber_sleep(5 * SECOND);
	assert_int_equal(rig_statistics(&rig).file_count, 0);
}

FIBER_TEST(an_idle_table_is_purged_as_its_threshold_and_interval_say)
{
	static const struct {
		const char *options;
		uint64_t left;
	} cases[] = {
		{"tombstone_compaction_interval=60", 70},
		{"tombstone_compaction_interval=600", 100},
		{"tombstone_compaction_interval=60 tombstone_threshold=0.4", 100},
		{"tombstone_compaction_interval=60 enabled=false", 100},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, cases[i].options);
		rig_open(&rig);
		rig_put(&rig, ROWS(1, 0, 70), 0, 0, 10);
		rig_put(&rig, ROWS(1, 70, 30), 0, 10, 10);
		rig_flush(&rig);
		fiber_sleep(100 * SECOND);
		assert_int_equal(rig_shape(&rig).fragments, cases[i].left);
		assert_int_equal(rig_shape(&rig).droppable_fragments, cases[i].left - 70);
	}
}

FIBER_TEST(tombstones_on_an_idle_table_take_the_rows_of_other_files_with_them)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=SizeTiered");
	rig_open(&rig);
	rig_put(&rig, ROWS(1, 0, 100), 0, 0, 10);
	rig_flush(&rig);
	rig_delete_each(&rig, ROWS(1, 0, 90), 0);
	rig_flush(&rig);
	fiber_sleep(30 * SECOND);
	assert_int_equal(rig_shape(&rig).fragments, 10);
	assert_int_equal(rig_count(&rig, 1), 10);
}

FIBER_TEST(a_log_that_another_table_pins_does_not_bring_purged_rows_back)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	struct mutation_builder builder =
		mutation_begin(&rig.arena, rig.other, numbered_partition(&rig.arena, 1));
	mutation_delete_partition(&builder, (struct tombstone){1, 1});
	struct mutation pin = mutation_finish(&builder);
	assert_ok(store_write(rig.store, &rig.arena, &pin, 1));
	rig_delete_partition(&rig, 1, 20);
	rig_put(&rig, ROWS(1, 0, 1), 10, 0, 10);
	rig_flush(&rig);
	fiber_sleep(2 * SECOND);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_statistics(&rig).file_count, 0);
	rig_restart(&rig);
	assert_int_equal(rig_count(&rig, 1), 0);
	assert_int_equal(rig_statistics(&rig).memtable_bytes, 0);
}

FIBER_TEST(a_tombstone_stays_while_a_memtable_holds_what_it_shadows)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=SizeTiered");
	rig_open(&rig);
	rig_delete_partition(&rig, 1, 20);
	rig_delete_range(&rig, ROWS(2, 0, 5), 20);
	rig_delete_each(&rig, ROWS(3, 0, 1), 20);
	rig_delete_partition(&rig, 4, 20);
	rig_flush(&rig);
	for (uint32_t partition = 1; partition <= 3; partition++)
		rig_put(&rig, ROWS(partition, 0, 1), 10, 0, 10);
	fiber_sleep(10 * SECOND);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_shape(&rig).fragments, 4);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 0);
	assert_ok(store_garbage_collect(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_statistics(&rig).file_count, 0);
}

static void
set_wall_clock(int64_t second)
{
	sim_set_clock_skew(sim_running_host(), 0);
	fiber_sleep(MILLISECOND);
	sim_set_clock_skew(sim_running_host(), (second * 1000000 - clock_wall_us()) * 1000);
	fiber_sleep(20 * SECOND);
}

FIBER_TEST(a_ttl_of_twenty_years_ends_on_time_around_2038_and_2106)
{
	static const int64_t starts[] = {(1LL << 31) - YEAR, (1LL << 31) + YEAR, (1LL << 32) - YEAR,
					 (1LL << 32) + YEAR};
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		set_wall_clock(starts[i]);
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, i % 2 ? "class=TimeWindow" : "class=Unified");
		rig_open(&rig);
		int64_t expiry = clock_wall_us() / 1000000 + 20 * YEAR;
		rig_put(&rig, ROWS(1, 0, 10), 0, 20 * YEAR, 10);
		rig_flush(&rig);
		set_wall_clock(expiry - 23);
		assert_int_equal(rig_count(&rig, 1), 10);
		fiber_sleep(6 * SECOND);
		assert_int_equal(rig_count(&rig, 1), 0);
		assert_int_equal(rig_statistics(&rig).file_count, 0);
	}
}

FIBER_TEST(expired_values_shrink_while_a_replica_keeps_their_file_from_going)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, BY_MINUTE " tombstone_compaction_interval=300");
	rig_open(&rig);
	store_set_purge_horizon(rig.store, rig.table->id, 0);
	rig_put(&rig, ROWS(1, 0, 200), 0, 100, 1000);
	rig_flush(&rig);
	fiber_sleep(390 * SECOND);
	assert_int_equal(rig_counter("compactions"), 0);
	fiber_sleep(2000 * SECOND);
	assert_int_equal(rig_counter("compactions"), 1);
	assert_int_equal(rig_shape(&rig).fragments, 200);
	assert_in_range(rig_statistics(&rig).file_bytes, 1, 12 * KIB);
	store_set_purge_horizon(rig.store, rig.table->id, UINT64_MAX);
	fiber_sleep(5 * SECOND);
	assert_int_equal(rig_statistics(&rig).file_count, 0);
}

FIBER_TEST(expiry_frees_a_disk_that_has_no_byte_left)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, BY_MINUTE);
	rig_open(&rig);
	struct sim_host *host = sim_running_host();
	for (int round = 0; round < 2; round++) {
		rig_put(&rig, ROWS(1, 0, 100), 0, 100, 1000);
		rig_flush(&rig);
		rig_restart(&rig);
		fiber_sleep(SECOND);
		sim_disk_set_capacity(host, sim_disk_bytes_used(host));
		fiber_sleep(105 * SECOND);
		assert_int_equal(rig_statistics(&rig).file_count, 0);
		sim_disk_set_capacity(host, UINT64_MAX);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(windows_are_unlinked_despite_late_writes_and_lasting_rows),
		cmocka_unit_test(an_expired_file_leaves_only_what_hides_an_older_value),
		cmocka_unit_test(an_expired_file_waits_for_its_grace_and_for_the_other_replicas),
		cmocka_unit_test(an_idle_table_is_purged_as_its_threshold_and_interval_say),
		cmocka_unit_test(
			tombstones_on_an_idle_table_take_the_rows_of_other_files_with_them),
		cmocka_unit_test(a_log_that_another_table_pins_does_not_bring_purged_rows_back),
		cmocka_unit_test(a_tombstone_stays_while_a_memtable_holds_what_it_shadows),
		cmocka_unit_test(a_ttl_of_twenty_years_ends_on_time_around_2038_and_2106),
		cmocka_unit_test(expired_values_shrink_while_a_replica_keeps_their_file_from_going),
		cmocka_unit_test(expiry_frees_a_disk_that_has_no_byte_left),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
