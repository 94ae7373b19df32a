/* A start with another number of shards. The simulator's scenarios add crashes and disk errors. */
#include "replica/replica.h"
#include "replica/snapshots/snapshots.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE

static void
create_table(struct scripted_node *node, unsigned replicas)
{
	scripted_run(node, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': %u}",
		     replicas);
	scripted_run(node, ONE,
		     "CREATE TABLE ks.t (k int PRIMARY KEY, v text) WITH read_repair = 'NONE' AND "
		     "compression = {'enabled': false}");
}

static void
insert_rows(struct scripted_node *node, unsigned count, int value_bytes)
{
	for (unsigned key = 0; key < count; key++)
		scripted_run(node, ONE, "INSERT INTO ks.t (k, v) VALUES (%u, '%0*d')", key,
			     value_bytes, 0);
}

static void
stop_and_set_shards(struct scripted_node *node, unsigned shards)
{
	scripted_stop(node);
	sim_set_cores(node->host, shards);
}

struct shard_sums {
	const struct scripted_node *node;
	uint64_t least_sequence;
	uint64_t most_sequence;
	uint64_t hints_delivered;
};

static void
add_shard(void *arg)
{
	struct shard_sums *sums = arg;
	uint64_t sequence = store_sequence(replica_store(sums->node->node->replicas[core_index()]));
	sums->least_sequence = MIN(sums->least_sequence, sequence);
	sums->most_sequence = MAX(sums->most_sequence, sequence);
	sums->hints_delivered += counters_get(core_counters(), "hints_delivered");
}

static void
add_shards(void *sums)
{
	core_call_all(add_shard, sums);
}

static struct shard_sums
sums_of(const struct scripted_node *node)
{
	struct shard_sums sums = {node, UINT64_MAX};
	sim_call(node->host, add_shards, &sums);
	return sums;
}

TEST(hints_are_still_delivered_and_sequences_only_grow)
{
	struct scripted_cluster *cluster = scripted_begin(1, "aa", 3);
	struct scripted_node *keeper = &cluster->nodes[0], *absent = &cluster->nodes[1];
	create_table(keeper, 2);
	scripted_stop(absent);
	insert_rows(keeper, 30, 1);
	sim_run_for(cluster->sim, SECOND);
	uint64_t before = sums_of(keeper).most_sequence;

	stop_and_set_shards(keeper, 40);
	keeper->config.memory_bytes = GIB;
	scripted_start(keeper);
	assert_true(sums_of(keeper).least_sequence > before);
	scripted_start(absent);
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(sums_of(keeper).hints_delivered, 30);
	scripted_stop(keeper);
	assert_rows("30", absent, ONE, "SELECT count(*) FROM ks.t");
	scripted_end(cluster);
}

static void
fail_to_start(void *arg)
{
	struct scripted_node *node = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct node *opened;
	assert_ok(node_open(&arena, &node->config, &opened));
	struct error *error = node_start(opened, &arena);
	assert_true(error != NULL && strstr(error->message, "of free space") != NULL);
	node_close(opened);
}

static void
flush(void *arg)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(node_drain(arg, &arena));
}

static void
take_snapshot(void *arg)
{
	struct node *node = arg;
	SCOPED(arena_free) struct arena arena = {0};
	struct snapshot_order order = {"kept"};
	vec_push(&arena, &order.tables, node->clusters[0]->state->schema->tables[0]->id);
	assert_ok(snapshots_take(node->replicas[0], &arena, &order));
}

TEST(it_needs_room_for_a_few_files_and_refuses_without_that)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 2);
	struct scripted_node *node = cluster->nodes;
	node->config.store = (struct store_config){.log_segment_bytes = 64 * KIB,
						   .log_total_bytes = 256 * KIB,
						   .file_bytes = 32 * KIB};
	scripted_stop(node);
	scripted_start(node);
	create_table(node, 1);
	insert_rows(node, 400, 8000);
	sim_run_for(cluster->sim, 10 * SECOND);
	sim_call(node->host, flush, node->node);
	/* Let it finish what the drain left, which frees space. */
	scripted_stop(node);
	scripted_start(node);
	sim_run_for(cluster->sim, 10 * SECOND);

	stop_and_set_shards(node, 3);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host) + 64 * KIB);
	sim_call(node->host, fail_to_start, node);
	sim_set_cores(node->host, 2);
	scripted_start(node);
	assert_rows("400", node, ONE, "SELECT count(*) FROM ks.t");

	/* A tenth of the data. */
	stop_and_set_shards(node, 3);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host) + 320 * KIB);
	scripted_start(node);
	for (unsigned key = 0; key < 400; key += 7)
		assert_rows("1", node, ONE, "SELECT count(*) FROM ks.t WHERE k = %u", key);
	assert_rows("400", node, ONE, "SELECT count(*) FROM ks.t");

	/* The files of a snapshot stay. */
	sim_disk_set_capacity(node->host, UINT64_MAX);
	sim_run_for(cluster->sim, 10 * SECOND);
	sim_call(node->host, take_snapshot, node->node);
	stop_and_set_shards(node, 2);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host) + MIB);
	sim_call(node->host, fail_to_start, node);
	sim_set_cores(node->host, 3);
	scripted_start(node);
	assert_rows("400", node, ONE, "SELECT count(*) FROM ks.t");
	scripted_end(cluster);
}

TEST(a_large_partition_needs_room_for_all_of_it)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 1);
	struct scripted_node *node = cluster->nodes;
	node->config.store = (struct store_config){.log_segment_bytes = 64 * KIB,
						   .log_total_bytes = 256 * KIB,
						   .file_bytes = 32 * KIB};
	scripted_stop(node);
	scripted_start(node);
	create_table(node, 1);
	scripted_run(node, ONE,
		     "CREATE TABLE ks.wide (k int, c int, v text, PRIMARY KEY (k, c)) WITH "
		     "compression = {'enabled': false}");
	for (unsigned row = 0; row < 256; row++)
		scripted_run(node, ONE, "INSERT INTO ks.wide (k, c, v) VALUES (1, %u, '%0*d')", row,
			     8000, 0);
	sim_call(node->host, flush, node->node);
	scripted_stop(node);
	scripted_start(node);
	sim_run_for(cluster->sim, 10 * SECOND);

	stop_and_set_shards(node, 2);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host) + 512 * KIB);
	sim_call(node->host, fail_to_start, node);
	sim_set_cores(node->host, 1);
	scripted_start(node);
	assert_rows("256", node, ONE, "SELECT count(*) FROM ks.wide");
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hints_are_still_delivered_and_sequences_only_grow),
		cmocka_unit_test(it_needs_room_for_a_few_files_and_refuses_without_that),
		cmocka_unit_test(a_large_partition_needs_room_for_all_of_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
