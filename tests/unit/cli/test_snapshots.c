/* Automatic snapshots on whole nodes: power cuts, time, full disks and nodes that were down. */
#include "replica/snapshots/catalog.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE

enum {
	ROWS = 60
};

struct tally {
	struct scripted_node *node;
	size_t snapshots;
	uint64_t partitions;
};

static void
count_on_disk(void *arg)
{
	struct tally *tally = arg;
	SCOPED(arena_free) struct arena arena = {0};
	const char *root = arena_printf(&arena, "%s/snapshots", tally->node->config.directory);
	snapshot_vec all = {0};
	assert_ok(catalog_list(&arena, root, NULL, &all));
	struct sstable_context context = {0};
	tally->snapshots = all.count;
	vec_for_each(snapshot, &all) {
		assert_false(snapshot->is_damaged || snapshot->is_unfinished);
		const char *folder =
			snapshot_path(&arena, root, snapshot->tag, snapshot->files.table);
		for (size_t i = 0; i < snapshot->files.run_count; i++) {
			for (size_t j = 0; j < snapshot->files.runs[i].count; j++) {
				struct sstable_id id = snapshot->files.runs[i].files[j];
				struct sstable *file;
				assert_ok(sstable_open(&context, &arena,
						       linked_file_path(&arena, folder, id.salt),
						       id, &file));
				tally->partitions += file->facts.partition_count;
				sstable_unref(file);
			}
		}
	}
	codecs_free(&context.codecs);
}

static struct tally
tally_of(struct scripted_node *node)
{
	struct tally tally = {node};
	sim_call(node->host, count_on_disk, &tally);
	return tally;
}

static void
fill_table(struct scripted_node *node)
{
	scripted_run(
		node, ONE,
		"CREATE KEYSPACE IF NOT EXISTS ks WITH replication = {'class': 'SimpleStrategy', "
		"'replication_factor': %zu}",
		node->cluster->count);
	scripted_run(
		node, ONE,
		"CREATE TABLE IF NOT EXISTS ks.t (k int PRIMARY KEY, v text) WITH compression = "
		"{'enabled': false}");
	for (unsigned key = 0; key < ROWS; key++)
		scripted_run(node, CONSISTENCY_ALL,
			     "INSERT INTO ks.t (k, v) VALUES (%u, '%02000d')", key, 0);
}

TEST(a_snapshot_outlasts_a_power_cut_once_the_statement_returns_and_then_expires)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 2);
	struct scripted_node *node = cluster->nodes;
	scripted_stop(node);
	node->config.snapshots.automatic_ttl_ms = 60000;
	scripted_start(node);
	const char *const statements[] = {"TRUNCATE ks.t", "DROP TABLE ks.t"};
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++) {
		fill_table(node);
		scripted_run(node, ONE, "%s", statements[i]);
		scripted_power_cut(node);
		scripted_start(node);
		assert_int_equal(tally_of(node).partitions, (i + 1) * ROWS);
		sim_run_for(cluster->sim, 20 * SECOND);
	}
	sim_run_for(cluster->sim, 30 * SECOND);
	assert_int_equal(tally_of(node).snapshots, 1);
	sim_run_for(cluster->sim, 20 * SECOND);
	assert_int_equal(tally_of(node).snapshots, 0);
	scripted_end(cluster);
}

TEST(a_power_cut_in_any_call_leaves_a_whole_snapshot_or_none)
{
	unsigned whole = 0, none = 0;
	for (uint64_t call = 0; whole < 3; call += 2) {
		struct scripted_cluster *cluster = scripted_begin(call, "a", 2);
		struct scripted_node *node = cluster->nodes;
		fill_table(node);
		sim_disk_cut_power_after(node->host, call);
		scripted_send(node, ONE, "DROP TABLE ks.t");
		sim_run_for(cluster->sim, SECOND);
		sim_disk_cut_power_after(node->host, UINT64_MAX);
		scripted_power_cut(node);
		scripted_start(node);
		sim_run_for(cluster->sim, SECOND);
		struct tally tally = tally_of(node);
		assert_int_equal(tally.partitions, tally.snapshots * ROWS);
		whole += tally.snapshots == 1;
		none += tally.snapshots == 0;
		scripted_end(cluster);
	}
	assert_true(none > 0);
}

TEST(the_oldest_give_way_when_the_disk_runs_short)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 1);
	struct scripted_node *node = cluster->nodes;
	for (int round = 0; round < 3; round++) {
		fill_table(node);
		if (round == 0)
			scripted_run(node, ONE, "INSERT INTO ks.t (k) VALUES (-1)");
		scripted_run(node, ONE, "TRUNCATE ks.t");
	}
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(tally_of(node).partitions, 3 * ROWS + 1);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host) +
						  node->config.snapshots.free_bytes_min - 50 * KIB);
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(tally_of(node).partitions, 2 * ROWS);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host));
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(tally_of(node).snapshots, 0);
	scripted_end(cluster);
}

TEST(a_node_that_was_down_takes_its_own)
{
	struct scripted_cluster *cluster = scripted_begin(1, "aaa", 1);
	fill_table(cluster->nodes);
	scripted_power_cut(&cluster->nodes[2]);
	scripted_run(cluster->nodes, ONE, "DROP KEYSPACE ks");
	scripted_start(&cluster->nodes[2]);
	sim_run_for(cluster->sim, 5 * SECOND);
	for (size_t i = 0; i < cluster->count; i++)
		assert_int_equal(tally_of(&cluster->nodes[i]).partitions, ROWS);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_snapshot_outlasts_a_power_cut_once_the_statement_returns_and_then_expires),
		cmocka_unit_test(a_power_cut_in_any_call_leaves_a_whole_snapshot_or_none),
		cmocka_unit_test(the_oldest_give_way_when_the_disk_runs_short),
		cmocka_unit_test(a_node_that_was_down_takes_its_own),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
