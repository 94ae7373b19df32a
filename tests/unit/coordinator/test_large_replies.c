/* Rows that a replica withholds until the coordinator has room for them. */
#include "support/scripted_cluster.h"

#define ALL CONSISTENCY_ALL

static void
write_row(struct scripted_node *node, enum consistency consistency, int key, int number, int bytes)
{
	scripted_run(node, consistency, "INSERT INTO ks.t (k, c, n, v) VALUES (%d, 0, %d, '%0*d')",
		     key, number, bytes, 0);
}

TEST(they_are_read_whole_also_where_replicas_differ_in_their_size)
{
	static const char *const reads[] = {
		"SELECT n FROM ks.t WHERE k = 1 AND c = 0",
		"SELECT n FROM ks.t WHERE k = 1",
		"SELECT n FROM ks.t WHERE k IN (1, 2, 3)",
		"SELECT n FROM ks.t",
	};
	struct scripted_cluster *cluster = scripted_begin(1, "aa", 2);
	struct scripted_node *first = &cluster->nodes[0], *second = &cluster->nodes[1];
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&cluster->nodes[i]);
		cluster->nodes[i].config.coordinator.hinted_handoff_enabled = false;
		cluster->nodes[i].config.coordinator.auto_repair = false;
		scripted_start(&cluster->nodes[i]);
	}
	scripted_run(first, ALL,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': 2}");
	scripted_run(first, ALL,
		     "CREATE TABLE ks.t (k int, c int, n int, v text, PRIMARY KEY (k, c))");
	for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
		write_row(first, ALL, 1, 1, 30000);
		assert_rows("1", first, ALL, "%s", reads[i]);
		assert_rows("1", second, CONSISTENCY_SERIAL, "%s", reads[0]);

		/* The one that is asked for a digest has the larger. */
		scripted_stop(first);
		write_row(second, CONSISTENCY_ONE, 1, 2, 800000);
		scripted_start(first);
		assert_rows("2", first, ALL, "%s", reads[i]);
		scripted_run(first, ALL, "DELETE FROM ks.t WHERE k = 1 AND c = 0");
		assert_rows("", second, ALL, "%s", reads[i]);
	}
	assert_true(sim_count(cluster->sim, "read: digest mismatch") >= ARRAY_SIZE(reads));
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(they_are_read_whole_also_where_replicas_differ_in_their_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
