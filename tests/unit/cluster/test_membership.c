#include <stdio.h>

#include "support/member_rig.h"

enum {
	MEMBERS = 6
};

struct fleet {
	struct sim *sim;
	struct rig_member members[MEMBERS];
};

/* All have hosts and the first as their seed; the first @started are running. */
static void
fleet_begin(struct fleet *fleet, size_t started)
{
	fleet->sim = simulation_begin(1);
	for (size_t i = 0; i < MEMBERS; i++)
		rig_add(&fleet->members[i], fleet->sim, 1 + i % 3, i ? &fleet->members[0] : NULL);
	for (size_t i = 0; i < started; i++)
		assert_true(rig_start(&fleet->members[i]));
}

static void
fleet_end(struct fleet *fleet)
{
	for (size_t i = 0; i < MEMBERS; i++)
		rig_stop(&fleet->members[i]);
	simulation_end(fleet->sim);
}

static const struct cluster_state *
state_of(const struct rig_member *member)
{
	return member->shards[0]->state;
}

static bool
sees_alive(const struct rig_member *observer, node_id node)
{
	return observer->shards[0]->peers[node].alive;
}

static void
assert_refused(struct rig_member *member, const char *phrase)
{
	assert_false(rig_start(member));
	if (strstr(member->failure, phrase) == NULL)
		fail_msg("refused with: %s", member->failure);
}

/* One statement, run from the test. */
struct order {
	struct rig_member *member;
	const char *replication_factor;
	const char *table;
	int code; /* -1 if it succeeded. */
};

static void
run_order(void *arg)
{
	struct order *order = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct cluster *cluster = order->member->shards[0];
	struct uuid id;
	struct error *error = order->table ? rig_create_table(cluster, &arena, order->table, &id)
			      : order->replication_factor
				      ? rig_put_keyspace(cluster, &arena, order->replication_factor)
				      : cluster_init(cluster, &arena);
	order->code = error ? (int)error->code : -1;
}

static int
execute(struct order order)
{
	assert_true(sim_call(order.member->host, run_order, &order));
	return order.code;
}

#define put_keyspace(member, factor) execute((struct order){member, .replication_factor = (factor)})
#define create_table(member, name) execute((struct order){member, .table = (name)})
#define init(member) execute((struct order){member})

TEST(nodes_that_start_together_form_one_ring)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 0);
	for (size_t i = MEMBERS; i-- > 0;) {
		fleet.members[i].seed = fleet.members[i / 2].config.listen;
		rig_launch(&fleet.members[i]);
	}
	sim_run_for(fleet.sim, 5 * SECOND);
	for (size_t i = 0; i < MEMBERS; i++) {
		const struct rig_member *member = &fleet.members[i];
		assert_true(member->is_ready);
		assert_int_equal(state_of(member)->ring->token_count, MEMBERS * 4);
		assert_int_equal(state_of(member)->ring->acceptor_count, 5);
		for (size_t j = 0; j < MEMBERS; j++) {
			const struct cluster *last_shard = member->shards[i % 3];
			struct peer peer = last_shard->peers[fleet.members[j].shards[0]->self];
			assert_true(peer.alive);
			assert_int_equal(peer.shard_count, 1 + j % 3);
		}
	}
	assert_int_equal(fleet.members[0].member_events[MEMBER_EVENT_JOINED], MEMBERS - 1);
	assert_int_equal(fleet.members[0].member_events[MEMBER_EVENT_UP], MEMBERS - 1);
}

TEST(a_fleet_waits_for_init_and_founds_one_cluster)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 0);
	struct address seeds[] = {fleet.members[0].config.listen, fleet.members[1].config.listen};
	for (size_t i = 0; i < 3; i++) {
		fleet.members[i].config.seeds = seeds;
		fleet.members[i].config.seed_count = 2;
		rig_launch(&fleet.members[i]);
	}
	sim_run_for(fleet.sim, 3 * SECOND);
	assert_false(fleet.members[0].has_started);
	rig_stop(&fleet.members[2]);
	assert_int_equal(init(&fleet.members[1]), -1);
	assert_int_equal(init(&fleet.members[0]), ERROR_INVALID);
	assert_int_equal(init(&fleet.members[1]), ERROR_INVALID);
	assert_int_equal(state_of(&fleet.members[0])->ring->member_count, 2);
}

TEST(a_node_that_disagrees_is_refused)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 2);
	struct rig_member *member = &fleet.members[1], *stranger = &fleet.members[2];
	stranger->config.cluster_name = "Other";
	assert_refused(stranger, "cluster_name is set to 'Other'");
	stranger->config.cluster_name = NULL;
	stranger->config.partitioner = PARTITIONER_RANDOM;
	assert_refused(stranger, "partitioner is set to");
	stranger->config.partitioner = PARTITIONER_MURMUR3;
	stranger->config.broadcast = member->config.listen;
	assert_refused(stranger, "another member has the address");
	assert_int_equal(state_of(member)->ring->member_count, 2);

	rig_stop(member);
	member->config.rack = "elsewhere";
	assert_refused(member, "cannot move");
	member->config.rack = NULL;
	member->config.partitioner = PARTITIONER_BYTE_ORDERED;
	assert_refused(member, "partitioner is set to");
}

TEST(a_change_that_would_leave_data_with_no_replica_is_refused)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 2);
	struct rig_member *first = &fleet.members[0], *second = &fleet.members[1];
	assert_int_equal(put_keyspace(first, "1"), -1);
	assert_int_equal(create_table(first, "t"), -1);
	second->stored_bytes = 1;
	assert_int_equal(put_keyspace(second, "2"), -1);
	assert_int_equal(put_keyspace(first, "0"), ERROR_CONFIG);
	assert_int_equal(state_of(second)->transition.position, 0);
	second->stored_bytes = 0;
	assert_int_equal(put_keyspace(first, "0"), -1);
}

TEST(a_join_outlasts_its_seed_and_makes_way_if_its_node_stays_down)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 3);
	struct rig_member *seed = &fleet.members[0], *other = &fleet.members[1];
	struct rig_member *newcomer = &fleet.members[3], *next = &fleet.members[4];
	newcomer->is_copying = true;
	rig_launch(newcomer);
	sim_run_for(fleet.sim, SECOND);
	rig_launch(next);
	sim_run_for(fleet.sim, SECOND);
	rig_power_cut(seed);
	rig_power_cut(newcomer);
	sim_run_for(fleet.sim, 500 * SECOND);
	assert_int_equal(state_of(other)->transition.owner, 3);
	assert_false(next->has_started);

	assert_true(sim_run_until(fleet.sim, &next->has_started, 200 * SECOND));
	assert_true(next->is_ready);
	assert_int_equal(state_of(other)->ring->members[3].state, MEMBER_JOINING);
	newcomer->is_copying = false;
	assert_true(rig_start(newcomer));
	assert_int_equal(state_of(other)->ring->token_count, 20);
}

TEST(failures_are_detected_and_recoveries_too)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 3);
	struct rig_member *first = &fleet.members[0], *third = &fleet.members[2];
	third->stored_bytes = 5;
	sim_pause(first->host, 20 * SECOND);
	sim_run_for(fleet.sim, 19 * SECOND);
	assert_false(sees_alive(third, 0));
	sim_run_for(fleet.sim, 4 * SECOND);
	assert_true(sees_alive(third, 0) && sees_alive(first, 2));
	assert_int_equal(first->shards[0]->peers[2].load_bytes, 10);

	sim_net_block(first->host, third->host, true);
	sim_run_for(fleet.sim, 10 * SECOND);
	assert_false(sees_alive(first, 2) || sees_alive(third, 0));
	assert_true(sees_alive(first, 1) && sees_alive(third, 1));
	sim_net_heal(fleet.sim);
	sim_run_for(fleet.sim, 3 * SECOND);
	assert_true(sees_alive(first, 2) && sees_alive(third, 0));

	rig_stop(third);
	assert_false(sees_alive(first, 2));
	sim_set_cores(third->host, 2);
	assert_true(rig_start(third));
	assert_true(sees_alive(first, 2) && sees_alive(third, 0));
	assert_int_equal(first->shards[0]->peers[2].shard_count, 2);

	rig_power_cut(third);
	sim_run_for(fleet.sim, 6 * SECOND);
	assert_false(sees_alive(first, 2));
}

static void
assert_agreement(const struct cluster *cluster)
{
	for (size_t node = 0; node < cluster->state->ring->member_count; node++)
		assert_true(uuid_equal(cluster_schema_version(cluster, (node_id)node),
				       cluster->state->schema->version));
}

TEST(schema_changes_need_a_majority_and_reach_those_who_missed_them)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 3);
	struct rig_member *first = &fleet.members[0], *second = &fleet.members[1];
	struct rig_member *third = &fleet.members[2];
	assert_int_equal(put_keyspace(second, "3"), -1);
	assert_int_equal(third->schema_events, 1);
	assert_agreement(second->shards[1]);
	sim_run_for(fleet.sim, 10 * MILLISECOND);
	assert_agreement(third->shards[2]);
	rig_stop(third);
	for (int i = 0; i < 10; i++) {
		char name[16];
		snprintf(name, sizeof(name), "t%d", i);
		assert_int_equal(create_table(first, name), -1);
		assert_non_null(schema_table(second->shards[1]->state->schema, "ks", name));
	}
	assert_false(uuid_equal(cluster_schema_version(first->shards[0], 2),
				state_of(first)->schema->version));
	rig_stop(second);
	assert_int_equal(create_table(first, "late"), ERROR_UNAVAILABLE);
	assert_int_equal(create_table(first, "t0"), ERROR_ALREADY_EXISTS);

	third->config.listen.port = 7001;
	assert_true(rig_start(third));
	assert_non_null(schema_table(third->shards[2]->state->schema, "ks", "t9"));
	assert_true(sim_count(fleet.sim, "metadata log: snapshot sent") > 0);
	sim_run_for(fleet.sim, 3 * SECOND);
	assert_int_equal(state_of(first)->ring->members[2].address.port, 7001);
	assert_int_equal(create_table(first, "late"), -1);
	assert_non_null(schema_table(state_of(third)->schema, "ks", "late"));
}

TEST(a_node_catches_up_from_members_that_it_never_knew)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 2);
	rig_stop(&fleet.members[1]);
	assert_true(rig_start(&fleet.members[2]) && rig_start(&fleet.members[3]));
	rig_stop(&fleet.members[0]);
	assert_true(rig_start(&fleet.members[1]));
	sim_run_for(fleet.sim, 3 * SECOND);
	assert_int_equal(state_of(&fleet.members[1])->ring->member_count, 4);
	assert_true(sees_alive(&fleet.members[1], 3));
	assert_int_equal(put_keyspace(&fleet.members[3], "3"), -1);
}

TEST(an_entry_that_only_its_proposer_learned_outlives_a_power_cut)
{
	SCOPED(fleet_end) struct fleet fleet;
	fleet_begin(&fleet, 3);
	struct rig_member *members = fleet.members;
	assert_int_equal(put_keyspace(&members[0], "3"), -1);
	uint64_t position = state_of(&members[0])->position;
	struct order order = {&members[0], .table = "t"};
	sim_spawn(members[0].host, run_order, &order);
	while (state_of(&members[0])->position == position)
		sim_run_for(fleet.sim, 5 * MICROSECOND);
	for (size_t i = 0; i < 3; i++)
		rig_power_cut(&members[i]);
	assert_true(rig_start(&members[1]) && rig_start(&members[2]));
	assert_int_equal(state_of(&members[1])->position, position);
	assert_int_equal(create_table(&members[1], "t"), ERROR_ALREADY_EXISTS);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_that_start_together_form_one_ring),
		cmocka_unit_test(a_fleet_waits_for_init_and_founds_one_cluster),
		cmocka_unit_test(a_node_that_disagrees_is_refused),
		cmocka_unit_test(a_change_that_would_leave_data_with_no_replica_is_refused),
		cmocka_unit_test(a_join_outlasts_its_seed_and_makes_way_if_its_node_stays_down),
		cmocka_unit_test(a_node_catches_up_from_members_that_it_never_knew),
		cmocka_unit_test(an_entry_that_only_its_proposer_learned_outlives_a_power_cut),
		cmocka_unit_test(failures_are_detected_and_recoveries_too),
		cmocka_unit_test(schema_changes_need_a_majority_and_reach_those_who_missed_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
