/* A whole node whose disk fills up. */
#include "support/scripted_cluster.h"

enum {
	VALUE_BYTES = 3000,
	ROWS_MAX = 2000
};

#define ONE CONSISTENCY_ONE

static struct error *
insert(struct scripted_node *node, const char *table, unsigned key)
{
	return scripted_error(node, ONE, "INSERT INTO ks.%s (k, v) VALUES (%u, '%0*d')", table, key,
			      VALUE_BYTES, 0);
}

static void
assert_count(struct scripted_node *node, unsigned count)
{
	const char *expected = arena_printf(&node->cluster->arena, "%u", count);
	assert_rows(expected, node, ONE,
		    "SELECT count(*) FROM ks.kept WHERE k < %u ALLOW FILTERING", count);
}

/* With the log's segments in place, it is flushing that first finds no room. */
static struct scripted_cluster *
begin_nearly_full(uint32_t sync_period_ms, size_t memtable_bytes)
{
	struct scripted_cluster *cluster = scripted_begin(1, "a", 1);
	struct scripted_node *node = cluster->nodes;
	scripted_stop(node);
	node->config.store = (struct store_config){.sync_period_ms = sync_period_ms,
						   .log_segment_bytes = 64 * KIB,
						   .log_total_bytes = MIB,
						   .memtable_bytes = memtable_bytes};
	scripted_start(node);
	scripted_run(node, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': 1}");
	scripted_run(node, ONE,
		     "CREATE TABLE ks.kept (k int PRIMARY KEY, v text) WITH compression = "
		     "{'enabled': false}");
	scripted_run(node, ONE,
		     "CREATE TABLE ks.spare (k int PRIMARY KEY, v text) WITH compression = "
		     "{'enabled': false}");
	for (unsigned key = 0; key < 400; key++)
		assert_ok(insert(node, "spare", key));
	sim_run_for(cluster->sim, 5 * SECOND);
	sim_disk_set_capacity(node->host, sim_disk_bytes_used(node->host));
	return cluster;
}

static void
fill_restart_and_recover(size_t memtable_bytes)
{
	struct scripted_cluster *cluster = begin_nearly_full(0, memtable_bytes);
	struct scripted_node *node = cluster->nodes;
	unsigned written = 0;
	while (written < ROWS_MAX && insert(node, "kept", written) == NULL)
		written++;
	assert_in_range(written, 1, ROWS_MAX - 1);
	assert_count(node, written);

	scripted_power_cut(node);
	scripted_start(node);
	assert_count(node, written);

	scripted_run(node, ONE, "DROP TABLE ks.spare");
	sim_run_for(cluster->sim, 5 * SECOND);
	for (unsigned more = 0; more < 30; more++)
		assert_ok(insert(node, "kept", written++));
	scripted_power_cut(node);
	scripted_start(node);
	assert_count(node, written);
	scripted_end(cluster);
}

TEST(with_full_memtables_a_node_restarts_reads_and_makes_room)
{
	fill_restart_and_recover(32 * KIB);
}

TEST(with_a_full_log_a_node_restarts_reads_and_makes_room)
{
	fill_restart_and_recover(8 * MIB);
}

TEST(periodic_sync_stops_acknowledging_when_the_log_cannot_be_written)
{
	struct scripted_cluster *cluster = begin_nearly_full(10, 8 * MIB);
	struct scripted_node *node = cluster->nodes;
	sim_disk_fail_randomly(node->host, SIM_DISK_WRITE | SIM_DISK_SYNC, 1);
	assert_ok(insert(node, "kept", 0));
	sim_run_for(cluster->sim, SECOND);
	assert_non_null(insert(node, "kept", 1));

	/* What it had acknowledged is made durable once the disk works again. */
	sim_disk_fail_randomly(node->host, SIM_DISK_ANY, 0);
	sim_disk_set_capacity(node->host, UINT64_MAX);
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_ok(insert(node, "kept", 1));
	sim_run_for(cluster->sim, SECOND);
	scripted_power_cut(node);
	scripted_start(node);
	assert_count(node, 2);
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(with_full_memtables_a_node_restarts_reads_and_makes_room),
		cmocka_unit_test(with_a_full_log_a_node_restarts_reads_and_makes_room),
		cmocka_unit_test(periodic_sync_stops_acknowledging_when_the_log_cannot_be_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
