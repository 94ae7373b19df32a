/* Plain reads and writes on simulated clusters, one fault at a time. */
#include "replica/shard.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define QUORUM CONSISTENCY_QUORUM
#define ALL CONSISTENCY_ALL

static struct scripted_cluster *
cluster_with_table(uint64_t seed, const char *datacenters, unsigned shards, const char *factors)
{
	struct scripted_cluster *cluster = scripted_begin(seed, datacenters, shards);
	scripted_run(
		cluster->nodes, ONE,
		"CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', %s}",
		factors);
	scripted_run(cluster->nodes, ONE,
		     "CREATE TABLE ks.t (k int, c int, v int, PRIMARY KEY (k, c))");
	return cluster;
}

static void
assert_short(const struct error *error, enum error_code code, int received, int required)
{
	assert_non_null(error);
	assert_int_equal(error->code, code);
	assert_int_equal(error->received, received);
	assert_int_equal(error->required, required);
}

#define INSERT "INSERT INTO ks.t (k, c, v) VALUES (%d, %d, %d)"

TEST(a_cut_link_stops_only_the_levels_that_cross_it)
{
	struct scripted_cluster *cluster = cluster_with_table(1, "aaabbb", 1, "'a': 3, 'b': 3");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(&nodes[0], ALL, INSERT, 1, 1, 1);
	assert_int_equal(sim_count(cluster->sim, "write: passed on within a data centre"), 1);

	for (size_t a = 0; a < 3; a++)
		for (size_t b = 3; b < 6; b++)
			scripted_block(&nodes[a], &nodes[b], true);
	scripted_run(&nodes[0], CONSISTENCY_LOCAL_QUORUM, INSERT, 1, 2, 2);
	assert_short(scripted_error(&nodes[1], CONSISTENCY_EACH_QUORUM, INSERT, 2, 1, 1),
		     ERROR_WRITE_TIMEOUT, 3, 4);
	sim_run_for(cluster->sim, 30 * SECOND);
	scripted_run(&nodes[4], CONSISTENCY_LOCAL_QUORUM, INSERT, 1, 3, 3);
	assert_rows("1; 3", &nodes[5], CONSISTENCY_LOCAL_QUORUM, "SELECT v FROM ks.t WHERE k = 1");
	assert_short(scripted_error(&nodes[1], CONSISTENCY_EACH_QUORUM, INSERT, 2, 1, 1),
		     ERROR_UNAVAILABLE, 0, 2);
	assert_short(scripted_error(&nodes[1], QUORUM, "SELECT v FROM ks.t"), ERROR_UNAVAILABLE, 3,
		     4);

	sim_net_heal(cluster->sim);
	sim_run_for(cluster->sim, 15 * SECOND);
	for (size_t i = 0; i < cluster->count; i++)
		assert_rows("1; 2; 3", &nodes[i], CONSISTENCY_LOCAL_ONE,
			    "SELECT v FROM ks.t WHERE k = 1");
	assert_rows("1; 2; 3", &nodes[0], CONSISTENCY_EACH_QUORUM,
		    "SELECT v FROM ks.t WHERE k = 1");
	scripted_end(cluster);
}

TEST(quorum_goes_on_past_a_silent_replica)
{
	struct scripted_cluster *cluster = cluster_with_table(2, "aaa", 2, "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	scripted_block(&nodes[0], &nodes[1], true);
	for (int k = 0; k < 20; k++) {
		scripted_run(&nodes[0], QUORUM, INSERT, k, 1, 5);
		assert_rows("5", &nodes[0], QUORUM, "SELECT v FROM ks.t WHERE k = %d", k);
	}
	assert_true(sim_count(cluster->sim, "read: speculative retry") > 0);
	struct error *error = scripted_error(&nodes[0], ALL, "SELECT v FROM ks.t WHERE k = 1");
	assert_short(error, ERROR_READ_TIMEOUT, 2, 3);
	assert_true(error->data_present);
	scripted_end(cluster);
}

TEST(a_replica_that_cannot_write_is_named)
{
	struct scripted_cluster *cluster = cluster_with_table(3, "aa", 1, "'a': 2");
	sim_disk_fail_randomly(cluster->nodes[1].host, SIM_DISK_SYNC, 1);
	struct error *error = scripted_error(cluster->nodes, ALL, INSERT, 1, 1, 1);
	assert_error(error, ERROR_WRITE_FAILURE, "10.0.0.2");
	assert_int_equal(error->failure_count, 1);
	assert_string_equal(error->write_type, "SIMPLE");
	sim_disk_fail_randomly(cluster->nodes[1].host, SIM_DISK_SYNC, 0);
	scripted_end(cluster);
}

TEST(a_hint_alone_satisfies_any_and_survives_a_power_cut)
{
	struct scripted_cluster *cluster = cluster_with_table(4, "ab", 2, "'b': 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_stop(&nodes[1]);
	assert_short(scripted_error(&nodes[0], ONE, INSERT, 1, 1, 1), ERROR_UNAVAILABLE, 0, 1);
	scripted_run(&nodes[0], CONSISTENCY_ANY, INSERT, 1, 2, 2);
	scripted_power_cut(&nodes[0]);

	nodes[0].config.coordinator.max_hints_bytes = 1;
	scripted_start(&nodes[0]);
	assert_short(scripted_error(&nodes[0], CONSISTENCY_ANY, INSERT, 1, 3, 3),
		     ERROR_WRITE_TIMEOUT, 0, 1);
	scripted_start(&nodes[1]);
	sim_run_for(cluster->sim, 3 * SECOND);
	assert_rows("2", &nodes[1], ONE, "SELECT v FROM ks.t");
	assert_int_equal(sim_count(cluster->sim, "hint: handed off"), 1);
	scripted_end(cluster);
}

static const char *
rows_of(struct scripted_node *node, enum consistency consistency, const char *text)
{
	struct scripted_query *query = scripted_await(scripted_send(node, consistency, "%s", text));
	assert_ok(query->error);
	return query->rows;
}

/* Each node misses a third of the changes. A single node with one shard gets them all. */
TEST(scans_of_diverged_replicas_match_one_node)
{
	struct scripted_cluster *model = cluster_with_table(5, "a", 1, "'a': 1");
	struct scripted_cluster *cluster = cluster_with_table(5, "aaaaa", 2, "'a': 3");
	scripted_run(cluster->nodes, ONE, "ALTER TABLE ks.t WITH read_repair = 'NONE'");
	struct prng prng = {5};
	for (size_t i = 0; i < cluster->count; i++) {
		cluster->nodes[i].config.coordinator.hinted_handoff_enabled = false;
		cluster->nodes[i].config.coordinator.auto_repair = false;
		scripted_stop(&cluster->nodes[i]);
		scripted_start(&cluster->nodes[i]);
	}
	for (int down = 0, time = 1; down < 5; down++) {
		scripted_stop(&cluster->nodes[down]);
		for (int i = 0; i < 50; i++, time++) {
			int k = (int)prng_below(&prng, 40), c = (int)prng_below(&prng, 4);
			const char *text =
				prng_below(&prng, 3)
					? arena_printf(&cluster->arena,
						       INSERT " USING TIMESTAMP %d", k, c, time,
						       time)
					: arena_printf(&cluster->arena,
						       "DELETE FROM ks.t USING TIMESTAMP %d WHERE "
						       "k = %d AND c <= %d",
						       time, k, c);
			rows_of(model->nodes, ONE, text);
			rows_of(&cluster->nodes[(down + 1) % 5], QUORUM, text);
		}
		scripted_start(&cluster->nodes[down]);
	}
	static const char *const scans[] = {
		"SELECT * FROM ks.t",
		"SELECT * FROM ks.t LIMIT 20",
		"SELECT * FROM ks.t PER PARTITION LIMIT 1",
		"SELECT DISTINCT k FROM ks.t",
		"SELECT * FROM ks.t WHERE token(k) > token(3) AND v > 100 ALLOW FILTERING",
	};
	for (size_t i = 0; i < ARRAY_SIZE(scans); i++)
		assert_string_equal(rows_of(&cluster->nodes[i], QUORUM, scans[i]),
				    rows_of(model->nodes, ONE, scans[i]));
	assert_true(sim_count(cluster->sim, "read: digest mismatch") > 0);
	assert_int_equal(sim_count(cluster->sim, "read: repair"), 0);
	scripted_end(cluster);
	scripted_end(model);
}

struct compaction {
	struct replica *replica;
	struct table_statistics left;
};

static void
compact(void *arg)
{
	struct compaction *compaction = arg;
	struct store *store = replica_store(compaction->replica);
	struct uuid table = schema_table(compaction->replica->schema, "ks", "t")->id;
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(store_flush(store, &arena, table));
	assert_ok(store_compact(store, &arena, table));
	store_add_statistics(store, table, &compaction->left);
}

static uint64_t
partitions_left_after_a_delete(const char *datacenters)
{
	struct scripted_cluster *cluster = cluster_with_table(6, datacenters, 1, "'a': 2");
	scripted_run(cluster->nodes, ONE, "ALTER TABLE ks.t WITH gc_grace_seconds = 1");
	scripted_run(cluster->nodes, ONE, INSERT, 1, 1, 1);
	scripted_run(cluster->nodes, ONE, "DELETE FROM ks.t WHERE k = 1");
	sim_run_for(cluster->sim, 3 * SECOND);
	struct compaction compaction = {cluster->nodes->node->replicas[0]};
	assert_true(sim_call(cluster->nodes->host, compact, &compaction));
	scripted_end(cluster);
	return compaction.left.partitions;
}

TEST(only_a_node_on_its_own_purges_tombstones)
{
	assert_int_equal(partitions_left_after_a_delete("a"), 0);
	assert_int_equal(partitions_left_after_a_delete("aa"), 1);
}

TEST(writes_that_wait_for_a_silent_replica_become_hints_before_memory_fills)
{
	struct scripted_cluster *cluster = cluster_with_table(7, "aaa", 1, "'a': 3");
	struct scripted_node *nodes = cluster->nodes;
	enum {
		WAVES = 9,
		WRITES = 500
	};
	scripted_block(&nodes[0], &nodes[2], true);
	for (int wave = 0; wave < WAVES; wave++) {
		struct buffer inserts = buffer_in(&cluster->arena);
		for (int i = 0; i < WRITES; i++)
			buffer_printf(&inserts, INSERT "; ", wave * WRITES + i, 1, 1);
		scripted_run(&nodes[0], QUORUM, "BEGIN UNLOGGED BATCH %s APPLY BATCH",
			     buffer_string(&inserts));
	}
	assert_true(sim_count(cluster->sim, "write: straggler hinted early") > 0);
	sim_net_reset(nodes[0].host, nodes[2].host);
	sim_net_heal(cluster->sim);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_rows("4500", &nodes[2], ONE, "SELECT count(*) FROM ks.t");
	scripted_end(cluster);
}

TEST(a_quorum_batch_is_logged_in_another_data_centre_rather_than_on_one_node)
{
	struct scripted_cluster *cluster = scripted_begin(1, "ab", 1);
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, CONSISTENCY_ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		     "'a': 1, 'b': 1}");
	scripted_run(nodes, CONSISTENCY_ONE, "CREATE TABLE ks.t (k int PRIMARY KEY)");
	const char *batch = "BEGIN BATCH INSERT INTO ks.t (k) VALUES (1); "
			    "INSERT INTO ks.t (k) VALUES (2); APPLY BATCH";
	scripted_block(nodes, &nodes[1], true);
	assert_non_null(scripted_error(nodes, CONSISTENCY_QUORUM, "%s", batch));
	assert_rows("0", nodes, CONSISTENCY_LOCAL_ONE, "SELECT count(*) FROM ks.t");
	scripted_run(nodes, CONSISTENCY_LOCAL_QUORUM, "%s", batch);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_link_stops_only_the_levels_that_cross_it),
		cmocka_unit_test(quorum_goes_on_past_a_silent_replica),
		cmocka_unit_test(a_replica_that_cannot_write_is_named),
		cmocka_unit_test(a_hint_alone_satisfies_any_and_survives_a_power_cut),
		cmocka_unit_test(scans_of_diverged_replicas_match_one_node),
		cmocka_unit_test(only_a_node_on_its_own_purges_tombstones),
		cmocka_unit_test(
			writes_that_wait_for_a_silent_replica_become_hints_before_memory_fills),
		cmocka_unit_test(
			a_quorum_batch_is_logged_in_another_data_centre_rather_than_on_one_node),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
