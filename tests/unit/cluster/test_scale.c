/* Many nodes that start at once. An argument gives their number, up to 200. */
#include "support/member_rig.h"

#define IDLE_TIME (10 * SECOND)

static size_t member_count = 24;

struct reading {
	uint64_t requests;
};

static void
read_counters(void *arg)
{
	struct reading *reading = arg;
	vec_for_each(counter, &core_counters()->all)
		if (strcmp(counter->name, "internode_requests_sent") == 0)
			reading->requests += *counter->value;
}

static double
requests_per_node(struct rig_member *members)
{
	struct reading reading = {0};
	for (size_t i = 0; i < member_count; i++)
		assert_true(sim_call(members[i].host, read_counters, &reading));
	return (double)reading.requests / (double)member_count;
}

/* Whether all of the first @count have the same log, and see only each other as up. */
static bool
have_converged(const struct rig_member *members, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct cluster *cluster = members[i].shards[0];
		if (!members[i].is_ready || cluster->state->ring->member_count != member_count ||
		    cluster->state->position != members[0].shards[0]->state->position)
			return false;
		for (size_t j = 0; j < member_count; j++)
			if (!members[j].has_started ||
			    cluster->peers[members[j].shards[0]->self].alive != (j < count))
				return false;
	}
	return true;
}

static double
seconds_to_converge(struct sim *sim, const struct rig_member *members, size_t count)
{
	uint64_t start = sim_now(sim);
	while (!have_converged(members, count)) {
		assert_true(sim_now(sim) - start < 300 * SECOND);
		sim_run_for(sim, 50 * MILLISECOND);
	}
	return (double)(sim_now(sim) - start) / SECOND;
}

TEST(a_crowd_converges_and_each_node_sends_no_more_for_its_size)
{
	struct sim *sim = simulation_begin(1);
	struct rig_member *members = xcalloc(member_count, sizeof(*members));
	for (size_t i = 0; i < member_count; i++) {
		rig_add(&members[i], sim, 1, i ? &members[0] : NULL);
		members[i].config.num_tokens = 1;
		members[i].config.log_entries_kept = 0;
		rig_launch(&members[i]);
	}
	double forming = seconds_to_converge(sim, members, member_count);
	assert_int_equal(members[0].shards[0]->state->ring->token_count, member_count);
	double joined = requests_per_node(members);
	sim_run_for(sim, IDLE_TIME);
	double idle = (requests_per_node(members) - joined) * SECOND / IDLE_TIME;
	assert_true(idle < 13);

	rig_power_cut(&members[member_count - 1]);
	double noticing = seconds_to_converge(sim, members, member_count - 1);
	print_message("%zu nodes: formed in %.1f s with %.0f requests each; idle, %.1f a second; "
		      "all saw a power cut in %.1f s\n",
		      member_count, forming, joined, idle, noticing);
	for (size_t i = 0; i < member_count; i++)
		rig_power_cut(&members[i]);
	simulation_end(sim);
	free(members);
}

int
main(int argc, char **argv)
{
	if (argc > 1)
		member_count = strtoul(argv[1], NULL, 10);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crowd_converges_and_each_node_sends_no_more_for_its_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
