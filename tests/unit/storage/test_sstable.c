#include "storage/sstable/filter.h"
#include "storage/sstable/pack.h"
#include "support/files_fixture.h"
#include "support/stream_suite.h"

static void
load_source(void *context, const struct stream_data *data)
{
	struct files_fixture *fixture = context;
	assert_ok(fixture_open(fixture));
	assert_ok(fixture_flush(fixture, data->image));
}

static struct row_stream *
open_source(void *context, struct arena *arena, struct stream_scope scope)
{
	return fixture_stream(context, arena, scope);
}

static void
unload_source(void *context)
{
	struct files_fixture *fixture = context;
	table_files_drop(fixture->files);
	fixture_close(fixture);
}

FIBER_TEST(runs_keep_the_stream_contract)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		SCOPED(fixture_free) struct files_fixture fixture;
		fixture_init(&fixture);
		fixture.config.memory_bytes = seed % 2 ? 0 : 2 * MIB;
		fixture.config.file_bytes = seed < 2 ? 0 : 5000;
		/* Without a filter, absent partitions are looked for in blocks. */
		fixture.table->storage.bloom_filter_fp_chance = seed % 3 ? 0.01 : 1;
		stream_suite_run(
			&(struct stream_source){&fixture, load_source, open_source, unload_source},
			seed);
	}
}

static uint64_t
counter(const char *name)
{
	return counters_get(core_counters(), name);
}

/* Values are random bytes if @noisy, and otherwise all alike. */
static struct slice
make_image(struct arena *arena, uint32_t partitions, uint32_t rows, size_t value_bytes, bool noisy)
{
	struct buffer image = buffer_in(arena);
	struct prng prng = {1};
	uint8_t *value = arena_calloc(arena, 1, value_bytes + 8);
	for (uint32_t partition = 0; partition < partitions; partition++) {
		image_begin_partition(&image, numbered_partition(arena, partition * 2),
				      NO_TOMBSTONE);
		for (uint32_t row = 0; row < rows; row++) {
			for (size_t i = 0; noisy && i < value_bytes; i += 8)
				store_le64(value + i, prng_next(&prng));
			image_add_numbered_row(&image, row * 2, 1, slice_of(value, value_bytes));
		}
		image_end_partition(&image);
	}
	return buffer_slice(&image);
}

static void
store(struct files_fixture *fixture, struct slice image)
{
	assert_ok(fixture_open(fixture));
	assert_ok(fixture_flush(fixture, image));
}

static void
assert_holds(struct files_fixture *fixture, struct slice image)
{
	struct slice stored;
	assert_ok(fixture_dump(fixture, &stored));
	assert_slice_equal(stored, image);
}

static bool
has_partition(struct files_fixture *fixture, uint32_t number)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct slice key = numbered_partition(&arena, number);
	SCOPED(stream_close)
	struct row_stream *stream = fixture_stream(fixture, &arena, (struct stream_scope){key});
	assert_ok(stream->ops->seek_partition(stream, key));
	return slice_equal(stream->partition, key);
}

FIBER_TEST(every_codec_shrinks_what_it_can_and_stores_the_rest_raw)
{
	for (unsigned variant = 0; variant < 2 * (COMPRESSION_DEFLATE + 1); variant++) {
		bool noisy = variant % 2;
		SCOPED(fixture_free) struct files_fixture fixture;
		fixture_init(&fixture);
		fixture.table->storage.compression = variant / 2;
		assert_ok(disk_remove_tree(&fixture.arena, FIXTURE_DIRECTORY));
		struct slice image = make_image(&fixture.arena, 300, 1, 1000, noisy);
		store(&fixture, image);
		assert_holds(&fixture, image);
		uint64_t bytes = fixture_statistics(&fixture).file_bytes;
		if (variant / 2 == COMPRESSION_NONE)
			assert_in_range(bytes, image.len, image.len * 103 / 100);
		else if (noisy)
			assert_in_range(bytes, 300 * 1000, image.len * 103 / 100);
		else
			assert_true(bytes < image.len / 8);
	}
}

FIBER_TEST(point_reads_cost_one_disk_read_and_absent_keys_almost_none)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	fixture.config.memory_bytes = 16 * MIB;
	store(&fixture, make_image(&fixture.arena, 10000, 1, 300, false));
	uint64_t before = counter("sstable_reads");
	for (uint32_t i = 1; i < 4000; i += 2)
		assert_false(has_partition(&fixture, i * 5));
	assert_in_range(counter("sstable_reads") - before, 4, 45);

	before = counter("sstable_reads");
	for (uint32_t i = 0; i < 20000; i += 100)
		assert_true(has_partition(&fixture, i));
	assert_in_range(counter("sstable_reads") - before, 170, 200);

	before = counter("sstable_reads");
	for (uint32_t i = 0; i < 20000; i += 100)
		assert_true(has_partition(&fixture, i));
	assert_int_equal(counter("sstable_reads"), before);
}

static void
read_first_partition(void *fixture)
{
	assert_true(has_partition(fixture, 0));
}

FIBER_TEST(concurrent_misses_share_their_reads)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	store(&fixture, make_image(&fixture.arena, 100, 1, 300, true));
	uint64_t before = counter("sstable_reads");
	struct wait_group group = {0};
	for (size_t i = 0; i < 20; i++)
		wait_group_spawn(&group, FIBER_FOREGROUND, read_first_partition, &fixture);
	wait_group_wait(&group);
	assert_int_equal(counter("sstable_reads") - before, 2);
}

FIBER_TEST(partitions_larger_than_the_cache_are_read_both_ways)
{
	enum {
		ROWS = 3000
	};
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	fixture.config.memory_bytes = 2 * MIB;
	store(&fixture, make_image(&fixture.arena, 2, ROWS, 2000, true));
	struct slice key = numbered_partition(&fixture.arena, 2);
	for (unsigned reversed = 0; reversed < 2; reversed++) {
		SCOPED(stream_close)
		struct row_stream *stream = fixture_stream(&fixture, &fixture.arena,
							   (struct stream_scope){key, reversed});
		assert_ok(stream->ops->seek_partition(stream, key));
		struct slice shown = stream->partition;
		uint64_t before = counter("sstable_reads");
		assert_ok(stream_rewind(stream));
		for (uint32_t i = 0; i < ROWS; i++) {
			assert_int_equal(load_be32(stream->fragment.position.ptr + 1),
					 2 * (reversed ? ROWS - 1 - i : i));
			assert_ok(stream->ops->next(stream));
		}
		assert_true(slice_is_null(stream->fragment.position));
		assert_true(counter("sstable_reads") - before < 50);

		for (uint32_t i = 0; i < ROWS - 1; i++) {
			uint32_t row = i * 7 % (ROWS - 1);
			assert_ok(stream->ops->seek(
				stream,
				numbered_position(&fixture.arena, 2 * row + 1, POSITION_BEFORE)));
			assert_int_equal(load_be32(stream->fragment.position.ptr + 1),
					 2 * (row + !reversed));
		}
		assert_slice_equal(shown, key);
	}
	assert_int_equal(counter("cache_bytes"), 2 * MIB);
}

FIBER_TEST(huge_rows_and_keys_come_back)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	struct buffer image = buffer_in(&fixture.arena);
	buffer_put(&image, make_image(&fixture.arena, 1, 2, 3 * MIB, true));
	uint8_t *key = memset(arena_alloc(&fixture.arena, KEY_MAX_BYTES), 'k', KEY_MAX_BYTES);
	for (uint8_t last = 0; last < 2; last++) {
		key[KEY_MAX_BYTES - 1] = last;
		image_begin_partition(&image, slice_of(key, KEY_MAX_BYTES),
				      (struct tombstone){0, 5});
		for (uint32_t row = 0; row < 15000; row++)
			image_add_numbered_row(&image, row, 1, SLICE_EMPTY);
		image_end_partition(&image);
	}
	store(&fixture, buffer_slice(&image));
	assert_holds(&fixture, buffer_slice(&image));
	assert_true(fixture_statistics(&fixture).file_bytes < image.len * 11 / 10);
}

FIBER_TEST(rows_of_random_bytes_cost_little_more_than_their_keys_and_values)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	store(&fixture, make_image(&fixture.arena, 5000, 1, 200, true));
	assert_true(fixture_statistics(&fixture).file_bytes < 5000 * (12 + 200 + 7));
}

TEST(packing_gives_back_any_records_and_refuses_other_sizes)
{
	struct prng prng = {11};
	SCOPED(buffer_free) struct buffer packed = {0};
	SCOPED(buffer_free) struct buffer scratch = {0};
	for (size_t round = 0; round < 2000; round++) {
		uint8_t bytes[20 * 100 + PACK_SLACK_BYTES] = {0};
		uint32_t ends[20];
		size_t count = 1 + prng_below(&prng, ARRAY_SIZE(ends));
		uint32_t size = 0;
		uint32_t usual = 1 + (uint32_t)prng_below(&prng, 100);
		for (size_t i = 0; i < count; i++)
			ends[i] = size +=
				prng_one_in(&prng, 4) ? 1 + prng_below(&prng, 100) : usual;
		for (size_t i = 0; i < size; i++)
			bytes[i] =
				prng_one_in(&prng, 1 + round % 9) ? (uint8_t)prng_next(&prng) : 0;
		pack(slice_of(bytes, size), ends, count, &packed, &scratch);

		uint8_t *out = xmalloc(size);
		assert_true(unpack(buffer_slice(&packed), out, size));
		assert_memory_equal(out, bytes, size);
		assert_false(unpack(buffer_slice(&packed), out + 1, size - 1));
		assert_false(unpack(slice_of(packed.data, packed.len - 1), out, size));
		free(out);
	}
}

TEST(filters_keep_to_their_false_positive_chance)
{
	enum {
		KEYS = 5000,
		TRIES = 200000
	};
	static const double chances[] = {0.5, 0.1, 0.01, 0.001};
	struct prng prng = {3};
	uint64_t *hashes = xcalloc(KEYS, sizeof(uint64_t));
	for (size_t i = 0; i < KEYS; i++)
		hashes[i] = prng_next(&prng);
	for (size_t at = 0; at < ARRAY_SIZE(chances); at++) {
		SCOPED(buffer_free) struct buffer lines = {0};
		struct filter filter = filter_build(&lines, hashes, KEYS, chances[at]);
		for (size_t i = 0; i < KEYS; i++)
			assert_true(filter_may_hold(&filter, hashes[i]));
		size_t passed = 0;
		for (size_t i = 0; i < TRIES; i++)
			passed += filter_may_hold(&filter, prng_next(&prng));
		assert_in_range(passed, (size_t)(TRIES * chances[at] * 0.5),
				(size_t)(TRIES * chances[at] * 1.25));
	}
	free(hashes);
}

/* Whether the damage was noticed. If it was not, the data must be right. */
static bool
reopen_and_notice(struct files_fixture *fixture, struct slice image, const char *path)
{
	struct slice stored;
	struct error *error = fixture_open(fixture);
	if (error == NULL)
		error = fixture_dump(fixture, &stored);
	if (error == NULL)
		assert_slice_equal(stored, image);
	else
		assert_error(error, ERROR_SERVER, path);
	fixture_close(fixture);
	return error != NULL;
}

FIBER_TEST(a_flipped_bit_anywhere_is_an_error_that_names_the_file)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	fixture.config.memory_bytes = 0;
	struct slice image = make_image(&fixture.arena, 60, 1, 200, false);
	store(&fixture, image);
	fixture_close(&fixture);
	disk_listing paths = fixture_paths(&fixture, "");
	assert_int_equal(paths.count, 2);
	vec_for_each(entry, &paths) {
		struct slice bytes;
		assert_ok(disk_read_file(&fixture.arena, entry->name, &bytes));
		for (size_t at = 0; at < bytes.len; at += bytes.ptr[at] ? 3 : 16) {
			sim_disk_damage(sim_running_host(), entry->name, at, SIM_DAMAGE_FLIP_BIT);
			bool noticed = reopen_and_notice(&fixture, image, entry->name);
			/* Only padding goes unchecked. */
			assert_true(noticed || bytes.ptr[at] == 0);
			assert_ok(disk_replace_file(&fixture.arena, entry->name, bytes));
		}
	}
	assert_false(reopen_and_notice(&fixture, image, ""));
}

FIBER_TEST(misplaced_truncated_and_lost_files_are_noticed)
{
	SCOPED(fixture_free) struct files_fixture fixture;
	fixture_init(&fixture);
	struct arena *arena = &fixture.arena;
	struct slice image = make_image(arena, 400, 1, 200, true);
	store(&fixture, image);
	assert_ok(fixture_flush(&fixture, image));
	fixture_close(&fixture);
	disk_listing paths = fixture_paths(&fixture, ".sst");
	const char *path = paths.items[0].name;
	struct slice own;
	struct slice twin;
	assert_ok(disk_read_file(arena, path, &own));
	assert_ok(disk_read_file(arena, paths.items[1].name, &twin));

	/* The twin has the same blocks at the same offsets. */
	struct slice mixed = arena_copy(arena, own);
	memcpy((uint8_t *)mixed.ptr + 8192, twin.ptr + 8192, 16384);
	struct slice versions[] = {mixed, twin, slice_of(own.ptr, own.len - 4096), SLICE_EMPTY};
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		assert_ok(disk_replace_file(arena, path, versions[i]));
		assert_true(reopen_and_notice(&fixture, image, path));
	}
	assert_ok(disk_unlink(arena, path));
	assert_true(reopen_and_notice(&fixture, image, path));

	const char *manifest = fixture_paths(&fixture, ".manifest").items[0].name;
	assert_ok(disk_unlink(arena, manifest));
	assert_true(reopen_and_notice(&fixture, image, manifest));
	assert_int_equal(fixture_paths(&fixture, ".sst").count, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_keep_the_stream_contract),
		cmocka_unit_test(every_codec_shrinks_what_it_can_and_stores_the_rest_raw),
		cmocka_unit_test(point_reads_cost_one_disk_read_and_absent_keys_almost_none),
		cmocka_unit_test(concurrent_misses_share_their_reads),
		cmocka_unit_test(partitions_larger_than_the_cache_are_read_both_ways),
		cmocka_unit_test(huge_rows_and_keys_come_back),
		cmocka_unit_test(rows_of_random_bytes_cost_little_more_than_their_keys_and_values),
		cmocka_unit_test(packing_gives_back_any_records_and_refuses_other_sizes),
		cmocka_unit_test(filters_keep_to_their_false_positive_chance),
		cmocka_unit_test(a_flipped_bit_anywhere_is_an_error_that_names_the_file),
		cmocka_unit_test(misplaced_truncated_and_lost_files_are_noticed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
