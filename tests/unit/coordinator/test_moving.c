/* Data that changes hands: what is copied, from whom, and what is left behind. */
#include <errno.h>

#include "cluster/change/change.h"
#include "coordinator/state.h"
#include "replica/replica.h"
#include "replica/streaming/remote.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define QUORUM CONSISTENCY_QUORUM
#define ALL CONSISTENCY_ALL

#define REPLICATION "WITH replication = {'class': 'NetworkTopologyStrategy', %s}"
#define ALTER "ALTER KEYSPACE ks " REPLICATION
#define INSERT "INSERT INTO ks.t (k, v) VALUES (%d, 1)"
#define COUNT "SELECT count(*) FROM ks.t"

enum {
	ROWS = 40
};

static struct scripted_cluster *
cluster_with_table(uint64_t seed, const char *datacenters, const char *factors)
{
	struct scripted_cluster *cluster = scripted_begin(seed, datacenters, 2);
	scripted_run(cluster->nodes, ONE, "CREATE KEYSPACE ks " REPLICATION, factors);
	scripted_run(cluster->nodes, ONE,
		     "CREATE TABLE ks.t (k int PRIMARY KEY, v int) WITH gc_grace_seconds = 0");
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&cluster->nodes[i]);
		cluster->nodes[i].config.coordinator.hinted_handoff_enabled = false;
		cluster->nodes[i].config.coordinator.stream_block_bytes = 256;
		scripted_start(&cluster->nodes[i]);
	}
	return cluster;
}

static void
insert_rows(struct scripted_node *node, enum consistency consistency, int first)
{
	for (int k = first; k < first + ROWS; k++)
		scripted_run(node, consistency, INSERT, k);
}

static const struct cluster_state *
state_of(const struct scripted_node *node)
{
	return node->node->clusters[0]->state;
}

struct census {
	struct scripted_node *node;
	struct table_statistics sum;
};

static void
count_shard(void *arg)
{
	struct census *census = arg;
	store_add_statistics(replica_store(census->node->node->replicas[core_index()]),
			     schema_table(state_of(census->node)->schema, "ks", "t")->id,
			     &census->sum);
}

static void
count_shards(void *census)
{
	for (unsigned core = 0; core < core_count(); core++)
		core_call(core, count_shard, census);
}

static uint64_t
partitions_on(struct scripted_node *node)
{
	struct census census = {node};
	assert_true(sim_call(node->host, count_shards, &census));
	return census.sum.partitions;
}

struct command {
	struct scripted_node *node;
	struct change_order order;
	bool recovers;
	struct error *error;
};

static void
run_command(void *arg)
{
	struct command *command = arg;
	struct cluster *cluster = command->node->node->clusters[0];
	struct arena *arena = &command->node->cluster->arena;
	struct transition begun;
	command->error = command->recovers
				 ? cluster_recover(cluster, arena, command->order.members,
						   command->order.force, &begun)
				 : cluster_begin_change(cluster, arena, &command->order, &begun);
	if (command->error == NULL)
		assert_true(
			cluster_await_end(cluster, begun.position, deadline_after(60 * SECOND)));
}

static struct error *
execute(struct command command)
{
	assert_true(sim_call(command.node->host, run_command, &command));
	sim_run_for(command.node->cluster->sim, 3 * SECOND);
	return command.error;
}

#define decommission(node, forced)                                                                 \
	execute((struct command){node, {TRANSITION_DECOMMISSION, .force = (forced)}})
#define remove_nodes(node, names, forced)                                                          \
	execute((struct command){node, {TRANSITION_REMOVE, .members = (names), .force = (forced)}})
#define recover(node, names) execute((struct command){node, {.members = (names)}, true})

static const char *
random_write(struct arena *arena, struct prng *prng, int timestamp)
{
	int k = (int)prng_below(prng, 3), c = (int)prng_below(prng, 60);
	const char *using = arena_printf(arena, "USING TIMESTAMP %d", timestamp);
	struct buffer set = buffer_in(arena);
	for (uint64_t count = prng_below(prng, 4) ? 2 : 150; count > 0; count--)
		buffer_printf(&set, "%d%s", (int)prng_below(prng, 1000), count > 1 ? ", " : "");
	switch (prng_below(prng, 8)) {
	case 0:
	case 1:
		return arena_printf(arena,
				    "DELETE FROM %%s %s WHERE k = %d AND c >%s %d AND c <= %d",
				    using, k, c % 2 ? "=" : "", c, c + (int)prng_below(prng, 12));
	case 2:
		return arena_printf(arena, "UPDATE %%s %s SET shared = shared + {%s} WHERE k = %d",
				    using, buffer_string(&set), k);
	default:
		return arena_printf(arena, "UPDATE %%s %s SET s = %s{%s} WHERE k = %d AND c = %d",
				    using, c % 2 ? "s + " : "", buffer_string(&set), k, c);
	}
}

#define WIDE_COLUMNS "(k int, c int, s set<int>, shared set<int> static, PRIMARY KEY (k, c))"
#define SUMMARY                                                                                    \
	"SELECT k, c, collection_count(s), collection_sum(s), collection_sum(shared) FROM %s"

TEST(partitions_and_rows_larger_than_a_block_arrive_whole)
{
	struct scripted_cluster *cluster = cluster_with_table(1, "abc", "'a': 1, 'c': 1");
	struct scripted_node *node = cluster->nodes;
	scripted_run(node, ONE, "CREATE KEYSPACE still " REPLICATION, "'a': 1");
	const char *tables[] = {"ks.wide", "still.wide"};
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		scripted_run(node, ONE, "CREATE TABLE %s " WIDE_COLUMNS, tables[i]);
	/* The two givers end up with different writes, and so with different places to cut. */
	struct prng prng = {1};
	for (int round = 0; round < 400; round++) {
		if (round == 150)
			scripted_stop(&cluster->nodes[2]);
		if (round == 300) {
			scripted_start(&cluster->nodes[2]);
			scripted_run(node, ONE, ALTER, "'a': 0, 'b': 1, 'c': 0");
			sim_run_for(cluster->sim, 5 * SECOND);
			assert_int_equal(state_of(node)->transition.position, 0);
		}
		/* Later writes are no newer, so they show whether the tombstones came too. */
		const char *text =
			random_write(&cluster->arena, &prng, 1 + (int)prng_below(&prng, 1000));
		const char *blank = strstr(text, "%s");
		for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
			scripted_run(node, ONE, "%.*s%s%s", (int)(blank - text), text, tables[i],
				     blank + 2);
	}
	const char *expected = scripted_await(scripted_send(node, ONE, SUMMARY, tables[1]))->rows;
	assert_true(strlen(expected) > 500);
	assert_rows(expected, node, ONE, SUMMARY, tables[0]);
	assert_true(sim_count(cluster->sim, "streaming: a row was cut") > 10);
	assert_true(sim_count(cluster->sim, "streaming: a partition was cut") > 10);
	assert_true(sim_count(cluster->sim, "streaming: the givers differed") > 0);
	scripted_end(cluster);
}

TEST(a_node_joins_while_another_is_down_and_misses_nothing)
{
	struct scripted_cluster *cluster = cluster_with_table(2, "aaa", "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	/* So slow that no handing over makes up for the copying. */
	nodes[0].config.coordinator.stream_bytes_per_second = 10;
	nodes[1].config.coordinator.stream_bytes_per_second = 10;
	/* Each of the two that stay up lacks rows that the other shares with the third. */
	scripted_stop(&nodes[1]);
	insert_rows(&nodes[0], QUORUM, 0);
	scripted_stop(&nodes[0]);
	scripted_start(&nodes[1]);
	insert_rows(&nodes[1], QUORUM, ROWS);
	scripted_stop(&nodes[2]);
	scripted_start(&nodes[0]);

	struct scripted_node *newcomer = scripted_add(cluster, 'a', 5);
	scripted_start(newcomer);
	assert_rows("80", newcomer, QUORUM, COUNT);
	scripted_end(cluster);
}

TEST(a_range_that_moves_away_and_back_brings_no_deleted_row_with_it)
{
	struct scripted_cluster *cluster = cluster_with_table(3, "abc", "'b': 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE, "CREATE TABLE ks.n (k int PRIMARY KEY, n counter)");
	scripted_run(nodes, ONE, "UPDATE ks.n SET n = n + 5 WHERE k = 0");
	insert_rows(nodes, ONE, 0);
	scripted_run(nodes, ONE, ALTER, "'b': 0, 'c': 1");
	sim_run_for(cluster->sim, SECOND);
	for (int k = 1; k < ROWS; k++)
		scripted_run(nodes, ONE, "DELETE FROM ks.t WHERE k = %d", k);
	scripted_run(nodes, ONE, "UPDATE ks.n SET n = n + 2 WHERE k = 0");
	/* The rows were only ever in its memtables and its log. */
	scripted_power_cut(&nodes[1]);
	scripted_stop(&nodes[2]);
	scripted_start(&nodes[1]);
	assert_int_equal(partitions_on(&nodes[1]), 0);

	scripted_start(&nodes[2]);
	scripted_run(nodes, ONE, ALTER, "'b': 1, 'c': 0");
	scripted_run(nodes, ONE, "UPDATE ks.n SET n = n + 1 WHERE k = 0");
	assert_rows("1", nodes, ONE, COUNT);
	assert_rows("8", nodes, ONE, "SELECT n FROM ks.n");
	scripted_end(cluster);
}

TEST(a_former_owner_that_was_down_hands_over_what_only_it_has)
{
	struct scripted_cluster *cluster = cluster_with_table(4, "bbaaaa", "'a': 3");
	struct scripted_node *nodes = cluster->nodes, *holder = &nodes[5];
	scripted_run(nodes, ONE, ALTER, "'a': 4");
	for (size_t i = 2; i < 5; i++)
		scripted_stop(&nodes[i]);
	insert_rows(holder, ONE, 0);
	scripted_stop(holder);
	for (size_t i = 2; i < 5; i++)
		scripted_start(&nodes[i]);
	scripted_run(nodes, ONE, ALTER, "'a': 0, 'b': 2");
	assert_rows("0", nodes, ALL, COUNT);

	scripted_start(holder);
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(partitions_on(holder), 0);
	assert_rows("40", &nodes[0], ONE, COUNT);
	assert_rows("40", &nodes[1], ONE, COUNT);
	scripted_end(cluster);
}

TEST(a_node_leaves_with_another_down_but_not_with_the_only_copy_of_a_write)
{
	struct scripted_cluster *cluster = scripted_begin(5, "aaabc", 1);
	struct scripted_node *nodes = cluster->nodes, *leaver = &nodes[3];
	scripted_run(nodes, ONE, "CREATE KEYSPACE ks " REPLICATION, "'a': 3");
	scripted_run(nodes, ONE, "CREATE TABLE ks.t (k int PRIMARY KEY, v int)");
	scripted_run(nodes, ONE, "CREATE KEYSPACE lone " REPLICATION, "'c': 1");
	scripted_run(nodes, ONE, "CREATE TABLE lone.t (k int PRIMARY KEY)");
	scripted_stop(&nodes[2]);
	scripted_stop(&nodes[4]);
	insert_rows(leaver, QUORUM, 0);
	scripted_run(leaver, CONSISTENCY_ANY, "INSERT INTO lone.t (k) VALUES (7)");
	assert_ok(decommission(leaver, false));
	scripted_power_cut(leaver);
	scripted_start(leaver);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(leaver->node->admin.mode, NODE_LEAVING);

	scripted_start(&nodes[4]);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(leaver->node->admin.mode, NODE_REMOVED);
	assert_int_equal(state_of(nodes)->ring->members[3].state, MEMBER_REMOVED);
	assert_rows("7", nodes, ONE, "SELECT k FROM lone.t");
	assert_rows("40", nodes, QUORUM, COUNT);
	scripted_end(cluster);
}

TEST(a_change_that_would_lose_data_or_the_majority_is_refused)
{
	struct scripted_cluster *cluster = cluster_with_table(6, "aaabb", "'a': 3, 'b': 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE, "CREATE KEYSPACE lone " REPLICATION, "'b': 1");
	scripted_run(nodes, ONE, "CREATE TABLE lone.t (k int PRIMARY KEY)");
	for (int k = 0; k < ROWS; k++)
		scripted_run(nodes, ONE, "INSERT INTO lone.t (k) VALUES (%d)", k);
	assert_error(decommission(&nodes[2], false), ERROR_CONFIG, "too few nodes would be left");
	assert_error(remove_nodes(nodes, "10.0.0.5", false), ERROR_CONFIG, "is up");
	assert_error(remove_nodes(nodes, "10.0.0.9", false), ERROR_CONFIG, "no member");
	scripted_stop(&nodes[1]);
	scripted_stop(&nodes[2]);
	assert_error(remove_nodes(nodes, "10.0.0.2,10.0.0.3", false), ERROR_CONFIG, "whole quorum");
	assert_error(recover(nodes, "10.0.0.2,10.0.0.3"), ERROR_CONFIG, "which is enough");
	scripted_start(&nodes[1]);
	scripted_start(&nodes[2]);

	scripted_stop(&nodes[4]);
	scripted_run(nodes, ONE, "DROP TABLE ks.t");
	assert_error(remove_nodes(nodes, "10.0.0.5", false), ERROR_CONFIG, "only copy");
	assert_ok(remove_nodes(nodes, "10.0.0.5", true));
	assert_error(decommission(&nodes[3], true), ERROR_CONFIG, "only copy");
	scripted_run(nodes, ONE, "DROP KEYSPACE lone");
	assert_ok(decommission(&nodes[3], false));
	scripted_stop(&nodes[0]);
	assert_error(decommission(&nodes[2], false), ERROR_UNAVAILABLE,
		     "afterwards only 0 of the 1");
	scripted_end(cluster);
}

TEST(the_rest_go_on_when_a_data_centre_takes_the_majority_with_it)
{
	struct scripted_cluster *cluster = cluster_with_table(7, "aaabb", "'a': 3, 'b': 1");
	struct scripted_node *nodes = cluster->nodes, *survivor = &nodes[3];
	const char *lost = "10.0.0.1,10.0.0.2,10.0.0.3";
	insert_rows(nodes, ALL, 0);
	assert_error(recover(survivor, lost), ERROR_CONFIG, "is up");
	for (size_t i = 0; i < 6; i++)
		scripted_block(&nodes[i % 3], &nodes[3 + i / 3], true);
	sim_run_for(cluster->sim, 10 * SECOND);
	/* The side that is cut off still has a majority, and makes history of its own. */
	scripted_run(nodes, ONE, "CREATE TABLE ks.theirs (k int PRIMARY KEY)");
	assert_error(scripted_error(survivor, ONE, ALTER, "'a': 0, 'b': 2"), ERROR_UNAVAILABLE,
		     "Cannot change");
	assert_error(recover(survivor, "10.0.0.1,10.0.0.2"), ERROR_UNAVAILABLE, "10.0.0.3");
	assert_error(recover(&nodes[4], lost), ERROR_CONFIG, "oldest survivor, 10.0.0.4");
	assert_ok(recover(survivor, lost));
	assert_int_equal(state_of(&nodes[4])->incarnation, 2);
	scripted_run(&nodes[4], ONE, ALTER, "'a': 0, 'b': 2");
	assert_rows("40", &nodes[4], ONE, COUNT);

	sim_net_heal(cluster->sim);
	sim_run_for(cluster->sim, 20 * SECOND);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(nodes[i].node->admin.mode, NODE_REMOVED);
		assert_non_null(schema_table(state_of(&nodes[i])->schema, "ks", "theirs"));
	}
	assert_null(schema_table(state_of(survivor)->schema, "ks", "theirs"));
	scripted_power_cut(survivor);
	scripted_start(survivor);
	cluster->seed = survivor->config.cluster.listen;
	scripted_start(scripted_add(cluster, 'b', 1));
	assert_rows("40", survivor, ALL, COUNT);
	scripted_end(cluster);
}

TEST(a_change_that_needs_a_dead_node_makes_way_for_its_replacement_or_removal)
{
	struct scripted_cluster *cluster = cluster_with_table(8, "aaabc", "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	insert_rows(nodes, ALL, 0);
	scripted_stop(&nodes[3]);
	scripted_run(nodes, ONE, ALTER, "'a': 3, 'b': 1");
	assert_int_not_equal(state_of(nodes)->transition.position, 0);
	struct scripted_node *heir = scripted_add(cluster, 'b', 1);
	heir->config.cluster.replaces = "10.0.0.4";
	scripted_start(heir);
	assert_int_equal(state_of(nodes)->ring->members[3].state, MEMBER_REMOVED);
	assert_int_equal(state_of(nodes)->transition.position, 0);

	scripted_stop(heir);
	scripted_stop(&nodes[4]);
	scripted_run(nodes, ONE, ALTER, "'a': 3, 'b': 1");
	assert_error(remove_nodes(nodes, "10.0.0.5", false), ERROR_OVERLOADED, "under way");
	assert_ok(remove_nodes(nodes, "10.0.0.6", false));
	assert_int_equal(state_of(nodes)->ring->members[5].state, MEMBER_REMOVED);
	assert_rows("40", nodes, ALL, COUNT);
	scripted_end(cluster);
}

/* The fourth node is given the table, and its files are damaged halfway through. */
static void
damage_newcomer(struct scripted_cluster *cluster, const char *factors)
{
	struct scripted_node *nodes = cluster->nodes, *newcomer = &nodes[3];
	insert_rows(nodes, ALL, 0);
	scripted_stop(newcomer);
	newcomer->config.coordinator.stream_bytes_per_second = 10;
	scripted_start(newcomer);
	scripted_run(nodes, ONE, ALTER, factors);
	assert_int_not_equal(state_of(nodes)->transition.position, 0);
	scripted_damage(newcomer);
	newcomer->config.coordinator.stream_bytes_per_second = 0;
}

static void
check_newcomer_heals(const char *before, const char *after)
{
	struct scripted_cluster *cluster = cluster_with_table(9, "aaab", before);
	struct scripted_node *nodes = cluster->nodes, *newcomer = &nodes[3];
	damage_newcomer(cluster, after);
	scripted_start(newcomer);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(state_of(nodes)->transition.position, 0);
	assert_true(sim_count(cluster->sim, "repair: damaged range rebuilt") > 0);
	assert_rows("40", newcomer, CONSISTENCY_LOCAL_ONE, COUNT);
	scripted_end(cluster);
}

TEST(a_newcomer_heals_what_has_been_copied_to_it)
{
	check_newcomer_heals("'a': 3", "'a': 3, 'b': 1");
}

TEST(a_newcomer_that_is_to_have_the_only_copy_heals_before_the_change_ends)
{
	check_newcomer_heals("'a': 1", "'a': 0, 'b': 1");
}

TEST(a_change_ends_though_its_newcomer_cannot_heal_yet)
{
	struct scripted_cluster *cluster = cluster_with_table(13, "aaab", "'a': 3");
	struct scripted_node *nodes = cluster->nodes, *newcomer = &nodes[3];
	damage_newcomer(cluster, "'a': 3, 'b': 1");
	scripted_stop(&nodes[2]);
	scripted_start(newcomer);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(state_of(nodes)->transition.position, 0);
	assert_int_equal(sim_count(cluster->sim, "repair: damaged range rebuilt"), 0);
	assert_rows("40", nodes, ONE, COUNT);

	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, 70 * SECOND);
	assert_rows("40", newcomer, CONSISTENCY_LOCAL_ONE, COUNT);
	scripted_end(cluster);
}

TEST(a_former_owner_deletes_nothing_that_the_owner_has_yet_to_sync)
{
	struct scripted_cluster *cluster = cluster_with_table(14, "ab", "'a': 1, 'b': 1");
	struct scripted_node *nodes = cluster->nodes, *owner = &nodes[1];
	scripted_stop(owner);
	owner->config.store.sync_period_ms = 3600 * 1000;
	scripted_start(owner);
	insert_rows(nodes, ALL, 0);
	scripted_run(nodes, ONE, ALTER, "'a': 0, 'b': 1");
	sim_run_for(cluster->sim, 200 * MILLISECOND);
	assert_int_equal(partitions_on(nodes), 0);
	scripted_power_cut(owner);
	scripted_start(owner);
	assert_rows("40", owner, ONE, COUNT);
	scripted_end(cluster);
}

/* The second node is to be given 400 KB, in blocks that are worth a file, over some seconds. */
static struct scripted_cluster *
begin_large_copying(uint64_t seed)
{
	struct scripted_cluster *cluster = scripted_begin(seed, "a", 1);
	struct scripted_node *giver = cluster->nodes, *taker = scripted_add(cluster, 'b', 1);
	taker->config.store.memtable_bytes = 2 * MIB;
	taker->config.coordinator.stream_block_bytes = 16 * KIB;
	taker->config.coordinator.stream_bytes_per_second = 100 * KIB;
	scripted_start(taker);
	scripted_run(giver, ONE, "CREATE KEYSPACE ks " REPLICATION, "'a': 1");
	scripted_run(giver, ONE, "CREATE TABLE ks.t (k int PRIMARY KEY, v int, pad text)");
	for (int k = 0; k < ROWS; k++)
		scripted_run(giver, ONE, "INSERT INTO ks.t (k, v, pad) VALUES (%d, 1, '%10000s')",
			     k, "");
	scripted_send(giver, ONE, ALTER, "'a': 0, 'b': 1");
	sim_run_for(cluster->sim, SECOND);
	assert_int_not_equal(state_of(giver)->transition.position, 0);
	/* So that no handing over makes up for the copying. */
	giver->node->coordinators[0]->config.stream_bytes_per_second = 1;
	return cluster;
}

static void
finish_large_copying(struct scripted_cluster *cluster, const char *count, const char *path)
{
	struct scripted_node *taker = &cluster->nodes[1];
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(state_of(taker)->transition.position, 0);
	assert_true(sim_count(cluster->sim, path) > 0);
	scripted_power_cut(taker);
	scripted_start(taker);
	assert_rows(count, taker, ONE, COUNT);
	scripted_end(cluster);
}

TEST(rows_that_go_straight_into_files_and_writes_beside_them_outlast_a_power_cut)
{
	struct scripted_cluster *cluster = begin_large_copying(16);
	insert_rows(cluster->nodes, ALL, ROWS);
	scripted_run(cluster->nodes, ALL, "DELETE FROM ks.t WHERE k = 0");
	finish_large_copying(cluster, "79", "intake: committed");
}

TEST(rows_whose_file_cannot_be_finished_are_copied_again)
{
	struct scripted_cluster *cluster = begin_large_copying(17);
	sim_disk_fail_once(cluster->nodes[1].host, SIM_DISK_NAME, 0, EIO);
	finish_large_copying(cluster, "40", "intake: failed");
}

TEST(a_view_that_is_made_amid_the_copying_has_every_row)
{
	struct scripted_cluster *cluster = begin_large_copying(18);
	scripted_run(
		cluster->nodes, ONE,
		"CREATE MATERIALIZED VIEW ks.by_v AS SELECT k, v FROM ks.t WHERE v IS NOT NULL "
		"AND k IS NOT NULL PRIMARY KEY (v, k)");
	sim_run_for(cluster->sim, 15 * SECOND);
	assert_rows("40", &cluster->nodes[1], ONE, "SELECT count(*) FROM ks.by_v");
	finish_large_copying(cluster, "40", "intake: failed");
}

struct probe {
	struct scripted_node *node;
	struct error *error;
};

/* Beyond the last partition, where no damaged block is met. */
static void
read_last_piece(void *arg)
{
	struct probe *probe = arg;
	const struct table *table = schema_table(state_of(probe->node)->schema, "ks", "t");
	struct piece piece = {table->id, table->generation,
			      .stripe = stripe_of_shard(0, core_count()),
			      .from = {SLICE_LITERAL("\xff\xff\xff\xff")}};
	struct piece_block block;
	probe->error = piece_read(probe->node->node->replicas[0], &probe->node->cluster->arena,
				  &piece, KIB, deadline_after(SECOND), &block);
}

/* A former owner would delete its copy on the strength of the hash. */
TEST(a_healing_replica_vouches_for_no_rows_since_it_may_yet_drop_them)
{
	struct scripted_cluster *cluster = cluster_with_table(15, "aaa", "'a': 3");
	struct probe probe = {cluster->nodes};
	insert_rows(probe.node, ALL, 0);
	scripted_damage(probe.node);
	scripted_start(probe.node);
	assert_rows("40", probe.node, ONE, COUNT);
	/* It begins within a second, and then waits for a write timeout. */
	sim_run_for(cluster->sim, 1500 * MILLISECOND);
	assert_true(sim_call(probe.node->host, read_last_piece, &probe));
	assert_non_null(probe.error);
	assert_non_null(strstr(probe.error->message, "rebuilding"));

	sim_run_for(cluster->sim, 10 * SECOND);
	assert_true(sim_call(probe.node->host, read_last_piece, &probe));
	assert_ok(probe.error);
	scripted_end(cluster);
}

static void
spoil_each_byte_of_a_block(void *arg)
{
	struct scripted_node *node = arg;
	struct replica *replica = node->node->replicas[0];
	struct arena *arena = &node->cluster->arena;
	const struct table *table = schema_table(state_of(node)->schema, "ks", "t");
	struct piece piece = {table->id, table->generation, .stripe = stripe_of_shard(0, 6),
			      .from = {SLICE_EMPTY}};
	struct piece_block sound;
	assert_ok(piece_fetch(replica, arena, 1, &piece, 4 * KIB, true, &sound));
	struct slice packed = sound.packed;
	assert_ok(piece_prepare(replica, arena, 0, &sound));
	size_t refused = 0;
	for (size_t at = 0; at < packed.len; at++) {
		uint8_t *bytes = memcpy(arena_alloc(arena, packed.len), packed.ptr, packed.len);
		bytes[at] ^= 4;
		struct piece_block block = sound;
		block.image = SLICE_NULL;
		block.packed = slice_of(bytes, packed.len);
		if (piece_prepare(replica, arena, 0, &block) != NULL)
			refused++;
		else
			assert_true(slice_equal(block.image, sound.image));
	}
	assert_true(refused > 50);
}

TEST(a_block_that_was_spoiled_on_its_way_is_refused)
{
	struct scripted_cluster *cluster = cluster_with_table(19, "aa", "'a': 2");
	insert_rows(cluster->nodes, ALL, 0);
	assert_true(sim_call(cluster->nodes->host, spoil_each_byte_of_a_block, cluster->nodes));
	scripted_end(cluster);
}

#define move(node, to) execute((struct command){node, {TRANSITION_MOVE, .tokens = (to)}})

TEST(a_move_needs_tokens_that_are_well_formed_and_free)
{
	struct scripted_cluster *cluster = cluster_with_table(20, "aa", "'a': 1");
	struct scripted_node *nodes = cluster->nodes;
	insert_rows(nodes, ONE, 0);
	assert_ok(move(&nodes[0], "7"));
	assert_ok(move(&nodes[0], "7"));
	assert_error(move(&nodes[1], "1,7"), ERROR_CONFIG, "belongs to 10.0.0.1");
	assert_error(move(&nodes[1], "1,1"), ERROR_CONFIG, "given twice");
	assert_error(move(&nodes[1], "one"), ERROR_CONFIG, "not a token");
	assert_error(move(&nodes[1], ""), ERROR_CONFIG, "tokens");
	assert_rows("40", nodes, ONE, COUNT);
	scripted_end(cluster);
}

TEST(a_node_that_dies_while_it_joins_or_moves_can_be_removed)
{
	struct scripted_cluster *cluster = cluster_with_table(21, "aaaa", "'a': 3");
	struct scripted_node *nodes = cluster->nodes, *joiner = scripted_add(cluster, 'a', 1);
	insert_rows(nodes, ALL, 0);
	joiner->config.coordinator.stream_bytes_per_second = 1;
	scripted_launch(joiner);
	sim_run_for(cluster->sim, 2 * SECOND);
	assert_int_equal(state_of(nodes)->transition.kind, TRANSITION_JOIN);
	scripted_power_cut(joiner);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_ok(remove_nodes(nodes, "10.0.0.5", false));
	assert_int_equal(state_of(nodes)->transition.position, 0);

	sim_spawn(nodes[3].host, run_command,
		  &(struct command){&nodes[3], {TRANSITION_MOVE, .tokens = "7"}});
	while (state_of(nodes)->transition.position == 0)
		sim_run_for(cluster->sim, 100 * MICROSECOND);
	scripted_power_cut(&nodes[3]);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_int_equal(state_of(nodes)->transition.kind, TRANSITION_MOVE);
	assert_ok(remove_nodes(nodes, "10.0.0.4", false));
	assert_int_equal(state_of(nodes)->ring->members[3].state, MEMBER_REMOVED);
	assert_rows("40", nodes, ALL, COUNT);
	scripted_end(cluster);
}

TEST(a_damaged_source_heals_without_the_node_that_is_being_removed)
{
	struct scripted_cluster *cluster = cluster_with_table(10, "aaaa", "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	insert_rows(nodes, ALL, 0);
	scripted_stop(&nodes[3]);
	scripted_damage(nodes);
	scripted_start(nodes);
	assert_ok(remove_nodes(nodes, "10.0.0.4", false));
	assert_true(sim_count(cluster->sim, "repair: damaged range rebuilt") > 0);
	assert_rows("40", nodes, ALL, COUNT);
	scripted_end(cluster);
}

TEST(a_replacement_that_needs_another_dead_node_lets_that_one_be_replaced_first)
{
	struct scripted_cluster *cluster = cluster_with_table(11, "aaaaa", "'a': 5");
	struct scripted_node *nodes = cluster->nodes;
	/* Alone in its rack, it has every range. Its heir is not, so the others gain some. */
	scripted_add(cluster, 'a', 1)->config.cluster.rack = "apart";
	scripted_start(&nodes[5]);
	insert_rows(nodes, ALL, 0);
	scripted_stop(&nodes[4]);
	scripted_stop(&nodes[5]);
	const char *dead[] = {"10.0.0.6", "10.0.0.5"};
	for (size_t i = 0; i < ARRAY_SIZE(dead); i++) {
		struct scripted_node *heir = scripted_add(cluster, 'a', 1);
		heir->config.cluster.replaces = dead[i];
		scripted_launch(heir);
		sim_run_for(cluster->sim, 10 * SECOND);
	}
	assert_int_equal(state_of(nodes)->ring->members[4].state, MEMBER_REMOVED);
	assert_int_equal(state_of(nodes)->ring->members[5].state, MEMBER_REMOVED);
	assert_rows("40", nodes, ALL, COUNT);
	scripted_end(cluster);
}

TEST(a_change_that_was_left_in_doubt_does_not_wait_for_the_next_one)
{
	struct scripted_cluster *cluster = cluster_with_table(12, "aaa", "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE, "CREATE TABLE ks.other (k int PRIMARY KEY)");
	scripted_block(nodes, &nodes[1], true);
	scripted_block(nodes, &nodes[2], true);
	assert_non_null(strstr(scripted_error(nodes, ONE, ALTER, "'a': 2")->message, "may yet"));
	scripted_power_cut(nodes);
	sim_net_heal(cluster->sim);
	scripted_start(nodes);
	sim_run_for(cluster->sim, 10 * SECOND);
	const struct cluster_state *last = state_of(&nodes[2]);
	assert_int_equal(
		last->placements[schema_keyspace(last->schema, "ks")->slot]->replication_factor, 2);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(partitions_and_rows_larger_than_a_block_arrive_whole),
		cmocka_unit_test(a_node_joins_while_another_is_down_and_misses_nothing),
		cmocka_unit_test(a_range_that_moves_away_and_back_brings_no_deleted_row_with_it),
		cmocka_unit_test(a_former_owner_that_was_down_hands_over_what_only_it_has),
		cmocka_unit_test(
			a_node_leaves_with_another_down_but_not_with_the_only_copy_of_a_write),
		cmocka_unit_test(a_change_that_would_lose_data_or_the_majority_is_refused),
		cmocka_unit_test(the_rest_go_on_when_a_data_centre_takes_the_majority_with_it),
		cmocka_unit_test(
			a_change_that_needs_a_dead_node_makes_way_for_its_replacement_or_removal),
		cmocka_unit_test(a_newcomer_heals_what_has_been_copied_to_it),
		cmocka_unit_test(
			a_newcomer_that_is_to_have_the_only_copy_heals_before_the_change_ends),
		cmocka_unit_test(a_change_ends_though_its_newcomer_cannot_heal_yet),
		cmocka_unit_test(a_former_owner_deletes_nothing_that_the_owner_has_yet_to_sync),
		cmocka_unit_test(
			rows_that_go_straight_into_files_and_writes_beside_them_outlast_a_power_cut),
		cmocka_unit_test(rows_whose_file_cannot_be_finished_are_copied_again),
		cmocka_unit_test(a_view_that_is_made_amid_the_copying_has_every_row),
		cmocka_unit_test(a_healing_replica_vouches_for_no_rows_since_it_may_yet_drop_them),
		cmocka_unit_test(a_block_that_was_spoiled_on_its_way_is_refused),
		cmocka_unit_test(a_move_needs_tokens_that_are_well_formed_and_free),
		cmocka_unit_test(a_node_that_dies_while_it_joins_or_moves_can_be_removed),
		cmocka_unit_test(a_damaged_source_heals_without_the_node_that_is_being_removed),
		cmocka_unit_test(
			a_replacement_that_needs_another_dead_node_lets_that_one_be_replaced_first),
		cmocka_unit_test(a_change_that_was_left_in_doubt_does_not_wait_for_the_next_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
