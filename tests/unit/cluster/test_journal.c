#include "cluster/log/journal.h"
#include "support/simulate.h"

#define PATH "/metadata/metadata.log"

/* Record N has N * 97 bytes, each of them N. */
struct run {
	size_t target;
	size_t acknowledged;
	size_t recovered;
	uint64_t end;
	int os_error;
};

static struct journal_record
record_number(struct arena *arena, size_t number)
{
	size_t size = number * 97;
	return (struct journal_record){
		1, slice_of(memset(arena_alloc(arena, size), (int)number, size), size)};
}

static struct error *
recover_and_extend(struct run *run, struct arena *arena)
{
	SCOPED(journal_close) struct journal journal;
	journal_records records = {0};
	TRY(journal_open(&journal, arena, "/metadata", &records));
	run->recovered = records.count;
	assert_in_range(records.count, run->acknowledged, run->acknowledged + 1);
	for (size_t i = 0; i < records.count; i++)
		assert_slice_equal(records.items[i].body, record_number(arena, i).body);
	run->acknowledged = records.count;
	while (records.count < run->target) {
		struct journal_record record = record_number(arena, records.count);
		vec_push(arena, &records, record);
		if (journal.file == NULL || records.count % 7 == 0)
			TRY(journal_replace(&journal, arena, &records));
		else
			TRY(journal_append(&journal, arena, record));
		run->acknowledged = records.count;
	}
	run->end = journal.end;
	return NULL;
}

static void
run_journal(void *arg)
{
	struct run *run = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = recover_and_extend(run, &arena);
	run->os_error = error ? error->os_error : 0;
}

TEST(acknowledged_records_survive_power_cuts_and_errors)
{
	uint64_t torn_tails = 0;
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct sim *sim = simulation_begin(seed);
		struct sim_host *host = sim_add_host(sim, 1);
		struct run run = {.target = 24};
		while (run.acknowledged < run.target) {
			uint64_t skip = prng_below(sim_prng(sim), 30);
			if (prng_one_in(sim_prng(sim), 3))
				sim_disk_fail_once(host, SIM_DISK_ANY, skip, EIO);
			else
				sim_disk_cut_power_after(host, skip);
			if (sim_call(host, run_journal, &run))
				assert_int_not_equal(run.os_error, EBADMSG);
		}
		torn_tails += sim_count(sim, "metadata log: torn tail");
		simulation_end(sim);
	}
	assert_true(torn_tails > 0);
}

TEST(damage_to_any_record_is_reported)
{
	for (uint64_t offset = 0, end = 1; offset < end; offset += 17) {
		struct sim *sim = simulation_begin(offset);
		struct sim_host *host = sim_add_host(sim, 1);
		struct run run = {.target = 4};
		assert_true(sim_call(host, run_journal, &run));
		end = run.end;
		assert_true(
			sim_disk_damage(host, PATH, offset,
					offset % 2 ? SIM_DAMAGE_FLIP_BIT : SIM_DAMAGE_ZERO_SECTOR));
		assert_true(sim_call(host, run_journal, &run));
		assert_int_equal(run.os_error, EBADMSG);
		simulation_end(sim);
	}
}

TEST(a_full_disk_still_takes_small_records)
{
	struct sim *sim = simulation_begin(1);
	struct sim_host *host = sim_add_host(sim, 1);
	struct run run = {.target = 1};
	assert_true(sim_call(host, run_journal, &run));
	sim_disk_set_capacity(host, sim_disk_bytes_used(host));
	run.target = 6;
	assert_true(sim_call(host, run_journal, &run));
	assert_int_equal(run.acknowledged, 6);
	simulation_end(sim);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(acknowledged_records_survive_power_cuts_and_errors),
		cmocka_unit_test(damage_to_any_record_is_reported),
		cmocka_unit_test(a_full_disk_still_takes_small_records),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
