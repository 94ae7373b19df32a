/* Flushes and compactions keep to their memory, and out of each other's way. */
#include "runtime/budget.h"
#include "runtime/scheduler.h"
#include "support/store_rig.h"

#define MEMTABLE_BYTES (256 * KIB)

static void
flush_runs(struct store_rig *rig, uint32_t runs, uint32_t partitions_each, size_t value_bytes)
{
	for (uint32_t run = 0; run < runs; run++) {
		for (uint32_t i = 0; i < partitions_each; i++)
			rig_put(rig, ROWS(i * runs + run, 0, 1), 0, 0, value_bytes);
		rig_flush(rig);
	}
}

static void
enable_compaction(struct store_rig *rig)
{
	rig->table->storage.compaction_enabled = true;
	rig_restart(rig);
}

FIBER_TEST(a_stream_that_holds_a_flushed_memtable_causes_no_flood_of_files)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.memtable_bytes = MEMTABLE_BYTES;
	rig_open(&rig);
	rig_put(&rig, ROWS(0, 0, 1), 0, 0, 10);
	SCOPED(stream_close) struct row_stream *stream = NULL;
	assert_ok(store_stream(rig.store, &rig.arena, rig.table->id, (struct stream_scope){0},
			       &stream));
	for (uint32_t i = 0; i < 250; i++)
		rig_put(&rig, ROWS(i, 1, 1), 0, 0, 1000);
	assert_in_range(rig_statistics(&rig).file_count, 2, 8);
}

FIBER_TEST(a_writer_gives_up_on_memory_that_streams_keep)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.memtable_bytes = MEMTABLE_BYTES;
	rig_open(&rig);
	rig_put(&rig, ROWS(0, 0, 1), 0, 0, 2 * MEMTABLE_BYTES);
	struct row_stream *stream;
	assert_ok(store_stream(rig.store, &rig.arena, rig.table->id, (struct stream_scope){0},
			       &stream));
	assert_error(rig_spread(&rig, KEY_RANGE_ALL, 1, 1), ERROR_OVERLOADED,
		     "faster than they can be flushed");
	stream_close(&stream);
	assert_ok(rig_spread(&rig, KEY_RANGE_ALL, 1, 1));
}

static size_t
compactions_under_way(struct store_rig *rig)
{
	SCOPED(arena_free) struct arena arena = {0};
	compaction_reports reports = {0};
	store_list_compactions(rig->store, &arena, &reports);
	return reports.count;
}

FIBER_TEST(a_purge_lets_go_of_a_memtable_once_that_is_flushed_and_still_spares_its_rows)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "class=TimeWindow");
	rig.table->storage.compaction_enabled = false;
	rig.config.memory_bytes = 128 * MIB;
	rig_open(&rig);
	rig_put(&rig, ROWS(1, 0, 4000), 0, 100, 4000);
	rig_flush(&rig);
	rig_put(&rig, ROWS(1, 3999, 1), 5, 0, 10);
	fiber_sleep(200 * SECOND);
	enable_compaction(&rig);
	while (compactions_under_way(&rig) == 0)
		fiber_sleep(10 * MICROSECOND);

	rig_flush(&rig);
	while (rig_counter("memory_memtable_bytes") > 0) {
		fiber_sleep(100 * MICROSECOND);
		/* That counts the memory again. */
		rig_flush(&rig);
	}
	assert_in_range(rig_counter("sstable_read_bytes"), 1, 12 * MIB);
	fiber_sleep(SECOND);
	assert_in_range(rig_statistics(&rig).file_bytes, 1, 8 * KIB);
	assert_int_equal(rig_count(&rig, 1), 0);
}

/* 32 MiB have room for five inputs, so it takes six merges to make one run of twenty-five. */
FIBER_TEST(no_merge_has_more_inputs_than_there_is_memory_for)
{
	static const char *const options[] = {"min_threshold=2", "class=Leveled",
					      "class=Unified scaling_parameters=L10"};
	budget_set_limit(32 * MIB);
	for (size_t i = 0; i <= ARRAY_SIZE(options); i++) {
		bool is_asked_for = i == ARRAY_SIZE(options);
		SCOPED(rig_free) struct store_rig rig;
		rig_init(&rig, is_asked_for ? "class=SizeTiered" : options[i]);
		rig.table->storage.compaction_enabled = false;
		rig_open(&rig);
		flush_runs(&rig, 25, 2, 10);
		if (is_asked_for)
			assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
		else
			enable_compaction(&rig);
		fiber_sleep(SECOND);
		assert_in_range(rig_counter("compactions"), 5, 8);
		assert_in_range(rig_shape(&rig).runs, 1, is_asked_for ? 1 : 3);
		assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 50);
	}
}

FIBER_TEST(a_long_merge_gives_way_to_a_request_for_the_whole_table)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.file_bytes = 16 * KIB;
	rig_open(&rig);
	flush_runs(&rig, 4, 32, 4200);
	uint64_t bytes = rig_shape(&rig).data_bytes;
	enable_compaction(&rig);
	while (compactions_under_way(&rig) == 0)
		fiber_sleep(10 * MICROSECOND);
	assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
	assert_in_range(rig_counter("sstable_written_bytes"), bytes - bytes / 8, bytes + bytes / 4);
	assert_int_equal(rig_shape(&rig).runs, 1);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), 128);
}

FIBER_TEST(the_share_of_a_busy_core_follows_the_backlog)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	flush_runs(&rig, 12, 2, 10);
	unsigned idle = this_core()->background_share;
	enable_compaction(&rig);
	assert_in_range(this_core()->background_share, idle + 1, 80);
	fiber_sleep(SECOND);
	assert_int_equal(this_core()->background_share, idle);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_that_holds_a_flushed_memtable_causes_no_flood_of_files),
		cmocka_unit_test(
			a_purge_lets_go_of_a_memtable_once_that_is_flushed_and_still_spares_its_rows),
		cmocka_unit_test(a_writer_gives_up_on_memory_that_streams_keep),
		cmocka_unit_test(no_merge_has_more_inputs_than_there_is_memory_for),
		cmocka_unit_test(a_long_merge_gives_way_to_a_request_for_the_whole_table),
		cmocka_unit_test(the_share_of_a_busy_core_follows_the_backlog),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
