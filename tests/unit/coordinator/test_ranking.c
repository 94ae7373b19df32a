/* Searches whose order rests on what all nodes hold. */
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE

TEST(a_word_is_as_rare_as_it_is_in_the_whole_cluster)
{
	struct scripted_cluster *cluster = scripted_begin(1, "aaa", 1);
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': 1}");
	scripted_run(nodes, ONE, "CREATE TABLE ks.t (k int, c int, body text, PRIMARY KEY (k, c))");
	scripted_run(nodes, ONE,
		     "CREATE CUSTOM INDEX ON ks.t (body) USING 'StorageAttachedIndex' WITH OPTIONS "
		     "= {'index_analyzer': 'standard'}");
	/* Only the node with the second partition holds anything that makes "common" so. */
	for (int c = 0; c < 20; c++)
		scripted_run(nodes, ONE, "INSERT INTO ks.t (k, c, body) VALUES (2, %d, 'common')",
			     c);
	for (int k = 10; k < 20; k++)
		scripted_run(nodes, ONE, "INSERT INTO ks.t (k, c, body) VALUES (%d, 0, 'rare')", k);
	sim_run_for(cluster->sim, 2 * SECOND);
	for (size_t i = 0; i < cluster->count; i++) {
		struct scripted_query *query = scripted_await(scripted_send(
			&nodes[i], ONE,
			"SELECT k FROM ks.t ORDER BY body BM25 OF 'common rare' LIMIT 1"));
		assert_ok(query->error);
		assert_in_range(strtol(query->rows, NULL, 10), 10, 19);
	}
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_word_is_as_rare_as_it_is_in_the_whole_cluster),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
