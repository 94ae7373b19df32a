/* Writes that race a change of replication: the new replicas have them. */
#include "replica/replica.h"
#include "row/key.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define QUORUM CONSISTENCY_QUORUM

#define REPLICATION "WITH replication = {'class': 'NetworkTopologyStrategy', %s}"
#define ALTER "ALTER KEYSPACE ks " REPLICATION
#define INSERT "INSERT INTO ks.t (k, v) VALUES (%d, 1)"
#define SELECT "SELECT v FROM ks.t WHERE k = %d"

static struct scripted_cluster *
cluster_with_table(uint64_t seed, const char *datacenters, const char *factors)
{
	struct scripted_cluster *cluster = scripted_begin(seed, datacenters, 1);
	scripted_run(cluster->nodes, ONE, "CREATE KEYSPACE ks " REPLICATION, factors);
	scripted_run(cluster->nodes, ONE, "CREATE TABLE ks.t (k int PRIMARY KEY, v int)");
	return cluster;
}

TEST(a_write_that_is_only_a_hint_follows_its_partition)
{
	struct scripted_cluster *cluster = cluster_with_table(1, "abc", "'b': 1");
	struct scripted_node *nodes = cluster->nodes;
	sim_net_block(nodes[2].host, nodes[1].host, true);
	scripted_run(&nodes[2], CONSISTENCY_ANY, INSERT, 1);
	scripted_run(nodes, ONE, ALTER, "'a': 1, 'b': 0");
	sim_net_heal(cluster->sim);
	sim_run_for(cluster->sim, 10 * SECOND);
	assert_rows("1", nodes, ONE, SELECT, 1);
	scripted_end(cluster);
}

/* An open stream, which keeps a memtable's memory in use after its flush. */
struct pin {
	struct scripted_node *node;
	struct row_stream *stream;
};

static void
pin_memtable(void *arg)
{
	struct pin *pin = arg;
	struct node *node = pin->node->node;
	const struct table *table = schema_table(node->clusters[0]->state->schema, "other", "t");
	assert_ok(store_stream(replica_store(node->replicas[0]), &pin->node->cluster->arena,
			       table->id, (struct stream_scope){0}, &pin->stream));
}

static void
unpin_memtable(void *arg)
{
	stream_close(&((struct pin *)arg)->stream);
}

TEST(copying_waits_for_a_write_that_waits_for_memory)
{
	struct scripted_cluster *cluster = cluster_with_table(2, "ab", "'a': 1");
	struct scripted_node *node = cluster->nodes;
	scripted_run(node, ONE, "CREATE KEYSPACE other " REPLICATION, "'a': 1");
	scripted_run(node, ONE, "CREATE TABLE other.t (k int PRIMARY KEY, v text)");
	scripted_stop(node);
	node->config.store.memtable_bytes = MIB;
	scripted_start(node);
	sim_run_for(cluster->sim, SECOND);
	scripted_run(node, ONE, "INSERT INTO other.t (k) VALUES (0)");
	struct pin pin = {node};
	assert_true(sim_call(node->host, pin_memtable, &pin));
	scripted_run(node, ONE, "INSERT INTO other.t (k, v) VALUES (1, '%*s')", 1100 << 10, "");
	sim_run_for(cluster->sim, 100 * MILLISECOND);

	struct scripted_query *insert = scripted_send(node, ONE, INSERT, 1);
	struct scripted_query *alter = scripted_send(node, ONE, ALTER, "'a': 0, 'b': 1");
	sim_run_for(cluster->sim, SECOND);
	assert_false(insert->done || alter->done);
	assert_true(sim_call(node->host, unpin_memtable, &pin));
	assert_ok(scripted_await(insert)->error);
	assert_ok(scripted_await(alter)->error);
	assert_rows("1", node + 1, ONE, SELECT, 1);
	scripted_end(cluster);
}

TEST(a_write_during_a_change_needs_the_replica_that_stays)
{
	struct scripted_cluster *cluster = cluster_with_table(3, "abcd", "'a': 1, 'b': 1, 'c': 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_send(&nodes[3], ONE, ALTER, "'a': 0, 'b': 0, 'c': 1");
	while (nodes[2].node->clusters[0]->state->transition.position == 0)
		sim_run_for(cluster->sim, 20 * MICROSECOND);
	/* The change now waits for its owner, which is no replica. */
	scripted_power_cut(&nodes[3]);

	scripted_run(&nodes[1], QUORUM, INSERT, 1);
	sim_net_block(nodes[1].host, nodes[2].host, true);
	struct error *timeout = scripted_error(&nodes[1], QUORUM, INSERT, 2);
	assert_int_not_equal(nodes[2].node->clusters[0]->state->transition.position, 0);
	sim_net_heal(cluster->sim);
	scripted_start(&nodes[3]);
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(nodes[2].node->clusters[0]->state->transition.position, 0);
	assert_rows("1", &nodes[2], QUORUM, SELECT, 1);
	assert_non_null(timeout);
	assert_int_equal(timeout->code, ERROR_WRITE_TIMEOUT);
	scripted_end(cluster);
}

TEST(a_write_whose_relay_answers_late_is_planned_again)
{
	struct scripted_cluster *cluster = cluster_with_table(4, "abbb", "'b': 3");
	struct scripted_node *nodes = cluster->nodes;
	const struct cluster *own = nodes[0].node->clusters[0];
	const struct table *table = schema_table(own->state->schema, "ks", "t");
	struct slice key = slice_of((uint8_t[]){0, 0, 0, 1}, 4), partition;
	assert_ok(partition_encode(&cluster->arena, own->partitioner, table, &key, &partition));
	const node_id *replicas =
		placement_replicas(cluster_state_placement(own->state, table), partition)->nodes;
	struct scripted_node *relay = &nodes[replicas[0]], *other = &nodes[replicas[1]];

	assert_rows("", nodes, CONSISTENCY_ALL, SELECT, 1);
	sim_net_block(nodes[0].host, relay->host, true);
	struct scripted_query *insert = scripted_send(nodes, QUORUM, INSERT, 1);
	struct scripted_query *alter = scripted_send(other, ONE, ALTER, "'a': 1, 'b': 0");
	sim_run_for(cluster->sim, 500 * MILLISECOND);
	assert_false(insert->done);
	sim_net_heal(cluster->sim);
	assert_ok(scripted_await(insert)->error);
	assert_ok(scripted_await(alter)->error);
	assert_rows("1", nodes, QUORUM, SELECT, 1);
	scripted_end(cluster);
}

TEST(a_write_that_was_sent_is_not_then_called_unavailable)
{
	struct scripted_cluster *cluster = cluster_with_table(5, "abc", "'a': 1, 'b': 1, 'c': 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE, "CREATE KEYSPACE other " REPLICATION, "'c': 1");
	scripted_run(nodes, ONE, "CREATE TABLE other.t (k int PRIMARY KEY)");
	assert_rows("", nodes, CONSISTENCY_ALL, SELECT, 1);
	sim_net_block(nodes[0].host, nodes[1].host, true);
	struct scripted_query *insert = scripted_send(nodes, CONSISTENCY_ALL, INSERT, 1);
	sim_run_for(cluster->sim, 10 * MILLISECOND);
	scripted_run(&nodes[2], ONE, "ALTER KEYSPACE other " REPLICATION, "'b': 1, 'c': 1");
	scripted_stop(&nodes[2]);
	assert_false(insert->done);
	sim_net_heal(cluster->sim);
	assert_error(scripted_await(insert)->error, ERROR_WRITE_TIMEOUT, "timed out");
	assert_rows("1", nodes, ONE, SELECT, 1);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_that_is_only_a_hint_follows_its_partition),
		cmocka_unit_test(copying_waits_for_a_write_that_waits_for_memory),
		cmocka_unit_test(a_write_during_a_change_needs_the_replica_that_stays),
		cmocka_unit_test(a_write_whose_relay_answers_late_is_planned_again),
		cmocka_unit_test(a_write_that_was_sent_is_not_then_called_unavailable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
