/* A node with SSTables that cannot be opened starts, and is mended. */
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define SHARD "/data/shard-0"

static const char *const strategies[] = {"SizeTiered", "Leveled", "Unified", "TimeWindow"};

static void
drain(void *node)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(node_drain(node, &arena));
}

static void
spoil_footers(void *unused)
{
	(void)unused;
	SCOPED(arena_free) struct arena arena = {0};
	disk_listing listing;
	assert_ok(disk_list(&arena, SHARD, &listing));
	vec_for_each(entry, &listing)
		if (strstr(entry->name, ".sst") != NULL)
			assert_true(sim_disk_damage(sim_running_host(),
						    arena_printf(&arena, SHARD "/%s", entry->name),
						    DISK_ALIGNMENT - 1, SIM_DAMAGE_FLIP_BIT));
}

static struct scripted_cluster *
begin_damaged(const char *datacenters)
{
	struct scripted_cluster *cluster = scripted_begin(1, datacenters, 1);
	struct scripted_node *node = cluster->nodes;
	scripted_run(node, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': %zu}",
		     cluster->count);
	for (size_t i = 0; i < ARRAY_SIZE(strategies); i++) {
		scripted_run(node, ONE,
			     "CREATE TABLE ks.t%zu (k int PRIMARY KEY) WITH gc_grace_seconds = 0 "
			     "AND compaction = {'class': '%sCompactionStrategy'}",
			     i, strategies[i]);
		scripted_run(node, CONSISTENCY_ALL, "INSERT INTO ks.t%zu (k) VALUES (7)", i);
	}
	sim_call(node->host, drain, node->node);
	scripted_stop(node);
	sim_call(node->host, spoil_footers, NULL);
	scripted_start(node);
	sim_run_for(cluster->sim, 120 * SECOND);
	return cluster;
}

static void
assert_whole(struct scripted_node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(strategies); i++)
		assert_rows("7", node, ONE, "SELECT k FROM ks.t%zu", i);
}

TEST(alone_it_fails_reads_and_keeps_the_files_until_a_scrub)
{
	struct scripted_cluster *cluster = begin_damaged("a");
	struct scripted_node *node = cluster->nodes;
	for (size_t i = 0; i < ARRAY_SIZE(strategies); i++) {
		struct error *error =
			scripted_error(node, ONE, "SELECT k FROM ks.t%zu WHERE k = 7", i);
		assert_true(error != NULL && strstr(error->message, ".sst is damaged") != NULL);
	}
	scripted_stop(node);
	node->config.scrubs_at_start = true;
	scripted_start(node);
	assert_whole(node);
	scripted_end(cluster);
}

TEST(with_a_peer_it_mends_itself)
{
	struct scripted_cluster *cluster = begin_damaged("aa");
	scripted_stop(&cluster->nodes[1]);
	assert_whole(cluster->nodes);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(alone_it_fails_reads_and_keeps_the_files_until_a_scrub),
		cmocka_unit_test(with_a_peer_it_mends_itself),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
