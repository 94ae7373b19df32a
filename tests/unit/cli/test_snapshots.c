/* Snapshots on whole nodes: power cuts, time, full disks, and writes that are between two nodes. */
#include "coordinator/backup/gather.h"
#include "replica/shard.h"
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

/* Whether the statement returned first. Either way the rows are there, in the table or a snapshot.
 */
static bool
cut_power_during(const char *statement, uint64_t call)
{
	struct scripted_cluster *cluster = scripted_begin(call, "a", 2);
	struct scripted_node *node = cluster->nodes;
	fill_table(node);
	sim_disk_cut_power_after(node->host, call);
	const struct scripted_query *sent = scripted_send(node, ONE, "%s", statement);
	sim_run_for(cluster->sim, SECOND);
	bool has_returned = sent->done && sent->error == NULL;
	sim_disk_cut_power_after(node->host, UINT64_MAX);
	scripted_power_cut(node);
	scripted_start(node);
	sim_run_for(cluster->sim, SECOND);
	const struct scripted_query *count =
		scripted_await(scripted_send(node, ONE, "SELECT count(*) FROM ks.t"));
	bool is_gone = count->error != NULL || strcmp(count->rows, "0") == 0;
	assert_true(is_gone || strtoul(count->rows, NULL, 10) == ROWS);
	assert_int_equal(tally_of(node).partitions, is_gone ? ROWS : 0);
	scripted_end(cluster);
	return has_returned;
}

TEST(no_power_cut_costs_a_drop_or_truncate_its_snapshot)
{
	const char *const statements[] = {"DROP TABLE ks.t", "TRUNCATE ks.t"};
	for (uint64_t call = 0, returned = 0; returned < 4; call++)
		returned += cut_power_during(statements[call % 2], call);
}

TEST(one_that_has_expired_is_not_made_again_from_what_the_log_still_has)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 2);
	struct scripted_node *node = cluster->nodes;
	scripted_stop(node);
	node->config.snapshots.automatic_ttl_ms = 10000;
	for (int is_automatic = 1; is_automatic >= 0; is_automatic--) {
		node->config.snapshots.is_automatic = is_automatic;
		scripted_start(node);
		fill_table(node);
		scripted_run(node, ONE, "DROP TABLE ks.t");
		sim_run_for(cluster->sim, 15 * SECOND);
		scripted_power_cut(node);
		node->config.snapshots.is_automatic = true;
		scripted_start(node);
		sim_run_for(cluster->sim, SECOND);
		assert_int_equal(tally_of(node).snapshots, 0);
		scripted_stop(node);
	}
	scripted_end(cluster);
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

struct backing_up {
	struct scripted_node *node;
	bool is_done;
	struct error *error;
};

static void
back_up(void *arg)
{
	struct backing_up *backup = arg;
	struct backup_plan plan;
	backup->error =
		backup_gather(backup->node->node->clusters[0], &backup->node->cluster->arena,
			      &(struct backup_order){"backup", true, ""}, &plan);
	backup->is_done = true;
}

static void
finish_backup(struct backing_up *backup)
{
	while (!backup->is_done)
		sim_run_for(backup->node->cluster->sim, SECOND);
}

#define NETWORK_TOPOLOGY "WITH replication = {'class': 'NetworkTopologyStrategy', %s}"

static void
create_table(struct scripted_node *node, const char *factors)
{
	scripted_run(node, ONE, "CREATE KEYSPACE ks " NETWORK_TOPOLOGY, factors);
	scripted_run(node, ONE, "CREATE TABLE ks.t (k int PRIMARY KEY)");
}

static void
insert_keys(struct scripted_node *node, enum consistency consistency)
{
	for (unsigned key = 0; key < ROWS; key++)
		scripted_run(node, consistency, "INSERT INTO ks.t (k) VALUES (%u)", key);
}

TEST(a_backup_waits_for_writes_that_are_only_hints)
{
	struct scripted_cluster *cluster = scripted_begin(1, "aab", 1);
	struct scripted_node *holder = &cluster->nodes[1], *owner = &cluster->nodes[2];
	create_table(cluster->nodes, "'b': 1");
	scripted_block(holder, owner, true);
	sim_run_for(cluster->sim, 20 * SECOND);
	insert_keys(holder, CONSISTENCY_ANY);

	struct backing_up refused = {cluster->nodes}, patient = {cluster->nodes};
	sim_spawn(cluster->nodes->host, back_up, &refused);
	finish_backup(&refused);
	assert_non_null(refused.error);
	assert_non_null(strstr(refused.error->message, "still has hints for"));

	sim_spawn(cluster->nodes->host, back_up, &patient);
	sim_run_for(cluster->sim, 5 * SECOND);
	scripted_block(holder, owner, false);
	finish_backup(&patient);
	assert_ok(patient.error);
	assert_int_equal(tally_of(owner).partitions, ROWS);
	scripted_end(cluster);
}

static void
hold_for_a_while(void *mutex)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(mutex);
	fiber_sleep(20 * SECOND);
}

TEST(a_backup_has_what_a_former_owner_hands_over_between_two_snapshots)
{
	struct scripted_cluster *cluster = scripted_begin(1, "aaba", 1);
	struct scripted_node *nodes = cluster->nodes, *owner = &nodes[2], *former = &nodes[3];
	create_table(nodes, "'a': 3");
	scripted_stop(former);
	former->config.coordinator.hinted_handoff_enabled = false;
	scripted_start(former);
	scripted_stop(&nodes[0]);
	scripted_stop(&nodes[1]);
	insert_keys(former, ONE);
	scripted_stop(former);
	scripted_start(&nodes[0]);
	scripted_start(&nodes[1]);
	scripted_run(nodes, ONE, "ALTER KEYSPACE ks " NETWORK_TOPOLOGY, "'a': 0, 'b': 1");
	scripted_block(former, owner, true);
	scripted_start(former);
	sim_run_for(cluster->sim, 20 * SECOND);

	/* The former owner hears of the backup only once the new one has its snapshot. */
	struct backing_up backup = {nodes};
	sim_net_delay(nodes->host, former->host, SECOND);
	sim_spawn(nodes->host, back_up, &backup);
	while (!owner->node->replicas[0]->snapshots.has_expendable && !backup.is_done)
		sim_run_for(cluster->sim, MILLISECOND);
	assert_int_equal(tally_of(former).snapshots, 0);
	struct mutex *lock = &former->node->replicas[0]->snapshots.lock;
	sim_spawn(former->host, hold_for_a_while, lock);
	sim_net_heal(cluster->sim);
	finish_backup(&backup);
	assert_ok(backup.error);
	assert_int_equal(tally_of(owner).partitions + tally_of(former).partitions, ROWS);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_snapshot_outlasts_a_power_cut_once_the_statement_returns_and_then_expires),
		cmocka_unit_test(no_power_cut_costs_a_drop_or_truncate_its_snapshot),
		cmocka_unit_test(
			one_that_has_expired_is_not_made_again_from_what_the_log_still_has),
		cmocka_unit_test(the_oldest_give_way_when_the_disk_runs_short),
		cmocka_unit_test(a_node_that_was_down_takes_its_own),
		cmocka_unit_test(a_backup_waits_for_writes_that_are_only_hints),
		cmocka_unit_test(a_backup_has_what_a_former_owner_hands_over_between_two_snapshots),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
