/* Work on a store's files, with the disk failing or filling up at each of its steps in turn. */
#include "schema/draft.h"
#include "storage/arrivals.h"
#include "storage/integrity/rebuild.h"
#include "storage/snapshot.h"
#include "storage/statistics/activity.h"
#include "support/store_rig.h"

enum {
	PARTITIONS = RIG_SPREAD_PARTITIONS
};

struct work {
	void (*prepare)(struct store_rig *rig);
	struct error *(*run)(struct store_rig *rig);
	/* The first may be NULL. The second is called again after a restart. */
	void (*check_failed)(struct store_rig *rig, const struct error *error);
	void (*check_done)(struct store_rig *rig);
};

/* False if the work ended before step @skip. */
static bool
fail_at(const struct work *work, uint64_t skip, bool fills, unsigned *failures)
{
	struct sim_host *host = sim_running_host();
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig.config.log_segment_bytes = 64 * KIB;
	rig_open(&rig);
	work->prepare(&rig);

	uint64_t before = sim_disk_operation_count(host);
	if (fills)
		sim_disk_fill_after(host, skip);
	else
		sim_disk_fail_once(host, SIM_DISK_ANY, skip, EIO);
	struct error *error = work->run(&rig);
	bool was_reached = sim_disk_operation_count(host) - before > skip;
	sim_disk_fail_once(host, 0, 0, 0);
	sim_disk_fill_after(host, UINT64_MAX / 2);
	sim_disk_set_capacity(host, UINT64_MAX);

	if (error != NULL) {
		++*failures;
		assert_int_equal(error->os_error, fills ? ENOSPC : EIO);
		if (work->check_failed != NULL)
			work->check_failed(&rig, error);
		fiber_sleep(SECOND);
		assert_ok(work->run(&rig));
	}
	work->check_done(&rig);
	rig_restart(&rig);
	fiber_sleep(SECOND);
	work->check_done(&rig);
	assert_int_equal(rig_paths(&rig, "/shard", ".sst").count, rig_statistics(&rig).file_count);
	return was_reached;
}

/* Returns how often it failed. */
static unsigned
fail_each_step(struct work work)
{
	unsigned failures = 0;
	for (int fills = 0; fills < 2; fills++)
		for (uint64_t skip = 0; fail_at(&work, skip, fills, &failures);)
			skip++;
	return failures;
}

static void
make_one_file(struct store_rig *rig)
{
	assert_ok(rig_spread(rig, KEY_RANGE_ALL, 1, 10));
	rig_flush(rig);
}

/* The second overwrites the even partitions, and deletes the odd ones. */
static void
make_two_files(struct store_rig *rig)
{
	make_one_file(rig);
	assert_ok(rig_spread(rig, KEY_RANGE_ALL, 2, 20));
	for (uint32_t number = 1; number < PARTITIONS; number += 2)
		rig_delete_each(rig, ROWS(number, 0, 1), 20);
	rig_flush(rig);
	fiber_sleep(2 * SECOND);
}

static void
expect_even_rows(struct store_rig *rig)
{
	for (uint32_t number = 0; number < PARTITIONS; number++)
		assert_int_equal(rig_count(rig, number), number % 2 == 0);
}

/* In its third block, which has five rows. */
static void
damage_newest_file(struct store_rig *rig)
{
	disk_listing paths = rig_paths(rig, "/shard", ".sst");
	assert_true(sim_disk_damage(sim_running_host(), paths.items[paths.count - 1].name, 12 * KIB,
				    SIM_DAMAGE_FLIP_BIT));
	assert_int_equal(rig_verify(rig).damaged.count, 1);
}

static struct error *
collect_garbage(struct store_rig *rig)
{
	return store_garbage_collect(rig->store, &rig->arena, rig->table->id);
}

static void
expect_no_row_back(struct store_rig *rig, __attribute__((unused)) const struct error *error)
{
	expect_even_rows(rig);
}

static void
expect_no_garbage(struct store_rig *rig)
{
	expect_even_rows(rig);
	assert_int_equal(rig_shape(rig).fragments, PARTITIONS / 2);
}

FIBER_TEST(collecting_garbage_changes_no_answer)
{
	assert_true(fail_each_step((struct work){make_two_files, collect_garbage,
						 expect_no_row_back, expect_no_garbage}) > 10);
}

static void
make_damaged_file(struct store_rig *rig)
{
	make_one_file(rig);
	damage_newest_file(rig);
}

static struct error *
scrub(struct store_rig *rig)
{
	return store_inspect(rig->store, &rig->arena, rig->table->id,
			     &(struct inspection){&rig->arena, .scrubs = true});
}

static void
expect_room_given_back(struct store_rig *rig, const struct error *error)
{
	assert_int_equal(rig_verify(rig).damaged.count, 1);
	if (error->os_error == ENOSPC) {
		assert_int_equal(rig_paths(rig, "/shard", ".sst").count, 1);
		assert_int_equal(rig_paths(rig, "/shard/damaged", ".sst").count, 0);
	}
}

static void
expect_one_block_lost(struct store_rig *rig)
{
	assert_int_equal(rig_count(rig, ALL_PARTITIONS), PARTITIONS - 5);
	assert_int_equal(rig_paths(rig, "/shard/damaged", ".sst").count, 1);
}

FIBER_TEST(a_scrub_gives_up_only_what_is_damaged_and_leaves_no_copy_on_a_full_disk)
{
	assert_true(fail_each_step((struct work){make_damaged_file, scrub, expect_room_given_back,
						 expect_one_block_lost}) > 10);
}

static void
make_damaged_tombstones(struct store_rig *rig)
{
	make_two_files(rig);
	damage_newest_file(rig);
}

/* The other replicas have purged the tombstones. */
static struct error *
refill(void *rig, __attribute__((unused)) struct arena *arena, struct key_range keys)
{
	return rig_spread(rig, keys, 2, 20);
}

static struct error *
rebuild(struct store_rig *rig)
{
	return store_rebuild(rig->store, &rig->arena, rig->table->id,
			     &(struct rebuild_request){refill, rig});
}

static void
expect_damage(struct store_rig *rig, __attribute__((unused)) const struct error *error)
{
	assert_true(store_has_damage(rig->store, rig->table->id));
}

static void
expect_mended(struct store_rig *rig)
{
	expect_even_rows(rig);
	assert_int_equal(rig_verify(rig).damaged.count, 0);
	assert_false(store_has_damage(rig->store, rig->table->id));
}

FIBER_TEST(a_rebuild_is_all_or_nothing_and_brings_no_deleted_row_back)
{
	assert_true(fail_each_step((struct work){make_damaged_tombstones, rebuild, expect_damage,
						 expect_mended}) > 10);
}

static void
make_file_and_memtable(struct store_rig *rig)
{
	make_one_file(rig);
	assert_ok(rig_spread(rig, KEY_RANGE_ALL, 2, 20));
	assert_ok(disk_make_directory(&rig->arena, "/shard/links"));
}

static struct error *
link_files(struct store_rig *rig)
{
	struct table_store *held = store_hold(rig->store, rig->table->id, rig->table->generation);
	manifest_runs runs = {0};
	struct error *error =
		store_link_files(rig->store, &rig->arena, held, true, "/shard/links", &runs);
	store_let_go(rig->store, held);
	assert_true(error != NULL || runs.count == 2);
	return error;
}

static void
expect_all_linked(struct store_rig *rig)
{
	file_salts salts = {0};
	store_list_salts(rig->store, &rig->arena, rig->table->id, &salts);
	assert_int_equal(salts.count, 2);
	vec_for_each(salt, &salts) {
		struct slice bytes;
		assert_ok(disk_read_file(
			&rig->arena, linked_file_path(&rig->arena, "/shard/links", *salt), &bytes));
		assert_int_equal(load_le64(bytes.ptr + bytes.len - SSTABLE_FOOTER_BYTES + 16),
				 *salt);
	}
}

FIBER_TEST(a_snapshot_has_every_file_or_fails)
{
	assert_true(fail_each_step((struct work){make_file_and_memtable, link_files, NULL,
						 expect_all_linked}) > 10);
}

static struct error *
truncate_table(struct store_rig *rig)
{
	struct table_draft draft = table_draft_of(&rig->arena, rig->table);
	struct table *table = table_build(&draft);
	table->generation = rig->table->generation + 1;
	table_unref(rig->table);
	rig->table = table;
	store_set_tables(rig->store, (const struct table *[]){table, rig->other}, 2);
	fiber_sleep(SECOND);
	return NULL;
}

static void
expect_empty(struct store_rig *rig)
{
	assert_int_equal(rig_count(rig, ALL_PARTITIONS), 0);
	assert_true(store_sequence(rig->store) > PARTITIONS / 2);
}

FIBER_TEST(files_that_a_truncation_cannot_delete_go_at_the_next_start)
{
	fail_each_step((struct work){make_two_files, truncate_table, NULL, expect_empty});
}

FIBER_TEST(the_reserve_lets_an_expired_file_go_under_a_full_quota)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	rig_put(&rig, ROWS(1, 0, 10), 0, 1, 100);
	rig_flush(&rig);
	fiber_sleep(5 * SECOND);
	sim_disk_fail_once(sim_running_host(), SIM_DISK_WRITE, 0, EDQUOT);
	assert_ok(collect_garbage(&rig));
	assert_int_equal(rig_paths(&rig, "/shard", ".sst").count, 0);
}

FIBER_TEST(work_on_a_table_that_is_gone_is_refused_or_finds_nothing)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	make_damaged_file(&rig);
	struct partition_watch watch = {0};
	store_watch_partitions(rig.store, rig.table->id, &watch);
	store_set_tables(rig.store, NULL, 0);
	partition_watch_end(&watch);

	assert_error(rig_spread(&rig, KEY_RANGE_ALL, 1, 10), ERROR_INVALID, "does not exist");
	assert_error(rebuild(&rig), ERROR_INVALID, "does not exist");
	assert_false(store_has_damage(rig.store, rig.table->id));
	assert_null(store_stream_once(rig.store, &rig.arena, rig.table, SINCE_EVER));
	assert_int_equal(rig_statistics(&rig).file_count, 0);
	file_salts salts = {0};
	store_list_salts(rig.store, &rig.arena, rig.table->id, &salts);
	assert_int_equal(salts.count, 0);
}

static void
collect_garbage_aside(void *rig)
{
	assert_ok(collect_garbage(rig));
}

FIBER_TEST(work_in_several_compactions_is_reported_as_one)
{
	SCOPED(rig_free) struct store_rig rig;
	rig_init(&rig, "enabled=false");
	rig_open(&rig);
	make_two_files(&rig);
	struct wait_group worker = {0};
	wait_group_spawn(&worker, FIBER_FOREGROUND, collect_garbage_aside, &rig);
	uint64_t reported = 0;
	for (; worker.pending > 0; fiber_sleep(20 * MICROSECOND)) {
		compaction_reports reports = {0};
		store_list_compactions(rig.store, &rig.arena, &reports);
		assert_in_range(reports.count, 0, 1);
		vec_for_each(report, &reports)
			assert_in_range(report->done_bytes, 0, report->total_bytes);
		reported += reports.count;
	}
	assert_true(reported > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(collecting_garbage_changes_no_answer),
		cmocka_unit_test(
			a_scrub_gives_up_only_what_is_damaged_and_leaves_no_copy_on_a_full_disk),
		cmocka_unit_test(a_rebuild_is_all_or_nothing_and_brings_no_deleted_row_back),
		cmocka_unit_test(a_snapshot_has_every_file_or_fails),
		cmocka_unit_test(files_that_a_truncation_cannot_delete_go_at_the_next_start),
		cmocka_unit_test(the_reserve_lets_an_expired_file_go_under_a_full_quota),
		cmocka_unit_test(work_on_a_table_that_is_gone_is_refused_or_finds_nothing),
		cmocka_unit_test(work_in_several_compactions_is_reported_as_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
