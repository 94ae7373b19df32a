/* What a store makes of files that are damaged, unreadable or out of place. */
#include "storage/files/manifest.h"
#include "storage/integrity/rebuild.h"
#include "support/store_rig.h"

enum {
	PARTITIONS = RIG_SPREAD_PARTITIONS,
	/* Bytes within the third and the fourth block, of five rows each. */
	THIRD_BLOCK = 12 << 10,
	FOURTH_BLOCK = 16 << 10,
	SMALL_FILE_BYTES = 8 << 10, /* Gives four files. */
};

static void
open_with_one_run(struct store_rig *rig, size_t file_bytes)
{
	rig_init(rig, "enabled=false");
	rig->config.log_segment_bytes = 64 * KIB;
	rig->config.file_bytes = file_bytes;
	rig_open(rig);
	assert_ok(rig_spread(rig, KEY_RANGE_ALL, 1, 10));
	rig_flush(rig);
}

static const char *
path_of(struct store_rig *rig, const char *suffix, size_t at)
{
	return rig_paths(rig, "/shard", suffix).items[at].name;
}

static void
damage(struct store_rig *rig, size_t file, uint64_t offset, enum sim_damage how)
{
	assert_true(sim_disk_damage(sim_running_host(), path_of(rig, ".sst", file), offset, how));
}

static struct damaged_file
scrub(struct store_rig *rig, bool accepts_risk)
{
	struct inspection inspection = {&rig->arena, .scrubs = true, accepts_risk};
	assert_ok(store_inspect(rig->store, &rig->arena, rig->table->id, &inspection));
	assert_int_equal(inspection.damaged.count, 1);
	return inspection.damaged.items[0];
}

FIBER_TEST(neighbouring_blocks_are_reported_as_one_loss)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, 0);
	damage(&rig, 0, THIRD_BLOCK, SIM_DAMAGE_FLIP_BIT);
	damage(&rig, 0, FOURTH_BLOCK, SIM_DAMAGE_FLIP_BIT);
	struct damaged_file found = scrub(&rig, false);
	assert_int_equal(found.damage.count, 1);
	const struct damage *loss = found.damage.items;
	assert_string_equal(loss->part, "blocks");
	assert_true(loss->is_counted && loss->fragments == 10 && !loss->uncovers_older);
	for (uint32_t number = 0; number < PARTITIONS; number++) {
		struct slice key = numbered_partition(&rig.arena, number);
		bool is_lost = number >= 10 && number < 20;
		assert_int_equal(rig_count(&rig, number), !is_lost);
		assert_true(!is_lost || (slice_compare(key, loss->keys.start) >= 0 &&
					 slice_compare(key, loss->keys.end) < 0));
	}
}

FIBER_TEST(an_unreadable_sector_is_given_up_only_with_consent)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, 0);
	damage(&rig, 0, THIRD_BLOCK, SIM_DAMAGE_UNREADABLE);
	assert_string_equal(rig_verify(&rig).damaged.items->damage.items->part,
			    "unreadable sectors");
	assert_non_null(strstr(scrub(&rig, false).refusal, "cannot be read now"));
	assert_int_equal(rig_paths(&rig, "/shard/damaged", ".sst").count, 0);
	assert_non_null(scrub(&rig, true).kept_as);
	/* Two blocks have a part in that sector. */
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), PARTITIONS - 10);
}

FIBER_TEST(so_are_counters_and_the_state_of_the_node)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, 0);
	damage(&rig, 0, THIRD_BLOCK, SIM_DAMAGE_FLIP_BIT);
	rig.table->keyspace = "system";
	assert_non_null(strstr(scrub(&rig, false).refusal, "may be forgotten"));
	rig.table->is_counter = true;
	assert_string_equal(scrub(&rig, false).refusal, "counters may go back");
}

static void
drop_tables(void *store)
{
	store_set_tables(store, NULL, 0);
}

FIBER_TEST(a_scrub_ends_when_it_is_cancelled_or_its_table_is_dropped)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, 0);
	damage(&rig, 0, THIRD_BLOCK, SIM_DAMAGE_FLIP_BIT);
	const _Atomic bool cancelled = true;
	struct inspection inspection = {&rig.arena, .scrubs = true, .cancelled = &cancelled};
	assert_int_equal(store_inspect(rig.store, &rig.arena, rig.table->id, &inspection)->os_error,
			 ECANCELED);

	inspection.cancelled = NULL;
	struct wait_group dropper = {0};
	wait_group_spawn(&dropper, FIBER_FOREGROUND, drop_tables, rig.store);
	assert_ok(store_inspect(rig.store, &rig.arena, rig.table->id, &inspection));
	wait_group_wait(&dropper);
	fiber_sleep(SECOND);
	assert_int_equal(rig_paths(&rig, "/shard", ".sst").count, 0);
	assert_int_equal(rig_paths(&rig, "/shard/damaged", ".sst").count, 0);
}

static struct error *
refill(void *rig, __attribute__((unused)) struct arena *arena, struct key_range keys)
{
	return rig_spread(rig, keys, 1, 10);
}

static void
expect_rebuilt(struct store_rig *rig, size_t ranges)
{
	struct rebuild_request request = {refill, rig};
	assert_ok(store_rebuild(rig->store, &rig->arena, rig->table->id, &request));
	assert_int_equal(request.range_count, ranges);
	rig_restart(rig);
	assert_int_equal(rig_count(rig, ALL_PARTITIONS), PARTITIONS);
	assert_int_equal(rig_verify(rig).damaged.count, 0);
}

FIBER_TEST(any_file_of_a_run_is_rebuilt_whether_it_has_lost_a_block_or_its_header)
{
	for (size_t round = 0; round < 8; round++) {
		SCOPED(rig_free) struct store_rig rig;
		open_with_one_run(&rig, SMALL_FILE_BYTES);
		assert_int_equal(rig_statistics(&rig).file_count, 4);
		damage(&rig, round / 2, round % 2 ? 0 : 100, SIM_DAMAGE_FLIP_BIT);
		rig_restart(&rig);
		assert_int_equal(rig_count(&rig, round / 2 == 0 ? PARTITIONS - 1 : 0), 1);
		assert_int_equal(rig_verify(&rig).damaged.count, 1);
		expect_rebuilt(&rig, 1);
	}
}

FIBER_TEST(unreadable_sectors_are_rebuilt_but_not_while_the_whole_disk_fails)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, 0);
	damage(&rig, 0, THIRD_BLOCK, SIM_DAMAGE_UNREADABLE);
	assert_int_equal(rig_verify(&rig).damaged.count, 1);
	sim_disk_fail_randomly(sim_running_host(), SIM_DISK_READ, 1);
	struct rebuild_request request = {refill, &rig};
	assert_int_equal(store_rebuild(rig.store, &rig.arena, rig.table->id, &request)->os_error,
			 EIO);
	assert_int_equal(rig_statistics(&rig).memtable_bytes, 0);
	sim_disk_fail_randomly(sim_running_host(), 0, 0);
	expect_rebuilt(&rig, 1);
}

static void
expect_refusal(struct store_rig *rig, const char *path, struct manifest manifest,
	       const char *phrase)
{
	assert_ok(disk_replace_file(&rig->arena, path, manifest_encode(&rig->arena, &manifest)));
	assert_error(store_open(&rig->arena, &rig->config, (const struct table *[]){rig->table}, 1,
				&rig->store),
		     ERROR_SERVER, phrase);
	assert_int_equal(rig_paths(rig, "/shard", ".sst").count, 4);
}

FIBER_TEST(a_manifest_that_does_not_fit_its_files_stops_the_start_and_deletes_nothing)
{
	SCOPED(rig_free) struct store_rig rig;
	open_with_one_run(&rig, SMALL_FILE_BYTES);
	store_close(rig.store);
	const char *path = path_of(&rig, ".manifest", 0);
	struct manifest sound, wrong;
	assert_ok(manifest_read(&rig.arena, path, &sound));
	wrong = sound;
	wrong.table = rig.other->id;
	expect_refusal(&rig, path, wrong, ".manifest belongs to another table");
	wrong = sound;
	wrong.generation++;
	expect_refusal(&rig, path, wrong, ".sst belongs to another table");
	wrong = sound;
	wrong.runs = &(struct manifest_run){
		SLICE_EMPTY, (struct sstable_id[]){sound.runs->files[1], sound.runs->files[0]}, 2};
	expect_refusal(&rig, path, wrong, "overlaps the file before it");
	wrong.runs->count = 0;
	expect_refusal(&rig, path, wrong, "a malformed list of files");

	assert_ok(disk_replace_file(&rig.arena, path, manifest_encode(&rig.arena, &sound)));
	rig_open(&rig);
	assert_int_equal(rig_count(&rig, ALL_PARTITIONS), PARTITIONS);
}

/* As an interrupted compaction leaves it: the rows below have gone on, and may be deleted since. */
FIBER_TEST(neither_a_scrub_nor_a_rebuild_brings_back_what_lies_below_a_floor)
{
	for (int scrubs = 0; scrubs < 2; scrubs++) {
		SCOPED(rig_free) struct store_rig rig;
		open_with_one_run(&rig, 0);
		store_close(rig.store);
		const char *path = path_of(&rig, ".manifest", 0);
		struct manifest manifest;
		assert_ok(manifest_read(&rig.arena, path, &manifest));
		manifest.runs->floor = numbered_partition(&rig.arena, 3);
		assert_ok(disk_replace_file(&rig.arena, path,
					    manifest_encode(&rig.arena, &manifest)));
		damage(&rig, 0, FOURTH_BLOCK, SIM_DAMAGE_FLIP_BIT);
		rig_open(&rig);
		assert_int_equal(rig_verify(&rig).damaged.count, 1);
		if (scrubs)
			scrub(&rig, false);
		else
			assert_ok(store_rebuild(rig.store, &rig.arena, rig.table->id,
						&(struct rebuild_request){refill, &rig}));
		assert_int_equal(rig_count(&rig, 2), 0);
		assert_int_equal(rig_count(&rig, ALL_PARTITIONS), PARTITIONS - 3 - 5 * scrubs);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(neighbouring_blocks_are_reported_as_one_loss),
		cmocka_unit_test(an_unreadable_sector_is_given_up_only_with_consent),
		cmocka_unit_test(so_are_counters_and_the_state_of_the_node),
		cmocka_unit_test(a_scrub_ends_when_it_is_cancelled_or_its_table_is_dropped),
		cmocka_unit_test(
			any_file_of_a_run_is_rebuilt_whether_it_has_lost_a_block_or_its_header),
		cmocka_unit_test(unreadable_sectors_are_rebuilt_but_not_while_the_whole_disk_fails),
		cmocka_unit_test(
			a_manifest_that_does_not_fit_its_files_stops_the_start_and_deletes_nothing),
		cmocka_unit_test(neither_a_scrub_nor_a_rebuild_brings_back_what_lies_below_a_floor),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
