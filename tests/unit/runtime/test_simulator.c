/* The simulator's faults really happen, and never to what was promised to be safe. */
#include "support/simulate.h"

enum {
	SEEDS = 100,
	BLOCK_BYTES = 4096,
	SECTORS = BLOCK_BYTES / DISK_SECTOR_BYTES,
};

static void
write_block(struct file *file, unsigned index, char fill, bool durable)
{
	SCOPED(arena_free) struct arena arena = {0};
	uint8_t block[BLOCK_BYTES];
	struct slice bytes = slice_of(memset(block, fill, sizeof(block)), sizeof(block));
	assert_ok((durable ? file_write_durable
			   : file_write)(file, &arena, (uint64_t)index * BLOCK_BYTES, bytes));
}

/** Blocks 0 (synced), 1 (not), 2 (behind a failed sync) and 3 (durable) go from 'o' to 'n'. */
static void
overwrite_blocks(void *unused)
{
	(void)unused;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(file_release) struct file *file = NULL;
	SCOPED(file_release) struct file *unnamed = NULL;
	assert_ok(file_open(&arena, "f", FILE_CREATE, &file));
	assert_ok(disk_sync_directory(&arena, "/"));
	for (unsigned index = 0; index < 4; index++)
		write_block(file, index, 'o', true);
	write_block(file, 2, 'n', false);
	sim_disk_fail_once(sim_running_host(), SIM_DISK_SYNC, 0, EIO);
	assert_error(file_sync(file, &arena), ERROR_SERVER, "cannot sync f");
	write_block(file, 0, 'n', false);
	assert_ok(file_sync(file, &arena));
	write_block(file, 1, 'n', false);
	write_block(file, 3, 'n', true);
	assert_ok(file_open(&arena, "unnamed", FILE_CREATE, &unnamed));
}

struct survivors {
	unsigned new_sectors[4];
	bool has_unsynced_name;
};

static void
count_survivors(void *arg)
{
	struct survivors *survivors = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct slice contents;
	*survivors = (struct survivors){0};
	assert_ok(disk_read_file(&arena, "f", &contents));
	assert_int_equal(contents.len, 4 * BLOCK_BYTES);
	for (size_t offset = 0; offset < contents.len; offset += DISK_SECTOR_BYTES)
		survivors->new_sectors[offset / BLOCK_BYTES] += contents.ptr[offset] == 'n';
	assert_ok(disk_read_file(&arena, "unnamed", &contents));
	survivors->has_unsynced_name = !slice_is_null(contents);
}

TEST(a_power_cut_takes_only_unsynced_work_and_a_crash_takes_none)
{
	unsigned outcomes[SECTORS + 1] = {0};
	unsigned names_kept = 0;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct sim *sim = simulation_begin(seed);
		struct sim_host *host = sim_add_host(sim, 1);
		struct survivors after;
		sim_call(host, overwrite_blocks, NULL);
		sim_crash(host);
		sim_call(host, count_survivors, &after);
		assert_true(after.new_sectors[1] == SECTORS && after.new_sectors[2] == SECTORS);
		assert_true(after.has_unsynced_name);

		sim_power_cut(host);
		sim_call(host, count_survivors, &after);
		assert_true(after.new_sectors[0] == SECTORS && after.new_sectors[3] == SECTORS);
		assert_int_equal(after.new_sectors[2], 0);
		outcomes[after.new_sectors[1]]++;
		names_kept += after.has_unsynced_name;
		simulation_end(sim);
	}
	assert_true(outcomes[0] > 0 && outcomes[SECTORS / 2] > 0 && outcomes[SECTORS] > 0);
	assert_in_range(names_kept, 1, SEEDS - 1);
}

static void
replace_for_ever(void *arg)
{
	uint64_t *acknowledged = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct slice contents;
	assert_ok(disk_make_directory(&arena, "a/b"));
	assert_ok(disk_read_file(&arena, "a/b/count", &contents));
	uint64_t stored = 0;
	if (!slice_is_null(contents)) {
		assert_int_equal(contents.len, sizeof(stored));
		memcpy(&stored, contents.ptr, sizeof(stored));
	}
	assert_in_range(stored, *acknowledged, *acknowledged + 1);
	for (uint64_t next = *acknowledged + 1;; *acknowledged = next++)
		assert_ok(disk_replace_file(&arena, "a/b/count", slice_of(&next, sizeof(next))));
}

static uint64_t
run_replacements(uint64_t seed)
{
	struct sim *sim = simulation_begin(seed);
	struct sim_host *host = sim_add_host(sim, 2);
	uint64_t acknowledged = 0;
	for (int round = 0; round < 10; round++) {
		sim_spawn(host, replace_for_ever, &acknowledged);
		sim_run_for(sim, prng_below(sim_prng(sim), 5 * MILLISECOND));
		sim_crash(host);
		sim_disk_cut_power_after(host, prng_below(sim_prng(sim), 30));
		assert_false(sim_call(host, replace_for_ever, &acknowledged));
	}
	assert_int_equal(sim_count(sim, "fault: power cut"), 10);
	assert_true(acknowledged > 0);
	uint64_t digest = sim_digest(sim);
	simulation_end(sim);
	return digest;
}

TEST(a_replaced_file_is_old_or_new_wherever_the_power_fails)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		run_replacements(seed);
}

TEST(a_seed_decides_everything)
{
	assert_int_equal(run_replacements(7), run_replacements(7));
	assert_int_not_equal(run_replacements(7), run_replacements(8));
}

FIBER_TEST(a_call_that_a_signal_interrupts_is_made_again)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(file_release) struct file *file = NULL;
	struct sim_host *host = sim_running_host();
	char read[5] = "";
	sim_disk_fail_once(host, SIM_DISK_ANY, 0, EINTR);
	assert_ok(file_open(&arena, "f", FILE_CREATE, &file));
	sim_disk_fail_once(host, SIM_DISK_ANY, 0, EINTR);
	assert_ok(file_allocate(file, &arena, DISK_ALIGNMENT));
	sim_disk_fail_once(host, SIM_DISK_ANY, 0, EINTR);
	assert_ok(file_write_durable(file, &arena, 0, SLICE_LITERAL("kept")));
	sim_disk_fail_once(host, SIM_DISK_ANY, 0, EINTR);
	assert_ok(file_read(file, &arena, 0, read, 4));
	assert_string_equal(read, "kept");
	assert_int_equal(sim_count(sim_of(host), "fault: disk error"), 4);
}

FIBER_TEST(disks_fill_up_and_go_bad)
{
	struct sim_host *host = sim_running_host();
	SCOPED(arena_free) struct arena arena = {0};
	struct slice contents;
	sim_disk_set_capacity(host, 5);
	assert_error(disk_replace_file(&arena, "f", SLICE_LITERAL("123456")), ERROR_SERVER,
		     "No space");
	assert_ok(disk_replace_file(&arena, "f", SLICE_LITERAL("12345")));
	assert_true(sim_disk_damage(host, "f", 4, SIM_DAMAGE_FLIP_BIT));
	assert_ok(disk_read_file(&arena, "f", &contents));
	assert_int_equal(__builtin_popcount(contents.ptr[4] ^ '5'), 1);
	assert_true(sim_disk_damage(host, "f", 0, SIM_DAMAGE_UNREADABLE));
	assert_error(disk_read_file(&arena, "f", &contents), ERROR_SERVER, "Input/output");
	assert_ok(disk_unlink(&arena, "f"));
	assert_int_equal(sim_disk_bytes_used(host), 0);

	RARE_PATH("a test's path");
	assert_int_equal(sim_count(sim_of(host), "a test's path"), 1);
	int64_t before = clock_wall_us();
	sim_set_clock_skew(host, -(int64_t)SECOND);
	assert_int_equal(clock_wall_us(), before - 1000000);
}

struct conversation {
	struct sim_host *server;
	unsigned heard;
	unsigned echoed;
	int client_error;
};

static void
serve_echo(void *arg)
{
	struct conversation *talk = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct listener *listener;
	assert_ok(listener_open(&arena, address_with_port(sim_host_address(talk->server), 7),
				&listener));
	SCOPED(socket_release) struct socket *socket = listener_accept(listener);
	uint8_t byte;
	while (socket_read_exactly(socket, &arena, &byte, 1, NO_DEADLINE) == NULL)
		talk->heard += (unsigned)socket_try_write(socket, slice_of(&byte, 1));
}

static void
ask_for_echoes(void *arg)
{
	struct conversation *talk = arg;
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(socket_release) struct socket *socket = NULL;
	fiber_sleep(10 * MILLISECOND);
	assert_ok(socket_connect(&arena, NULL, address_with_port(sim_host_address(talk->server), 7),
				 NO_DEADLINE, &socket));
	struct error *error = NULL;
	while (error == NULL || error->os_error == ETIMEDOUT) {
		uint8_t byte;
		fiber_sleep(100 * MILLISECOND);
		error = socket_write(socket, &arena, SLICE_LITERAL("x"), NO_DEADLINE);
		if (error == NULL)
			error = socket_read_exactly(socket, &arena, &byte, 1,
						    deadline_after(SECOND));
		talk->echoed += error == NULL;
	}
	talk->client_error = error->os_error;
}

TEST(partitions_hold_one_way_and_lost_hosts_reset_connections)
{
	for (uint64_t ending = 0; ending < 3; ending++) {
		struct sim *sim = simulation_begin(ending);
		struct sim_host *client = sim_add_host(sim, 1);
		struct conversation talk = {.server = sim_add_host(sim, 1)};
		sim_spawn(talk.server, serve_echo, &talk);
		sim_spawn(client, ask_for_echoes, &talk);
		sim_run_for(sim, SECOND);

		struct conversation before = talk;
		sim_net_block(talk.server, client, true);
		sim_run_for(sim, 5 * SECOND);
		assert_true(talk.heard > before.heard && talk.echoed == before.echoed);
		sim_net_heal(sim);
		sim_run_for(sim, SECOND);
		assert_true(talk.echoed > before.echoed);

		before = talk;
		sim_pause(talk.server, 5 * SECOND);
		sim_run_for(sim, 4 * SECOND);
		assert_true(talk.heard == before.heard && talk.client_error == 0);

		if (ending == 0)
			sim_net_reset(client, talk.server);
		else
			(ending == 1 ? sim_crash : sim_power_cut)(talk.server);
		sim_run_for(sim, 5 * SECOND);
		assert_true(talk.client_error == ECONNRESET || talk.client_error == EPIPE);
		simulation_end(sim);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_power_cut_takes_only_unsynced_work_and_a_crash_takes_none),
		cmocka_unit_test(a_replaced_file_is_old_or_new_wherever_the_power_fails),
		cmocka_unit_test(a_seed_decides_everything),
		cmocka_unit_test(a_call_that_a_signal_interrupts_is_made_again),
		cmocka_unit_test(disks_fill_up_and_go_bad),
		cmocka_unit_test(partitions_hold_one_way_and_lost_hosts_reset_connections),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
