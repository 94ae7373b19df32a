#include "storage/log/group.h"
#include "storage/log/segments.h"
#include "storage/store.h"
#include "support/random_rows.h"
#include "support/simulate.h"

enum {
	WRITERS = 6,
	WRITES_EACH = 25
};

typedef VEC(struct mutation) mutation_vec;

struct world {
	struct sim *sim;
	struct sim_host *host;
	struct arena arena;
	struct random_rows random;
	struct store_config config;
	struct store *store;
	mutation_vec sent;
	mutation_vec acknowledged;
	struct error *open_error;
};

static void
world_begin(struct world *world, uint64_t seed)
{
	*world = (struct world){.sim = simulation_begin(seed)};
	world->host = sim_add_host(world->sim, 1);
	world->random = (struct random_rows){{seed}, &world->arena,	  random_rows_table(), 40,
					     20,     seed % 2 ? 30 : 1500};
	world->config = (struct store_config){"/shard", 4 * MIB, 0, 32 * KIB, 128 * KIB, 64 * KIB};
}

static void
world_end(struct world *world)
{
	simulation_end(world->sim);
	table_unref(world->random.table);
	arena_free(&world->arena);
}

static bool
open_store(struct world *world)
{
	world->open_error =
		store_open(&world->arena, &world->config, &world->random.table, 1, &world->store);
	return world->open_error == NULL;
}

static void
write_some(void *arg)
{
	struct world *world = arg;
	for (int i = 0; i < WRITES_EACH; i++) {
		struct mutation mutation = random_mutation(&world->random);
		vec_push(&world->arena, &world->sent, mutation);
		if (store_write(world->store, &world->arena, &mutation, 1) == NULL)
			vec_push(&world->arena, &world->acknowledged, mutation);
		fiber_sleep(prng_below(&world->random.prng, 300) * MICROSECOND);
	}
}

static void
open_write_close(void *arg)
{
	struct world *world = arg;
	if (!open_store(world))
		return;
	struct wait_group writers = {0};
	for (int i = 0; i < WRITERS; i++)
		wait_group_spawn(&writers, FIBER_FOREGROUND, write_some, world);
	wait_group_wait(&writers);
	store_close(world->store);
}

static const struct position_range all_rows = {POSITION_FIRST, POSITION_LAST};

static struct read_command
read_everything(const struct table *table)
{
	return (struct read_command){
		.table = table->id,
		.generation = table->generation,
		.now = (int64_t)1 << 40,
		.keys = KEY_RANGE_ALL,
		.ranges = &all_rows,
		.range_count = 1,
		.with_static_row = true,
		.with_tombstones = true,
		.row_limit = READ_NO_LIMIT,
		.partition_row_limit = READ_NO_LIMIT,
		.byte_limit = READ_NO_LIMIT,
	};
}

static struct slice
union_of(struct world *world, struct slice image, const mutation_vec *mutations)
{
	struct arena *arena = &world->arena;
	const struct table *table = world->random.table;
	struct row_stream *sources[] = {
		image_stream(arena, image, false),
		image_stream(arena,
			     image_of_mutations(arena, table, mutations->items, mutations->count),
			     false),
	};
	struct read_command command = read_everything(table);
	struct read_result result;
	assert_ok(read_execute(arena, stream_merge(arena, sources, 2, false), table, &command, NULL,
			       &result));
	return result.image;
}

/* Adding what was acknowledged changes nothing, and nothing is there that was not sent. */
static void
open_and_check(void *arg)
{
	struct world *world = arg;
	open_store(world);
	assert_ok(world->open_error);
	struct read_command command = read_everything(world->random.table);
	struct read_result found;
	assert_ok(store_read(world->store, &world->arena, &command, &found));
	assert_slice_equal(union_of(world, found.image, &world->acknowledged), found.image);
	assert_slice_equal(union_of(world, found.image, &world->sent),
			   union_of(world, SLICE_EMPTY, &world->sent));
	store_close(world->store);
}

TEST(a_power_cut_at_any_step_loses_no_acknowledged_write)
{
	uint64_t cuts = 0;
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct world world;
		world_begin(&world, seed);
		for (int life = 0; life < 3; life++) {
			sim_disk_cut_power_after(
				world.host, life ? prng_below(sim_prng(world.sim), 150) : seed * 2);
			cuts += !sim_call(world.host, open_write_close, &world);
			assert_ok(world.open_error);
		}
		sim_disk_cut_power_after(world.host, UINT64_MAX / 2);
		assert_true(sim_call(world.host, open_and_check, &world));
		world_end(&world);
	}
	assert_true(cuts > 100);
}

TEST(no_acknowledgement_rests_on_a_failed_write_or_sync)
{
	uint64_t refused = 0;
	for (uint64_t seed = 0; seed < 50; seed++) {
		struct world world;
		world_begin(&world, seed);
		sim_disk_fail_randomly(
			world.host, SIM_DISK_WRITE | SIM_DISK_SYNC | (seed % 3 ? 0 : SIM_DISK_NAME),
			25);
		for (int life = 0; life < 2; life++) {
			sim_disk_cut_power_after(world.host,
						 20 + prng_below(sim_prng(world.sim), 200));
			sim_call(world.host, open_write_close, &world);
		}
		sim_disk_fail_randomly(world.host, SIM_DISK_ANY, 0);
		sim_disk_cut_power_after(world.host, UINT64_MAX / 2);
		sim_power_cut(world.host);
		assert_true(sim_call(world.host, open_and_check, &world));
		refused += world.sent.count - world.acknowledged.count;
		world_end(&world);
	}
	assert_true(refused > 0);
}

static void
end_with_a_failed_write(void *arg)
{
	struct world *world = arg;
	assert_true(open_store(world));
	for (int i = 0; i < 2; i++) {
		struct mutation mutation = random_mutation(&world->random);
		vec_push(&world->arena, &world->sent, mutation);
		sim_disk_fail_randomly(world->host, SIM_DISK_SYNC, (uint64_t)i);
		assert_int_equal(store_write(world->store, &world->arena, &mutation, 1) != NULL, i);
	}
	sim_disk_fail_randomly(world->host, 0, 0);
	store_close(world->store);
}

TEST(a_failed_write_that_a_restart_finds_in_a_cache_is_made_durable)
{
	for (uint64_t seed = 1; seed < 200; seed += 2) {
		struct world world;
		world_begin(&world, seed);
		sim_call(world.host, end_with_a_failed_write, &world);
		sim_call(world.host, end_with_a_failed_write, &world);
		sim_power_cut(world.host);
		sim_call(world.host, open_and_check, &world);
		world_end(&world);
	}
}

static void
damage_and_open(void *arg)
{
	struct world *world = arg;
	disk_listing listing = {0};
	assert_ok(disk_list(&world->arena, "/shard/log", &listing));
	const char *name = listing.items[prng_below(&world->random.prng, 2)].name;
	uint64_t offset = prng_below(&world->random.prng, 2) * DISK_ALIGNMENT +
			  prng_below(&world->random.prng, GROUP_HEADER_BYTES + 20);
	assert_true(sim_disk_damage(world->host, arena_printf(&world->arena, "/shard/log/%s", name),
				    offset, SIM_DAMAGE_FLIP_BIT));
	open_store(world);
	assert_error(world->open_error, ERROR_SERVER, name);
}

TEST(damage_before_the_last_group_is_reported_with_its_file)
{
	for (uint64_t seed = 1; seed < 30; seed += 2) {
		struct world world;
		world_begin(&world, seed);
		world.config = (struct store_config){"/shard", 64 * MIB, 0, MIB};
		sim_call(world.host, open_write_close, &world);
		sim_call(world.host, open_write_close, &world);
		sim_call(world.host, damage_and_open, &world);
		world_end(&world);
	}
}

static void
raise_version_and_open(void *arg)
{
	struct world *world = arg;
	struct arena *arena = &world->arena;
	disk_listing listing = {0};
	assert_ok(disk_list(arena, "/shard/log", &listing));
	const char *path = arena_printf(arena, "/shard/log/%s", listing.items->name);
	struct slice bytes;
	assert_ok(disk_read_file(arena, path, &bytes));
	struct group_header header;
	assert_true(group_read_header(bytes.ptr, &header));
	header.version++;
	group_seal((uint8_t *)bytes.ptr, header, strtoull(strrchr(path, '-') + 1, NULL, 16), 0);
	assert_ok(disk_replace_file(arena, path, bytes));
	open_store(world);
	assert_error(world->open_error, ERROR_SERVER, ".log has format version 2");
}

TEST(a_log_of_a_later_format_is_refused)
{
	struct world world;
	world_begin(&world, 1);
	sim_call(world.host, open_write_close, &world);
	sim_call(world.host, raise_version_and_open, &world);
	world_end(&world);
}

static void
expect_a_missing_segment(struct world *world, const char *name)
{
	assert_false(open_store(world));
	assert_error(world->open_error, ERROR_SERVER,
		     arena_printf(&world->arena, "/shard/log/%.16s", name));
}

static void
remove_each_segment(void *arg)
{
	struct world *world = arg;
	struct arena *arena = &world->arena;
	disk_listing listing = {0};
	assert_ok(disk_list(arena, "/shard/log", &listing));
	assert_true(listing.count >= 4);
	vec_for_each(entry, &listing) {
		const char *path = arena_printf(arena, "/shard/log/%s", entry->name);
		assert_ok(disk_rename(arena, path, "/aside"));
		if (entry == listing.items || entry == &listing.items[listing.count - 1])
			expect_a_missing_segment(world, entry->name);
		else
			assert_false(open_store(world));
		assert_ok(disk_rename(arena, "/aside", path));
	}
	open_and_check(world);
}

static void
remove_the_log(void *arg)
{
	struct world *world = arg;
	assert_ok(disk_remove_tree(&world->arena, "/shard/log"));
	expect_a_missing_segment(world, "");

	char *roster =
		arena_strdup(&world->arena, strstr(world->open_error->message, "delete ") + 7);
	*strchr(roster, ' ') = '\0';
	assert_ok(disk_unlink(&world->arena, roster));
	assert_true(open_store(world));
	store_close(world->store);
}

TEST(a_missing_segment_or_directory_is_reported)
{
	for (uint64_t seed = 1; seed < 8; seed += 2) {
		struct world world;
		world_begin(&world, seed);
		world.config = (struct store_config){"/shard", 64 * MIB, 0, 64 * KIB};
		sim_call(world.host, open_write_close, &world);
		sim_call(world.host, remove_each_segment, &world);
		sim_call(world.host, remove_the_log, &world);
		world_end(&world);
	}
}

static void
empty_each_older_segment(void *arg)
{
	struct world *world = arg;
	struct arena *arena = &world->arena;
	disk_listing listing = {0};
	assert_ok(disk_list(arena, "/shard/log", &listing));
	assert_true(listing.count >= 4);
	for (size_t i = 0; i < listing.count - 2; i++) {
		const char *path = arena_printf(arena, "/shard/log/%s", listing.items[i].name);
		assert_ok(disk_rename(arena, path, "/aside"));
		size_t zeros = i % 2 ? 0 : world->config.log_segment_bytes;
		assert_ok(disk_replace_file(arena, path,
					    slice_of(arena_calloc(arena, zeros, 1), zeros)));
		if (i == 0)
			expect_a_missing_segment(world, listing.items[i].name);
		else
			assert_false(open_store(world));
		assert_ok(disk_rename(arena, "/aside", path));
	}
	open_and_check(world);
}

TEST(an_emptied_segment_is_not_taken_for_an_unused_one)
{
	struct world world;
	world_begin(&world, 1);
	world.config = (struct store_config){"/shard", 64 * MIB, 0, 64 * KIB};
	sim_call(world.host, open_write_close, &world);
	sim_call(world.host, empty_each_older_segment, &world);
	world_end(&world);
}

static void
recycle_amid_failing_syncs(void *arg)
{
	struct world *world = arg;
	struct core_hook on_change = {.run = core_hook_disarm};
	struct segments segments = {xstrdup("/shard/log"), 32 * KIB, 4, &on_change};
	assert_ok(disk_make_directory(&world->arena, segments.directory));
	vec_push(NULL, &segments.stale, (struct segment){0});
	assert_ok(disk_replace_file(&world->arena,
				    segment_path(&segments, &world->arena, segments.stale.items[0]),
				    SLICE_EMPTY));
	assert_ok(segments_list(&segments, &world->arena, &(segment_vec){0}));
	assert_ok(roster_write(&segments.roster, &world->arena, (struct roster_ids){0}));
	sim_disk_fail_randomly(world->host, SIM_DISK_SYNC, 1);
	segments_start(&segments);
	fiber_sleep(SECOND);
	segments_stop(&segments);
	core_hook_disarm(&on_change);
	sim_disk_fail_randomly(world->host, 0, 0);
}

static void
expect_one_segment(void *arg)
{
	struct world *world = arg;
	disk_listing listing = {0};
	assert_ok(disk_list(&world->arena, "/shard/log", &listing));
	assert_int_equal(listing.count, 1);
}

TEST(a_segment_never_gets_two_names)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct world world;
		world_begin(&world, seed);
		sim_call(world.host, recycle_amid_failing_syncs, &world);
		sim_power_cut(world.host);
		sim_call(world.host, expect_one_segment, &world);
		world_end(&world);
	}
}

TEST(periodic_sync_keeps_all_through_a_clean_stop)
{
	struct world world;
	world_begin(&world, 2);
	world.config.sync_period_ms = 2;
	sim_call(world.host, open_write_close, &world);
	sim_power_cut(world.host);
	assert_int_equal(world.acknowledged.count, WRITERS * WRITES_EACH);
	sim_call(world.host, open_and_check, &world);
	world_end(&world);
}

TEST(the_log_stays_within_its_limit)
{
	struct world world;
	world_begin(&world, 1);
	for (int life = 0; life < 8; life++)
		sim_call(world.host, open_write_close, &world);
	assert_true(sim_disk_bytes_used(world.host) < 5 * world.config.log_total_bytes);
	sim_call(world.host, open_and_check, &world);
	world_end(&world);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_power_cut_at_any_step_loses_no_acknowledged_write),
		cmocka_unit_test(no_acknowledgement_rests_on_a_failed_write_or_sync),
		cmocka_unit_test(a_failed_write_that_a_restart_finds_in_a_cache_is_made_durable),
		cmocka_unit_test(damage_before_the_last_group_is_reported_with_its_file),
		cmocka_unit_test(a_log_of_a_later_format_is_refused),
		cmocka_unit_test(a_missing_segment_or_directory_is_reported),
		cmocka_unit_test(an_emptied_segment_is_not_taken_for_an_unused_one),
		cmocka_unit_test(a_segment_never_gets_two_names),
		cmocka_unit_test(periodic_sync_keeps_all_through_a_clean_stop),
		cmocka_unit_test(the_log_stays_within_its_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
