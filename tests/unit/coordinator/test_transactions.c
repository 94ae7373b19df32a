/* Transactions, counters and logged batches on simulated clusters, cut off at each step. */
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define QUORUM CONSISTENCY_QUORUM
#define SERIAL CONSISTENCY_SERIAL

#define STEP (50 * MICROSECOND)

static struct scripted_cluster *
cluster_with_tables(uint64_t seed, const char *datacenters, unsigned shards, unsigned factor)
{
	struct scripted_cluster *cluster = scripted_begin(seed, datacenters, shards);
	scripted_run(cluster->nodes, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': %u}",
		     factor);
	scripted_run(cluster->nodes, ONE, "CREATE TABLE ks.t (k int PRIMARY KEY, v int)");
	scripted_run(cluster->nodes, ONE, "CREATE TABLE ks.hits (k int PRIMARY KEY, n counter)");
	return cluster;
}

static const char *
rows_of(struct scripted_query *query)
{
	assert_ok(scripted_await(query)->error);
	return query->rows;
}

/* Cut the power of @query's node after @delay. Returns whether it had been answered. */
static bool
interrupt(struct scripted_query *query, uint64_t delay)
{
	sim_run_for(query->node->cluster->sim, delay);
	scripted_power_cut(query->node);
	assert_ok(query->error);
	return query->done;
}

TEST(what_a_serial_read_has_denied_never_appears)
{
	struct scripted_cluster *cluster = cluster_with_tables(1, "aaa", 1, 3);
	struct scripted_node *nodes = cluster->nodes;
	unsigned denied = 0, answered = 0;
	for (int k = 0; answered < 2; k++) {
		struct scripted_query *insert =
			scripted_send(&nodes[0], QUORUM,
				      "INSERT INTO ks.t (k, v) VALUES (%d, 1) IF NOT EXISTS", k);
		sim_run_for(cluster->sim, (uint64_t)k * 2 * STEP);
		/* It still hears the others, so it may go on to accept its proposal alone. */
		sim_net_block(nodes[0].host, nodes[1].host, true);
		sim_net_block(nodes[0].host, nodes[2].host, true);
		bool was_answered = interrupt(insert, 20 * MILLISECOND);
		sim_net_reset(nodes[0].host, nodes[1].host);
		sim_net_reset(nodes[0].host, nodes[2].host);
		const char *first = rows_of(
			scripted_send(&nodes[2], SERIAL, "SELECT v FROM ks.t WHERE k = %d", k));
		assert_true(!was_answered || strcmp(first, "1") == 0);
		answered += was_answered;
		denied += strcmp(first, "") == 0;

		sim_net_heal(cluster->sim);
		scripted_start(&nodes[0]);
		scripted_block(&nodes[0], &nodes[1 + k / 2 % 2], true);
		assert_rows(first, &nodes[0], SERIAL, "SELECT v FROM ks.t WHERE k = %d", k);
		sim_net_heal(cluster->sim);
	}
	assert_true(denied > 0);
	assert_true(sim_count(cluster->sim, "paxos: open proposal finished") > 0);
	scripted_end(cluster);
}

TEST(contenders_queue_whatever_their_clocks_say)
{
	struct scripted_cluster *cluster = cluster_with_tables(2, "aaa", 2, 3);
	sim_set_clock_skew(cluster->nodes[1].host, 3600 * (int64_t)SECOND);
	sim_set_clock_skew(cluster->nodes[2].host, -(int64_t)SECOND / 2);
	scripted_run(cluster->nodes, QUORUM, "INSERT INTO ks.t (k, v) VALUES (1, 0) IF NOT EXISTS");
	for (int value = 0; value < 5; value++) {
		struct scripted_query *queries[32];
		for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
			queries[i] = scripted_send(&cluster->nodes[(i + value) % 3], QUORUM,
						   "UPDATE ks.t SET v = %d WHERE k = 1 IF v = %d",
						   value + 1, value);
		unsigned winners = 0;
		for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
			winners += strcmp(rows_of(queries[i]), "1") == 0;
		assert_int_equal(winners, 1);
	}
	assert_rows("5", cluster->nodes, QUORUM, "SELECT v FROM ks.t WHERE k = 1");
	assert_int_equal(sim_count(cluster->sim, "paxos: turn lapsed"), 0);
	scripted_end(cluster);
}

TEST(transactions_that_share_a_round_see_each_other)
{
	struct scripted_cluster *cluster = cluster_with_tables(6, "aaa", 1, 3);
	static const struct {
		const char *text, *rows;
	} steps[] = {
		{"INSERT INTO ks.t (k, v) VALUES (1, 1) IF NOT EXISTS", "1"},
		{"INSERT INTO ks.t (k, v) VALUES (1, 9) IF NOT EXISTS", "0 1 1"},
		{"UPDATE ks.t SET v = 2 WHERE k = 1 IF v = 1", "1"},
		{"UPDATE ks.t SET v = 9 WHERE k = 1 IF v = 1", "0 2"},
		{"DELETE FROM ks.t WHERE k = 1 IF v = 2", "1"},
		{"UPDATE ks.t SET v = 9 WHERE k = 1 IF EXISTS", "0"},
		{"INSERT INTO ks.t (k) VALUES (1) IF NOT EXISTS", "1"},
	};
	struct scripted_query *queries[ARRAY_SIZE(steps)];
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		queries[i] = scripted_send(cluster->nodes, QUORUM, "%s", steps[i].text);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		assert_string_equal(rows_of(queries[i]), steps[i].rows);
	assert_int_equal(sim_count(cluster->sim, "paxos: round shared"), ARRAY_SIZE(steps) - 1);
	assert_rows("1 null", &cluster->nodes[1], QUORUM, "SELECT * FROM ks.t");
	scripted_end(cluster);
}

TEST(a_counter_holds_what_was_answered_and_no_more_than_was_sent)
{
	struct scripted_cluster *cluster = cluster_with_tables(3, "aaa", 1, 3);
	long sent = 0, answered = 0;
	for (; answered < 4; sent++) {
		struct scripted_node *node = &cluster->nodes[sent % 3];
		answered += interrupt(
			scripted_send(node, QUORUM, "UPDATE ks.hits SET n = n + 1 WHERE k = 1"),
			(uint64_t)sent * 2 * STEP);
		scripted_start(node);
	}
	const char *total =
		rows_of(scripted_send(cluster->nodes, CONSISTENCY_ALL, "SELECT n FROM ks.hits"));
	assert_in_range(strtol(total, NULL, 10), answered, sent);

	scripted_stop(&cluster->nodes[2]);
	scripted_run(&cluster->nodes[1], QUORUM, "DELETE FROM ks.hits WHERE k = 1");
	scripted_start(&cluster->nodes[2]);
	scripted_run(&cluster->nodes[2], QUORUM, "UPDATE ks.hits SET n = n + 7 WHERE k = 1");
	assert_rows("7", &cluster->nodes[2], QUORUM, "SELECT n FROM ks.hits");
	scripted_end(cluster);
}

static void
interrupt_batches(struct scripted_cluster *cluster, uint64_t time_to_recover)
{
	struct scripted_node *node = cluster->nodes;
	bool answered = false;
	for (int step = 0; !answered; step++) {
		struct buffer inserts = buffer_in(&cluster->arena);
		for (int k = 0; k < 8; k++)
			buffer_printf(&inserts, "INSERT INTO ks.t (k, v) VALUES (%d, %d); ", k,
				      step);
		answered = interrupt(scripted_send(node, ONE, "BEGIN BATCH %s APPLY BATCH",
						   buffer_string(&inserts)),
				     (uint64_t)step * STEP);
		scripted_start(node);
		sim_run_for(cluster->sim, time_to_recover);
		const char *count = rows_of(scripted_send(
			node, ONE, "SELECT count(*) FROM ks.t WHERE v = %d ALLOW FILTERING", step));
		if (answered || strcmp(count, "0") != 0)
			assert_string_equal(count, "8");
	}
	assert_true(sim_count(cluster->sim, "batch: replayed") > 0);
	scripted_end(cluster);
}

TEST(a_logged_batch_is_all_or_none_across_shards)
{
	interrupt_batches(cluster_with_tables(4, "a", 3, 1), 0);
}

TEST(a_logged_batch_is_all_or_none_across_nodes)
{
	interrupt_batches(cluster_with_tables(5, "aaa", 1, 1), 6 * SECOND);
}

TEST(truncate_succeeds_only_when_no_node_can_write_to_the_old_generation)
{
	struct scripted_cluster *cluster = cluster_with_tables(9, "aaa", 1, 3);
	struct scripted_node *nodes = cluster->nodes;
	scripted_block(&nodes[0], &nodes[2], true);
	scripted_block(&nodes[1], &nodes[2], true);
	const struct error *error = scripted_error(nodes, ONE, "TRUNCATE ks.t");
	assert_true(error != NULL && error->code == ERROR_TRUNCATE);

	sim_run_for(cluster->sim, 20 * SECOND);
	scripted_run(nodes, QUORUM, "INSERT INTO ks.t (k, v) VALUES (1, 1)");
	error = scripted_error(nodes, ONE, "TRUNCATE ks.t");
	assert_true(error != NULL && error->code == ERROR_UNAVAILABLE);
	assert_rows("1", nodes, QUORUM, "SELECT v FROM ks.t");

	sim_net_heal(cluster->sim);
	sim_run_for(cluster->sim, 10 * SECOND);
	scripted_run(nodes, ONE, "TRUNCATE ks.t");
	scripted_run(&nodes[2], ONE, "INSERT INTO ks.t (k, v) VALUES (2, 2)");
	assert_rows("2", nodes, CONSISTENCY_ALL, "SELECT v FROM ks.t");
	scripted_end(cluster);
}

TEST(periodic_sync_puts_neither_counters_nor_transactions_at_risk)
{
	struct scripted_cluster *cluster = cluster_with_tables(7, "aaa", 1, 3);
	struct scripted_node *nodes = cluster->nodes;
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&nodes[i]);
		nodes[i].config.store.sync_period_ms = 60000;
		scripted_start(&nodes[i]);
	}
	sim_run_for(cluster->sim, SECOND);
	scripted_run(nodes, QUORUM, "UPDATE ks.hits SET n = n + 5 WHERE k = 1");
	scripted_power_cut(&nodes[0]);
	scripted_start(&nodes[0]);
	sim_run_for(cluster->sim, SECOND);
	scripted_run(nodes, QUORUM, "UPDATE ks.hits SET n = n + 1 WHERE k = 1");
	assert_rows("6", nodes, QUORUM, "SELECT n FROM ks.hits WHERE k = 1");

	assert_rows("1", nodes, QUORUM, "INSERT INTO ks.t (k, v) VALUES (1, 1) IF NOT EXISTS");
	for (size_t i = 0; i < cluster->count; i++)
		scripted_power_cut(&nodes[i]);
	for (size_t i = 0; i < cluster->count; i++)
		scripted_start(&nodes[i]);
	sim_run_for(cluster->sim, SECOND);
	assert_rows("0 1 1", nodes, QUORUM, "INSERT INTO ks.t (k, v) VALUES (1, 2) IF NOT EXISTS");
	scripted_end(cluster);
}

TEST(a_counter_batch_that_has_counted_fails_with_no_error_that_invites_a_retry)
{
	struct scripted_cluster *cluster = cluster_with_tables(8, "ab", 1, 2);
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE,
		     "CREATE KEYSPACE far WITH replication = {'class': 'NetworkTopologyStrategy', "
		     "'b': 1}");
	scripted_run(nodes, ONE, "CREATE TABLE far.hits (k int PRIMARY KEY, n counter)");
	sim_net_block(nodes[0].host, nodes[1].host, true);
	struct error *error =
		scripted_error(nodes, ONE,
			       "BEGIN COUNTER BATCH UPDATE ks.hits SET n = n + 1 WHERE "
			       "k = 1; DELETE FROM far.hits WHERE k = 1; APPLY BATCH");
	assert_rows("1", nodes, ONE, "SELECT n FROM ks.hits WHERE k = 1");
	assert_error(error, ERROR_WRITE_TIMEOUT, "timed out");
	assert_string_equal(error->write_type, "COUNTER");
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_a_serial_read_has_denied_never_appears),
		cmocka_unit_test(
			truncate_succeeds_only_when_no_node_can_write_to_the_old_generation),
		cmocka_unit_test(contenders_queue_whatever_their_clocks_say),
		cmocka_unit_test(transactions_that_share_a_round_see_each_other),
		cmocka_unit_test(a_counter_holds_what_was_answered_and_no_more_than_was_sent),
		cmocka_unit_test(a_logged_batch_is_all_or_none_across_shards),
		cmocka_unit_test(a_logged_batch_is_all_or_none_across_nodes),
		cmocka_unit_test(periodic_sync_puts_neither_counters_nor_transactions_at_risk),
		cmocka_unit_test(
			a_counter_batch_that_has_counted_fails_with_no_error_that_invites_a_retry),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
