/* Whole nodes on simulated hosts, spoken to through the CQL port. */
#include "cli/client/client.h"
#include "cli/node.h"
#include "support/simulate.h"

struct machine {
	struct sim_host *host;
	struct node_config config;
	struct node *node;
	bool started;
};

static struct machine
add_machine(struct sim *sim, unsigned shards)
{
	struct sim_host *host = sim_add_host(sim, shards);
	struct node_config config = node_config_default("/data", sim_host_address(host), 64 * MIB);
	config.store.log_segment_bytes = 256 * KIB;
	return (struct machine){host, config};
}

static struct error *
open_and_start(struct machine *machine, struct arena *arena)
{
	machine->node = NULL;
	TRY(node_open(arena, &machine->config, &machine->node));
	return node_start(machine->node, arena);
}

static void
start(void *machine)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(open_and_start(machine, &arena));
}

static void
stop(void *arg)
{
	struct machine *machine = arg;
	if (machine->node != NULL)
		node_close(machine->node);
}

static size_t
rows_from(struct machine *machine, const char *text)
{
	SCOPED(arena_free) struct arena arena = {0};
	SCOPED(client_close) struct client *client = NULL;
	struct client_options options = {.version = 4, .timeout_ns = 60 * SECOND};
	assert_ok(client_connect(&arena, machine->config.native.address, &options, &client));
	struct client_statement statement = {slice_of_string(text)};
	struct reply reply;
	assert_ok(client_call(client, &arena, &(struct client_request){&statement, CONSISTENCY_ALL},
			      &reply));
	return reply.row_count;
}

static void
write_rows(void *machine)
{
	rows_from(machine, "CREATE KEYSPACE ks WITH replication = "
			   "{'class': 'SimpleStrategy', 'replication_factor': 1}");
	rows_from(machine, "CREATE TABLE ks.t (k uuid PRIMARY KEY)");
	for (int row = 0; row < 10; row++)
		rows_from(machine, "INSERT INTO ks.t (k) VALUES (uuid())");
}

static void
check_rows(void *machine)
{
	assert_int_equal(rows_from(machine, "SELECT * FROM ks.t"), 10);
}

static void
finish(struct sim *sim)
{
	sim_run_for(sim, SECOND);
	assert_false(sim_has_fibers(sim));
	simulation_end(sim);
}

static uint64_t
run_two_nodes(uint64_t seed)
{
	struct sim *sim = simulation_begin(seed);
	struct machine first = add_machine(sim, 3);
	struct machine second = add_machine(sim, 1);
	second.config.cluster.seeds = &first.config.cluster.listen;
	second.config.cluster.seed_count = 1;
	sim_call(first.host, start, &first);
	sim_call(second.host, start, &second);
	sim_call(second.host, write_rows, &second);
	sim_call(first.host, stop, &first);
	sim_call(first.host, start, &first);
	sim_call(first.host, check_rows, &first);
	sim_call(first.host, stop, &first);
	sim_call(second.host, stop, &second);
	uint64_t digest = sim_digest(sim);
	finish(sim);
	return digest;
}

TEST(two_nodes_restart_stop_cleanly_and_replay_from_their_seed)
{
	assert_int_equal(run_two_nodes(1), run_two_nodes(1));
}

static void
try_to_start_and_stop(void *arg)
{
	struct machine *machine = arg;
	SCOPED(arena_free) struct arena arena = {0};
	machine->started = open_and_start(machine, &arena) == NULL;
	stop(machine);
}

TEST(a_first_start_that_fails_at_any_disk_call_can_be_repeated)
{
	unsigned failed_starts = 0;
	for (uint64_t skip = 0, faults = 1; faults > 0; skip++) {
		struct sim *sim = simulation_begin(skip);
		struct machine machine = add_machine(sim, 2);
		sim_disk_fail_once(machine.host, SIM_DISK_ANY, skip, EIO);
		sim_call(machine.host, try_to_start_and_stop, &machine);
		faults = sim_count(sim, "fault: disk error");
		failed_starts += !machine.started;

		sim_disk_fail_once(machine.host, 0, 0, 0);
		sim_call(machine.host, start, &machine);
		sim_call(machine.host, stop, &machine);
		finish(sim);
	}
	assert_true(failed_starts > 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_nodes_restart_stop_cleanly_and_replay_from_their_seed),
		cmocka_unit_test(a_first_start_that_fails_at_any_disk_call_can_be_repeated),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
