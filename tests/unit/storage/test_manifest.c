#include "support/files_fixture.h"

/* Three flushes, a compaction of several steps that purges, and a drop. */
struct script {
	struct files_fixture fixture;
	struct history history;
	uint64_t acknowledged;
	bool dropped;
	bool retries; /* Otherwise it ends at the first error. */
};

static void
script_init(struct script *script)
{
	*script = (struct script){0};
	fixture_init(&script->fixture);
	script->fixture.config.file_bytes = 12000;
	script->fixture.config.memory_bytes = 0;
	script->fixture.facts.horizon = UINT64_MAX;
	script->history = history_generate(&script->fixture, 5, 3);
}

static void
play(void *arg)
{
	struct script *script = arg;
	struct files_fixture *fixture = &script->fixture;
	script->acknowledged = 0;
	script->dropped = false;
	if (fixture_open(fixture) != NULL)
		return;
	struct error *error = NULL;
	while (script->acknowledged < script->history.count && (error == NULL || script->retries)) {
		error = history_flush(fixture, &script->history);
		script->acknowledged += error == NULL;
		assert_int_equal(table_files_sequence(fixture->files), script->acknowledged);
	}
	if (error == NULL)
		error = table_files_compact(fixture->files, &fixture->arena);
	if (error == NULL && !script->retries) {
		script->dropped = true;
		table_files_drop(fixture->files);
	}
	fixture_close(fixture);
}

static void
check_recovery(void *arg)
{
	struct script *script = arg;
	struct files_fixture *fixture = &script->fixture;
	assert_ok(fixture_open(fixture));
	uint64_t sequence = table_files_sequence(fixture->files);
	if (!script->dropped || sequence != 0)
		assert_in_range(sequence, script->acknowledged, script->acknowledged + 1);
	assert_true(shard_files_max_sequence(fixture->shard) >= script->acknowledged);
	history_check(fixture, &script->history);
	uint64_t file_count = fixture_statistics(fixture).file_count;
	fixture_close(fixture);
	assert_int_equal(fixture_paths(fixture, ".sst").count, file_count);
	assert_int_equal(fixture_paths(fixture, ".tmp").count, 0);
	assert_int_equal(fixture_paths(fixture, ".dropped").count, 0);
}

TEST(a_power_cut_at_any_step_leaves_whole_flushes_and_no_strays)
{
	struct script script;
	script_init(&script);
	uint64_t step = 0;
	for (bool finished = false; !finished; step++) {
		struct sim *sim = simulation_begin(step);
		struct sim_host *host = sim_add_host(sim, 1);
		sim_disk_cut_power_after(host, step);
		finished = sim_call(host, play, &script);
		if (!finished)
			assert_true(sim_call(host, check_recovery, &script));
		simulation_end(sim);
	}
	assert_true(script.dropped && step > 100);
	fixture_free(&script.fixture);
}

TEST(a_failure_at_any_step_loses_nothing_that_was_acknowledged)
{
	struct script script;
	script_init(&script);
	uint64_t step = 0;
	for (bool failed = true; failed; step++) {
		struct sim *sim = simulation_begin(step);
		struct sim_host *host = sim_add_host(sim, 1);
		script.retries = step % 2 == 0;
		sim_disk_fail_once(host, SIM_DISK_ANY, step / 2, step % 3 ? EIO : ENOSPC);
		assert_true(sim_call(host, play, &script));
		failed = script.retries || sim_count(sim, "fault: disk error") > 0;
		sim_disk_fail_once(host, 0, 0, 0);
		sim_power_cut(host);
		assert_true(sim_call(host, check_recovery, &script));
		simulation_end(sim);
	}
	assert_true(step > 200);
	fixture_free(&script.fixture);
}

FIBER_TEST(dropping_frees_a_full_disk_and_keeps_the_highest_sequence)
{
	struct script script;
	script_init(&script);
	struct files_fixture *fixture = &script.fixture;
	assert_ok(fixture_open(fixture));
	assert_ok(history_flush(fixture, &script.history));
	assert_ok(history_flush(fixture, &script.history));
	sim_disk_set_capacity(sim_running_host(), sim_disk_bytes_used(sim_running_host()));
	assert_int_equal(history_flush(fixture, &script.history)->os_error, ENOSPC);
	history_check(fixture, &script.history);

	table_files_drop(fixture->files);
	fixture_close(fixture);
	assert_ok(fixture_open(fixture));
	assert_int_equal(fixture_paths(fixture, "").count, 1);
	assert_int_equal(shard_files_max_sequence(fixture->shard), 2);
	assert_ok(history_flush(fixture, &script.history));
	fixture_free(fixture);
}

static void
flush_and_compact(void *arg)
{
	struct script *script = arg;
	assert_ok(fixture_flush(&script->fixture, script->history.batches[0].image));
	if (!script->dropped)
		assert_ok(table_files_compact(script->fixture.files, &script->fixture.arena));
}

FIBER_TEST(work_under_way_ends_quietly_when_its_table_is_dropped)
{
	struct script script;
	script_init(&script);
	struct files_fixture *fixture = &script.fixture;
	bool interrupted = true;
	for (uint64_t steps = 1; interrupted; steps++) {
		script.dropped = false;
		assert_ok(fixture_open(fixture));
		struct wait_group group = {0};
		uint64_t until = sim_disk_operation_count(sim_running_host()) + steps;
		wait_group_spawn(&group, FIBER_FOREGROUND, flush_and_compact, &script);
		while (group.pending > 0 && sim_disk_operation_count(sim_running_host()) < until)
			fiber_sleep(200 * MICROSECOND);
		interrupted = group.pending > 0;
		script.dropped = true;
		table_files_drop(fixture->files);
		wait_group_wait(&group);
		fixture_close(fixture);
		assert_int_equal(fixture_paths(fixture, "").count,
				 fixture_paths(fixture, "retired").count);
	}
	fixture_free(fixture);
}

FIBER_TEST(other_generations_are_deleted_and_foreign_files_are_not)
{
	struct script script;
	script_init(&script);
	struct files_fixture *fixture = &script.fixture;
	assert_ok(fixture_open(fixture));
	assert_ok(history_flush(fixture, &script.history));
	fixture_close(fixture);
	assert_ok(disk_replace_file(&fixture->arena, FIXTURE_DIRECTORY "/notes-1-2.sst",
				    SLICE_EMPTY));

	fixture->table->generation++;
	assert_ok(fixture_open(fixture));
	assert_int_equal(table_files_sequence(fixture->files), 0);
	fixture_close(fixture);
	disk_listing left = fixture_paths(fixture, ".sst");
	assert_int_equal(left.count, 1);
	assert_string_equal(left.items[0].name, FIXTURE_DIRECTORY "/notes-1-2.sst");
	fixture_free(fixture);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_power_cut_at_any_step_leaves_whole_flushes_and_no_strays),
		cmocka_unit_test(a_failure_at_any_step_loses_nothing_that_was_acknowledged),
		cmocka_unit_test(dropping_frees_a_full_disk_and_keeps_the_highest_sequence),
		cmocka_unit_test(work_under_way_ends_quietly_when_its_table_is_dropped),
		cmocka_unit_test(other_generations_are_deleted_and_foreign_files_are_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
