/* How a table's options shape its files. */
#include <errno.h>

#include "support/store_rig.h"

enum {
	KEYS_PER_FLUSH = 16
};

/* Each flush has new keys from all over the table. */
static void
flush_many(struct store_rig *rig, uint32_t first, uint32_t count, size_t bytes_each)
{
	for (uint32_t flush = first; flush < first + count; flush++) {
		for (uint32_t i = 0; i < KEYS_PER_FLUSH; i++)
			rig_put(rig, ROWS(i * 1000 + flush, 0, 1), 0, 0,
				bytes_each / KEYS_PER_FLUSH);
		rig_flush(rig);
		fiber_sleep(SECOND);
	}
}

FIBER_TEST(levels_keep_to_their_sizes_and_outlast_a_restart)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=Leveled fanout_size=3 min_threshold=2");
	rig.config.file_bytes = 16 * KIB;
	rig_open(&rig);
	flush_many(&rig, 0, 20, 16 * KIB);
	struct table_shape shape = rig_shape(&rig);
	assert_in_range(shape.level_files[0], 0, 1);
	assert_in_range(shape.level_bytes[1], 16 * KIB, 3 * 16 * KIB);
	assert_in_range(shape.level_bytes[2], 6 * 16 * KIB, 9 * 16 * KIB);
	assert_in_range(shape.level_bytes[3], 6 * 16 * KIB, 27 * 16 * KIB);
	assert_int_equal(shape.runs, shape.level_files[0] + 3);
	assert_int_equal(shape.pending_compactions, 0);
	rig_restart(&rig);
	struct table_shape after = rig_shape(&rig);
	assert_memory_equal(after.level_bytes, shape.level_bytes, sizeof(shape.level_bytes));
	assert_int_equal(after.runs, shape.runs);

	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_shape(&rig).level_files[3], rig_statistics(&rig).file_count);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 20 * KEYS_PER_FLUSH);
}

FIBER_TEST(scaling_parameters_choose_between_tiers_and_levels)
{
	static const struct {
		const char *options;
		uint64_t runs;
	} cases[] = {
		{"class=Unified", 4},			       /* 4 1 1 1 */
		{"class=Unified scaling_parameters=T8", 7},    /* Not yet full. */
		{"class=Unified scaling_parameters=L10", 1},   /* Merged at each flush. */
		{"class=Unified scaling_parameters=N", 3},     /* 4 2 1 */
		{"class=Unified scaling_parameters=T2,T4", 4}, /* 2 2 2 1 */
		{"class=Unified flush_size_override=1MiB", 1}, /* All are small. */
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, cases[i].options);
		rig.config.file_bytes = 64 * KIB;
		rig_open(&rig);
		flush_many(&rig, 0, 7, 96 * KIB);
		assert_int_equal(rig_shape(&rig).runs, cases[i].runs);
	}
}

FIBER_TEST(a_unified_run_is_cut_into_as_many_files_as_its_options_say)
{
	static const struct {
		const char *options;
		uint64_t files;
	} cases[] = {
		{"class=Unified", 1},
		{"class=Unified min_sstable_size=0B", 4},
		{"class=Unified min_sstable_size=0B base_shard_count=2", 2},
		{"class=Unified min_sstable_size=80KiB", 3},
		{"class=Unified min_sstable_size=0B base_shard_count=1 target_sstable_size=64KiB "
		 "sstable_growth=0",
		 4},
		{"class=Unified min_sstable_size=0B base_shard_count=1 target_sstable_size=64KiB "
		 "sstable_growth=50%",
		 2},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, cases[i].options);
		rig_open(&rig);
		flush_many(&rig, 0, 4, 64 * KIB);
		assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
		assert_int_equal(rig_statistics(&rig).file_count, cases[i].files);
	}
}

FIBER_TEST(a_flush_is_split_by_window_and_no_compaction_mixes_them)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=TimeWindow compaction_window_size=2 timestamp_resolution=SECONDS");
	rig_open(&rig);
	for (uint32_t flush = 0; flush < 3; flush++) {
		for (uint32_t day = 0; day < 6; day++) {
			rig_put(&rig, ROWS(flush, day, 1), day * 86400 + 1, 0, 10);
			rig_put(&rig, ROWS(flush, day + 10, 1), day * 86400 + 1, 1000, 10);
		}
		rig_flush(&rig);
		fiber_sleep(SECOND);
		assert_int_equal(rig_shape(&rig).runs, 6);
	}
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_int_equal(rig_shape(&rig).windows, 3);
	assert_int_equal(rig_shape(&rig).runs, 6);

	for (uint32_t day = 100; day < 1000; day++)
		rig_put(&rig, ROWS(9, day, 1), (int64_t)day * 86400, 0, 10);
	rig_flush(&rig);
	assert_int_equal(rig_shape(&rig).runs, 6 + 24 + 1);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 36 + 900);
}

static uint64_t
bytes_with(const char *compression)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=SizeTiered");
	rig_set_compression(&rig, compression);
	rig_open(&rig);
	for (uint32_t partition = 0; partition < 100; partition++)
		rig_put(&rig, ROWS(partition, 0, 1), 0, 0, 2000);
	rig_flush(&rig);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 100);
	return rig_statistics(&rig).file_bytes;
}

FIBER_TEST(each_compression_option_changes_the_size)
{
	uint64_t usual = bytes_with("class=LZ4");
	assert_true(bytes_with("class=LZ4 chunk_length_in_kb=1") > usual);
	assert_true(bytes_with("class=LZ4 lz4_compressor_type=high") < usual);
	assert_true(bytes_with("class=LZ4 lz4_compressor_type=high lz4_high_compressor_level=1") >
		    bytes_with("class=LZ4 lz4_compressor_type=high lz4_high_compressor_level=17"));
	assert_true(bytes_with("class=LZ4 min_compress_ratio=10") > 190 * 1000);
	assert_true(bytes_with("class=Zstd compression_level=-20") > bytes_with("class=Zstd"));
}

static void
compact(void *arg)
{
	struct store_rig *rig = arg;
	assert_ok(store_compact(rig->store, &rig->arena, rig->table->id));
}

FIBER_TEST(a_compaction_reports_its_progress)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.file_bytes = 32 * KIB;
	rig_open(&rig);
	flush_many(&rig, 0, 2, 128 * KIB);
	uint64_t total = rig_statistics(&rig).file_bytes, most = 0;
	struct wait_group running = {0};
	wait_group_spawn(&running, FIBER_FOREGROUND, compact, &rig);
	while (!wait_group_wait_until(&running, deadline_after(100 * MICROSECOND))) {
		compaction_reports reports = {0};
		store_list_compactions(rig.store, &rig.arena, &reports);
		vec_for_each(report, &reports) {
			assert_int_equal(report->total_bytes, total);
			assert_in_range(report->done_bytes, most, total);
			most = report->done_bytes;
		}
	}
	assert_true(most > total / 2);
}

FIBER_TEST(dropped_ranges_stay_gone_from_files_memtables_and_the_log)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=Leveled enabled=false");
	rig_open(&rig);
	for (uint32_t partition = 0; partition < 20; partition++) {
		rig_put(&rig, ROWS(partition, 0, 1), 0, 0, 10);
		if (partition == 7)
			rig_flush(&rig);
	}
	struct key_range ranges[] = {
		{numbered_partition(&rig.arena, 5), numbered_partition(&rig.arena, 10)},
		{numbered_partition(&rig.arena, 18), SLICE_NULL}};
	assert_non_null(
		store_drop_ranges(rig.store, &rig.arena, rig.table->id, ranges, 2, &(bool){true}));
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 20);
	assert_ok(
		store_drop_ranges(rig.store, &rig.arena, rig.table->id, ranges, 2, &(bool){false}));
	rig_restart(&rig);
	for (uint32_t partition = 0; partition < 20; partition++)
		assert_int_equal(rig_count(&rig, partition),
				 partition < 5 || (partition >= 10 && partition < 18));
}

FIBER_TEST(size_tiers_follow_their_bounds_and_thresholds)
{
	static const struct {
		const char *options;
		uint64_t runs, compactions;
	} cases[] = {
		{"min_threshold=3 min_sstable_size=0", 3, 0},
		{"min_threshold=3 min_sstable_size=0 bucket_high=3", 1, 1},
		{"min_threshold=3 min_sstable_size=0 bucket_high=3 bucket_low=2.5", 3, 0},
		{"min_threshold=2", 1, 1},
		{"min_threshold=2 max_threshold=2", 1, 2},
		{"class=Unified scaling_parameters=L10", 1, 1},
		{"class=Unified scaling_parameters=L10 max_sstables_to_compact=2", 1, 2},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, cases[i].options);
		rig.table->storage.compaction_enabled = false;
		rig_open(&rig);
		flush_many(&rig, 0, 2, 32 * KIB);
		flush_many(&rig, 2, 1, 64 * KIB);
		rig.table->storage.compaction_enabled = true;
		rig_restart(&rig);
		fiber_sleep(SECOND);
		assert_int_equal(rig_shape(&rig).runs, cases[i].runs);
		assert_int_equal(rig_counter("compactions"), cases[i].compactions);
	}
}

static uint64_t
bytes_written_by_levels(const char *options)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, options);
	rig.config.file_bytes = 16 * KIB;
	rig_open(&rig);
	flush_many(&rig, 0, 1, 128 * KIB);
	return rig_counter("sstable_written_bytes");
}

FIBER_TEST(a_file_that_overlaps_nothing_moves_up_unwritten_unless_told_not_to)
{
	assert_true(bytes_written_by_levels("class=Leveled fanout_size=2") + 64 * KIB <
		    bytes_written_by_levels(
			    "class=Leveled fanout_size=2 single_sstable_uplevel=false"));
}

FIBER_TEST(no_shard_count_makes_a_file_of_every_partition)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=Unified min_sstable_size=0B base_shard_count=2000000000");
	rig_open(&rig);
	for (uint32_t partition = 0; partition < 600; partition++)
		rig_put(&rig, ROWS(partition, 0, 1), 0, 0, 4200);
	rig_flush(&rig);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_in_range(rig_statistics(&rig).file_count, 128, 256);
}

/* Whether it got to the end. */
static bool
drop_with_failure(uint64_t disk_operations)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	/* One partition's rows lie before their tombstone, and the other's after it. */
	rig_put(&rig, ROWS(1, 0, 3), 1, 0, 10);
	rig_delete_partition(&rig, 2, 2);
	rig_flush(&rig);
	rig_put(&rig, ROWS(2, 0, 3), 1, 0, 10);
	rig_delete_each(&rig, ROWS(1, 0, 3), 2);
	rig_put(&rig, ROWS(9, 0, 1), 1, 0, 10);
	rig_flush(&rig);
	struct key_range range = {SLICE_EMPTY, numbered_partition(&rig.arena, 5)};
	sim_disk_fail_once(sim_running_host(), SIM_DISK_ANY, disk_operations, EIO);
	struct error *error =
		store_drop_ranges(rig.store, &rig.arena, rig.table->id, &range, 1, &(bool){false});
	sim_disk_fail_once(sim_running_host(), 0, 0, 0);
	rig_restart(&rig);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 1);
	return error == NULL;
}

FIBER_TEST(dropping_ranges_brings_no_deleted_row_back_wherever_it_stops)
{
	unsigned failures = 0;
	for (uint64_t disk_operations = 0; disk_operations < 60; disk_operations++)
		failures += !drop_with_failure(disk_operations);
	assert_true(failures > 10);
	assert_true(drop_with_failure(60));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(levels_keep_to_their_sizes_and_outlast_a_restart),
		cmocka_unit_test(scaling_parameters_choose_between_tiers_and_levels),
		cmocka_unit_test(a_unified_run_is_cut_into_as_many_files_as_its_options_say),
		cmocka_unit_test(a_flush_is_split_by_window_and_no_compaction_mixes_them),
		cmocka_unit_test(each_compression_option_changes_the_size),
		cmocka_unit_test(a_compaction_reports_its_progress),
		cmocka_unit_test(dropped_ranges_stay_gone_from_files_memtables_and_the_log),
		cmocka_unit_test(size_tiers_follow_their_bounds_and_thresholds),
		cmocka_unit_test(
			a_file_that_overlaps_nothing_moves_up_unwritten_unless_told_not_to),
		cmocka_unit_test(no_shard_count_makes_a_file_of_every_partition),
		cmocka_unit_test(dropping_ranges_brings_no_deleted_row_back_wherever_it_stops),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
