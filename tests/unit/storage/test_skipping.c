/* Reads among many dead rows. */
#include "support/store_rig.h"

enum {
	MANY = 20000,
	MODEL_PARTITIONS = 6,
	MODEL_ROWS = 400,
};

static void
open_with_small_blocks(struct store_rig *rig, const char *options)
{
	rig_init(rig, options);
	rig_set_compression(rig, "chunk_length_in_kb=1");
	rig->table->storage.gc_grace_seconds = 864000;
	rig_open(rig);
}

/* Both ways, with a cold cache. */
static void
assert_read_is_cheap(struct store_rig *rig, uint32_t partition, uint32_t rows, uint64_t steps)
{
	for (int reversed = 0; reversed < 2; reversed++) {
		rig_restart(rig);
		uint64_t before = rig_counter("sstable_reads");
		struct read_result result = rig_read(rig, &rig->arena, partition, reversed);
		assert_int_equal(result.rows, rows);
		assert_in_range(result.waste.steps, 0, steps);
		assert_in_range(rig_counter("sstable_reads") - before, 1, 20);
	}
}

FIBER_TEST(a_read_that_wades_brings_on_the_flush_and_the_rewrite_that_make_it_cheap)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_small_blocks(&rig, "class=SizeTiered");
	rig_put(&rig, ROWS(1, 0, MANY + 1), 10, 0, 8);
	rig_flush(&rig);
	rig_delete_each(&rig, ROWS(1, 0, MANY / 2), 20);
	rig_delete_each(&rig, ROWS(1, MANY / 2 + 1, MANY / 2), 20);
	fiber_sleep(10 * SECOND);
	assert_true(rig_read(&rig, &rig.arena, 1, false).waste.steps > MANY - 10);
	for (int i = 0; i < 5; i++) {
		assert_int_equal(rig_count(&rig, 1), 1);
		fiber_sleep(SECOND);
	}
	assert_in_range(rig_counter("compactions_for_reads"), 1, 2);
	assert_int_equal(rig_shape(&rig).fragments, MANY + 1);
	assert_read_is_cheap(&rig, 1, 1, 0);
}

FIBER_TEST(blocks_that_have_expired_or_lie_under_a_wider_tombstone_are_not_opened)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_small_blocks(&rig, "enabled=false");
	for (uint32_t partition = 1; partition <= 3; partition++)
		rig_put(&rig, ROWS(partition, 0, MANY / 4), 10, partition == 1 ? 5 : 0, 8);
	rig_flush(&rig);
	rig_delete_range(&rig, ROWS(2, 0, MANY), 20);
	rig_delete_partition(&rig, 3, 20);
	for (uint32_t partition = 1; partition <= 3; partition++)
		rig_put(&rig, ROWS(partition, MANY / 8, 1), 30, 0, 8);
	rig_flush(&rig);
	fiber_sleep(10 * SECOND);
	for (uint32_t partition = 1; partition <= 3; partition++)
		assert_read_is_cheap(&rig, partition, 1, 150);
}

FIBER_TEST(a_scan_steps_over_deleted_partitions)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_small_blocks(&rig, "enabled=false");
	for (uint32_t partition = 0; partition < 1000; partition++)
		rig_delete_partition(&rig, partition, 20);
	rig_put(&rig, ROWS(500, 0, 1), 30, 0, 8);
	rig_flush(&rig);
	rig_put(&rig, ROWS(700, 0, 1), 10, 0, 8);
	rig_flush(&rig);
	assert_read_is_cheap(&rig, ALL_PARTITIONS, 1, 100);
}

FIBER_TEST(the_head_of_a_queue_in_memory_is_found_at_once)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_small_blocks(&rig, "enabled=false");
	for (uint32_t head = 0; head < 3000; head += 100) {
		rig_put(&rig, ROWS(1, head, 101), 10, 0, 8);
		rig_delete_each(&rig, ROWS(1, head, 100), 20);
		struct read_result result = rig_read(&rig, &rig.arena, 1, false);
		assert_int_equal(result.rows, 1);
		assert_int_equal(result.waste.steps, 0);
	}
	rig_put(&rig, ROWS(1, 1500, 1), 30, 0, 8);
	assert_int_equal(rig_count(&rig, 1), 2);
}

struct model_row {
	int64_t timestamp;
	int64_t live_until;
};

static void
change_at_random(struct store_rig *rig, struct model_row *model, uint32_t partition,
		 int64_t timestamp)
{
	uint32_t first = (uint32_t)random_below(MODEL_ROWS);
	struct rig_rows rows = {
		partition, first,
		1 + (uint32_t)random_below(random_below(3) ? MODEL_ROWS - first : 1)};
	uint64_t choice = random_below(12);
	uint32_t ttl = choice < 3 ? 1 + (uint32_t)random_below(30) : 0;
	int64_t live_until = choice >= 6 ? 0 : ttl ? clock_wall_us() / 1000000 + ttl : INT64_MAX;
	if (choice < 6)
		rig_put(rig, rows, timestamp, ttl, 8);
	else if (choice < 9)
		rig_delete_each(rig, rows, timestamp);
	else if (choice < 11)
		rig_delete_range(rig, rows, timestamp);
	else
		rig_delete_partition(rig, (rows = ROWS(partition, 0, MODEL_ROWS)).partition,
				     timestamp);
	for (uint32_t i = rows.first; i < rows.first + rows.count; i++)
		if (timestamp > model[i].timestamp)
			model[i] = (struct model_row){timestamp, live_until};
}

static void
check_read(struct store_rig *rig, struct model_row model[][MODEL_ROWS], uint32_t partition)
{
	SCOPED(arena_free) struct arena arena = {0};
	int64_t now = clock_wall_us() / 1000000;
	struct read_result result = rig_read(rig, &arena, partition, random_below(2));
	for (struct image_reader image = image_reader_of(result.image);
	     image_next_partition(&image);) {
		for (struct fragment row; image_next_fragment(&image, &row);) {
			struct model_row expected = model[load_be32(image.partition.ptr)]
							 [load_be32(row.position.ptr + 1)];
			assert_true(expected.live_until > now);
			assert_int_equal(row_min_timestamp(row.body), expected.timestamp);
		}
	}
	uint32_t live = 0;
	for (uint32_t k = 0; k < MODEL_PARTITIONS; k++)
		for (uint32_t i = 0;
		     i < MODEL_ROWS && (k == partition || partition == ALL_PARTITIONS); i++)
			live += model[k][i].live_until > now;
	assert_int_equal(result.rows, live);
}

static void
follow_a_model(void *options)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, options);
	rig_set_compression(&rig, "chunk_length_in_kb=1");
	rig.table->storage.gc_grace_seconds = 10;
	rig.table->storage.tombstone_compaction_interval = 0;
	rig.config.file_bytes = 4 * KIB;
	rig_open(&rig);
	struct model_row model[MODEL_PARTITIONS][MODEL_ROWS] = {0};
	for (int64_t step = 0; step < 150; step++) {
		/* Back-dated by less than the grace, and never tied. */
		int64_t second = clock_wall_us() / 1000000 - (int64_t)random_below(8);
		uint32_t partition = (uint32_t)random_below(MODEL_PARTITIONS);
		change_at_random(&rig, model[partition], partition, second * 1000000 + step);
		uint64_t choice = random_below(50);
		if (choice < 12)
			rig_flush(&rig);
		else if (choice == 12)
			assert_ok(store_garbage_collect(rig.store, &rig.arena, rig.table->id));
		else if (choice == 13)
			assert_ok(store_compact(rig.store, &rig.arena, rig.table->id));
		else if (choice == 14)
			rig_restart(&rig);
		fiber_sleep(random_below(random_below(2) ? 2 * SECOND : MILLISECOND));
		check_read(&rig, model, partition);
		check_read(&rig, model,
			   step % 8 ? (uint32_t)random_below(MODEL_PARTITIONS) : ALL_PARTITIONS);
	}
}

TEST(no_skip_flush_or_compaction_under_any_strategy_changes_an_answer)
{
	static const char *const strategies[] = {
		"class=SizeTiered",
		"class=Leveled fanout_size=2 min_threshold=2",
		"class=Unified scaling_parameters=N",
		"class=TimeWindow compaction_window_unit=MINUTES",
		"class=TimeWindow compaction_window_unit=HOURS timestamp_resolution=MILLISECONDS",
	};
	for (uint64_t seed = 0; seed < 2 * ARRAY_SIZE(strategies); seed++)
		simulate(seed, 1, follow_a_model,
			 (void *)strategies[seed % ARRAY_SIZE(strategies)]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_read_that_wades_brings_on_the_flush_and_the_rewrite_that_make_it_cheap),
		cmocka_unit_test(
			blocks_that_have_expired_or_lie_under_a_wider_tombstone_are_not_opened),
		cmocka_unit_test(a_scan_steps_over_deleted_partitions),
		cmocka_unit_test(the_head_of_a_queue_in_memory_is_found_at_once),
		cmocka_unit_test(no_skip_flush_or_compaction_under_any_strategy_changes_an_answer),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
