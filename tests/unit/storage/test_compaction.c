#include "support/files_fixture.h"

static void
compact(struct files_fixture *fixture)
{
	assert_ok(table_files_compact(fixture->files, &fixture->arena));
}

static size_t
run_count(struct files_fixture *fixture)
{
	stream_vec streams = {0};
	table_files_open_streams(fixture->files, &fixture->arena, (struct stream_scope){0},
				 &streams);
	vec_for_each(stream, &streams)
		stream_close(stream);
	return streams.count;
}

static void
follow_a_history(void *arg)
{
	uint64_t seed = *(uint64_t *)arg;
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	struct storage_options *options = &fixture.table->storage;
	options->compaction_enabled = true;
	options->min_threshold = 2 + seed % 3;
	options->max_threshold = 4;
	options->min_sstable_size = 0;
	fixture.config.file_bytes = seed % 2 ? 8000 : 0;
	fixture.config.memory_bytes = seed % 4 < 2 ? 0 : 2 * MIB;
	assert_ok(fixture_open(&fixture));
	struct history history = history_generate(&fixture, seed, 20);
	for (size_t i = 0; i < history.count; i++) {
		assert_ok(history_flush(&fixture, &history));
		fixture.facts.horizon = MAX(fixture.facts.horizon, i + 1 - MIN(i, seed % 3));
		fiber_sleep(random_below(5 * MILLISECOND));
		history_check(&fixture, &history);
		if (random_below(10) == 0)
			compact(&fixture);
		if (random_below(10) == 0) {
			fixture_close(&fixture);
			assert_ok(fixture_open(&fixture));
		}
	}
	fiber_sleep(SECOND);
	assert_true(run_count(&fixture) < 10);

	fixture.facts.horizon = history.count;
	compact(&fixture);
	history_check(&fixture, &history);
	assert_int_equal(run_count(&fixture), 1);
	assert_int_equal(fixture_paths(&fixture, ".sst").count,
			 fixture_statistics(&fixture).file_count);

	/* Nothing dead is left. */
	struct slice image;
	assert_ok(fixture_dump(&fixture, &image));
	struct image_reader reader = image_reader_of(image);
	while (image_next_partition(&reader)) {
		assert_false(tombstone_is_set(reader.partition_tombstone));
		const int64_t *visible =
			history.batches[history.count - 1].visible[load_be32(reader.partition.ptr)];
		for (struct fragment fragment; image_next_fragment(&reader, &fragment);) {
			assert_int_equal(position_kind(fragment.position), POSITION_ROW);
			assert_int_not_equal(visible[load_be32(fragment.position.ptr + 1)], 0);
		}
	}
}

TEST(compaction_at_any_moment_changes_no_answer)
{
	for (uint64_t seed = 1; seed <= 12; seed++)
		simulate(seed, 1, follow_a_history, &seed);
}

static struct slice
rows_at(struct files_fixture *fixture, uint32_t first, uint32_t count, int64_t timestamp)
{
	struct buffer image = buffer_in(&fixture->arena);
	static const uint8_t value[1000];
	for (uint32_t i = first; i < first + count; i++) {
		image_begin_partition(&image, numbered_partition(&fixture->arena, i), NO_TOMBSTONE);
		image_add_numbered_row(&image, 0, timestamp, slice_of(value, sizeof(value)));
		image_end_partition(&image);
	}
	return buffer_slice(&image);
}

/* Deletes partition 50 at timestamp 10, now. */
static void
flush_tombstone(struct files_fixture *fixture)
{
	struct buffer image = buffer_in(&fixture->arena);
	image_begin_partition(&image, numbered_partition(&fixture->arena, 50),
			      (struct tombstone){10, clock_wall_us() / 1000000});
	image_end_partition(&image);
	assert_ok(fixture_flush(fixture, buffer_slice(&image)));
}

static bool
has_tombstone(struct files_fixture *fixture)
{
	struct slice key = numbered_partition(&fixture->arena, 50);
	SCOPED(stream_close)
	struct row_stream *stream =
		fixture_stream(fixture, &fixture->arena, (struct stream_scope){key});
	assert_ok(stream->ops->seek_partition(stream, key));
	return slice_equal(stream->partition, key) && tombstone_is_set(stream->partition_tombstone);
}

static void
init_for_sizes(struct files_fixture *fixture)
{
	fixture_init(fixture);
	fixture->table->storage.compression = COMPRESSION_NONE;
	fixture->table->storage.min_sstable_size = 0;
	fixture->table->storage.gc_grace_seconds = 100;
}

static void
enable_compaction(struct files_fixture *fixture)
{
	fixture->table->storage.compaction_enabled = true;
	table_files_alter(fixture->files, fixture->table);
	fiber_sleep(SECOND);
}

FIBER_TEST(a_tombstone_waits_for_grace_the_horizon_and_memtables)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	init_for_sizes(&fixture);
	assert_ok(fixture_open(&fixture));
	flush_tombstone(&fixture);

	fixture.facts = (struct purge_facts){1, INT64_MAX};
	fiber_sleep(99 * SECOND);
	compact(&fixture);
	assert_true(has_tombstone(&fixture));

	fiber_sleep(3 * SECOND);
	struct purge_facts blocking[] = {{0, INT64_MAX}, {1, 10}};
	for (size_t i = 0; i < ARRAY_SIZE(blocking); i++) {
		fixture.facts = blocking[i];
		compact(&fixture);
		assert_true(has_tombstone(&fixture));
	}
	fixture.facts = (struct purge_facts){1, 11};
	compact(&fixture);
	assert_false(has_tombstone(&fixture));
	assert_int_equal(fixture_paths(&fixture, ".sst").count, 0);
}

FIBER_TEST(a_tombstone_waits_only_for_files_that_may_hold_what_it_shadows)
{
	static const struct {
		uint32_t first;
		int64_t timestamp;
		bool stays;
	} others[] = {{0, 10, true}, {0, 11, false}, {51, 5, false}};
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		SCOPED(fixture_free) struct files_fixture fixture;
		init_for_sizes(&fixture);
		fixture.facts.horizon = UINT64_MAX;
		assert_ok(disk_remove_tree(&fixture.arena, FIXTURE_DIRECTORY));
		assert_ok(fixture_open(&fixture));
		assert_ok(fixture_flush(
			&fixture, rows_at(&fixture, others[i].first, 100, others[i].timestamp)));
		for (size_t copy = 0; copy < 4; copy++)
			flush_tombstone(&fixture);
		fiber_sleep(200 * SECOND);
		enable_compaction(&fixture);
		assert_int_equal(run_count(&fixture), 1 + others[i].stays);
		assert_int_equal(has_tombstone(&fixture), others[i].stays);
	}
}

FIBER_TEST(only_enough_runs_of_similar_size_are_merged)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	init_for_sizes(&fixture);
	assert_ok(fixture_open(&fixture));
	static const uint32_t sizes[] = {400, 20, 400, 20, 400, 20};
	for (uint32_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_ok(fixture_flush(&fixture, rows_at(&fixture, i * 1000, sizes[i], 1)));
	enable_compaction(&fixture);
	assert_int_equal(run_count(&fixture), 6);

	assert_ok(fixture_flush(&fixture, rows_at(&fixture, 9000, 24, 1)));
	fiber_sleep(SECOND);
	assert_int_equal(run_count(&fixture), 4);

	fixture.table->storage.min_sstable_size = MIB;
	enable_compaction(&fixture);
	assert_int_equal(run_count(&fixture), 1);
	assert_int_equal(counters_get(core_counters(), "compaction_backlog_runs"), 0);
}

FIBER_TEST(compaction_needs_little_spare_space_and_spares_open_streams)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	init_for_sizes(&fixture);
	fixture.config.file_bytes = 50 * KIB;
	assert_ok(fixture_open(&fixture));
	assert_ok(fixture_flush(&fixture, rows_at(&fixture, 0, 1000, 1)));
	assert_ok(fixture_flush(&fixture, rows_at(&fixture, 900, 1000, 2)));
	struct slice before;
	struct slice after;
	assert_ok(fixture_dump(&fixture, &before));

	struct slice key = numbered_partition(&fixture.arena, 0);
	SCOPED(stream_close)
	struct row_stream *early =
		fixture_stream(&fixture, &fixture.arena, (struct stream_scope){key});
	struct sim_host *host = sim_running_host();
	uint64_t used = sim_disk_bytes_used(host);
	sim_disk_set_capacity(host, 2 * used + 200 * KIB);
	compact(&fixture);
	assert_ok(early->ops->seek_partition(early, key));
	assert_slice_equal(early->partition, key);
	stream_close(&early);
	early = NULL;

	sim_disk_set_capacity(host, used + 200 * KIB);
	compact(&fixture);
	assert_in_range(fixture_statistics(&fixture).file_count, 30, 45);
	assert_ok(fixture_dump(&fixture, &after));
	assert_slice_equal(after, before);
}

FIBER_TEST(a_failed_compaction_is_tried_again)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	init_for_sizes(&fixture);
	assert_ok(fixture_open(&fixture));
	for (uint32_t i = 0; i < 4; i++)
		assert_ok(fixture_flush(&fixture, rows_at(&fixture, i * 100, 100, 1)));
	struct sim_host *host = sim_running_host();
	sim_disk_set_capacity(host, sim_disk_bytes_used(host) + 50 * KIB);
	enable_compaction(&fixture);
	fiber_sleep(20 * SECOND);
	assert_int_equal(fixture_paths(&fixture, ".sst").count, 4);
	sim_disk_set_capacity(host, GIB);
	fiber_sleep(60 * SECOND);
	assert_int_equal(fixture_paths(&fixture, ".sst").count, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compaction_at_any_moment_changes_no_answer),
		cmocka_unit_test(a_tombstone_waits_for_grace_the_horizon_and_memtables),
		cmocka_unit_test(a_tombstone_waits_only_for_files_that_may_hold_what_it_shadows),
		cmocka_unit_test(only_enough_runs_of_similar_size_are_merged),
		cmocka_unit_test(compaction_needs_little_spare_space_and_spares_open_streams),
		cmocka_unit_test(a_failed_compaction_is_tried_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
