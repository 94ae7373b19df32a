/* What repair sends and what it costs, on simulated clusters of one, two and three shards. */
#include "coordinator/repair/records.h"
#include "coordinator/repair/state.h"
#include "replica/floors.h"
#include "replica/repair/place.h"
#include "row/key.h"
#include "storage/compaction/control.h"
#include "support/scripted_cluster.h"

#define ONE CONSISTENCY_ONE
#define QUORUM CONSISTENCY_QUORUM
#define ALL CONSISTENCY_ALL
#define A_FEW_ROUNDS (40 * SECOND)

static struct scripted_cluster *
unhinted_cluster(uint64_t seed, const char *columns, const char *options)
{
	struct scripted_cluster *cluster = scripted_begin(seed, "aaa", 1);
	for (size_t i = 0; i < cluster->count; i++) {
		cluster->nodes[i].config.coordinator.hinted_handoff_enabled = false;
		scripted_stop(&cluster->nodes[i]);
		scripted_start(&cluster->nodes[i]);
	}
	sim_run_for(cluster->sim, SECOND);
	scripted_run(cluster->nodes, ONE,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': 3}");
	scripted_run(cluster->nodes, ONE,
		     "CREATE TABLE ks.t (k int, c int, %s, PRIMARY KEY (k, c)) WITH %s", columns,
		     options);
	return cluster;
}

struct shard_call {
	struct scripted_node *node;
	void (*fn)(struct coordinator *coordinator, const struct replica_table *table,
		   uint64_t *sum);
	uint64_t sum;
};

static void
call_shard(void *arg)
{
	struct shard_call *call = arg;
	struct coordinator *coordinator = call->node->node->coordinators[core_index()];
	const struct table *table = schema_table(coordinator->replica->schema, "ks", "t");
	call->fn(coordinator, replica_find_table(coordinator->replica, table->id), &call->sum);
}

static void
call_shards(void *arg)
{
	core_call_all(call_shard, arg);
}

static uint64_t
on_shards(struct scripted_node *node,
	  void (*fn)(struct coordinator *, const struct replica_table *, uint64_t *))
{
	struct shard_call call = {node, fn};
	assert_true(sim_call(node->host, call_shards, &call));
	return call.sum;
}

static void
add_size(struct store *store, struct uuid table, uint64_t *sum)
{
	struct table_statistics statistics = {0};
	store_add_statistics(store, table, &statistics);
	*sum += statistics.memtable_bytes + statistics.file_bytes;
}

static void
compact(struct coordinator *coordinator, const struct replica_table *table, uint64_t *size)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct uuid id = table->table->id;
	assert_ok(store_flush(coordinator->store, &arena, id));
	assert_ok(store_compact(coordinator->store, &arena, id));
	add_size(coordinator->store, id, size);
}

static void
flush(struct coordinator *coordinator, const struct replica_table *table,
      __attribute__((unused)) uint64_t *sum)
{
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(store_flush(coordinator->store, &arena, table->table->id));
}

static void
measure(struct coordinator *coordinator, const struct replica_table *table, uint64_t *size)
{
	add_size(coordinator->store, table->table->id, size);
}

static void
measure_paxos(struct coordinator *coordinator, const struct replica_table *table, uint64_t *size)
{
	add_size(coordinator->store, table->paxos->id, size);
}

/* Of the running nodes, since each started. */
static struct repair_statistics
statistics_of(const struct scripted_cluster *cluster)
{
	struct repair_statistics sum = {0};
	for (size_t i = 0; i < cluster->count; i++) {
		const struct node *node = cluster->nodes[i].node;
		for (size_t shard = 0; node != NULL && shard <= i; shard++) {
			const struct repair_statistics *own =
				&node->coordinators[shard]->repair->statistics;
			repair_totals_add(&sum.totals, &own->totals);
			sum.rounds += own->rounds;
			sum.confirmations += own->confirmations;
		}
	}
	return sum;
}

/* Rows @first to @end of partition @k, or of as many partitions if that is negative. */
static void
load(struct scripted_cluster *cluster, int k, int first, int end)
{
	for (int at = first; at < end;) {
		SCOPED(buffer_free) struct buffer inserts = {0};
		for (int last = MIN(end, at + 50); at < last; at++)
			buffer_printf(&inserts,
				      "INSERT INTO ks.t (k, c, v) VALUES (%d, %d, '%400s'); ",
				      k < 0 ? at : k, at, "");
		scripted_run(cluster->nodes, ALL, "BEGIN UNLOGGED BATCH %s APPLY BATCH",
			     buffer_string(&inserts));
	}
}

static void
check_only_differences_go(int k, int differing)
{
	const int rows = 20000;
	struct scripted_cluster *cluster = unhinted_cluster(1, "v text, n int", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	load(cluster, k, 0, rows / 2);
	scripted_stop(&nodes[1]);
	for (int c = 7; c < rows / 2; c += rows / 2 / differing)
		scripted_run(nodes, QUORUM, "UPDATE ks.t SET n = 1 WHERE k = %d AND c = %d",
			     k < 0 ? c : k, c);
	scripted_start(&nodes[1]);
	load(cluster, k, rows / 2, rows);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);

	assert_rows(arena_printf(&cluster->arena, "%d", differing), &nodes[1], ONE,
		    "SELECT count(n) FROM ks.t");
	struct repair_totals totals = statistics_of(cluster).totals;
	/* Two replicas may send each new version, and get the old one. */
	assert_in_range(totals.differing_rows, differing, 4 * differing);
	assert_in_range(totals.sent_bytes, 1, (uint64_t)rows * 400 / 100);
	scripted_end(cluster);
}

TEST(only_the_rows_that_differ_are_sent)
{
	check_only_differences_go(-1, 1);
}

TEST(also_within_a_partition_that_takes_several_steps)
{
	check_only_differences_go(1, 5);
}

TEST(a_round_costs_what_has_changed_and_an_idle_cluster_nothing)
{
	struct scripted_cluster *cluster = unhinted_cluster(2, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	load(cluster, -1, 0, 4000);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	for (size_t i = 0; i < cluster->count; i++)
		on_shards(&nodes[i], compact);
	sim_run_for(cluster->sim, 2 * SECOND);
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&nodes[i]);
		scripted_start(&nodes[i]);
	}
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_int_equal(statistics_of(cluster).rounds, 0);

	/* What counts is that they came later, not that their timestamps are earlier. */
	scripted_stop(&nodes[2]);
	for (int k = 0; k < 4000; k += 400)
		scripted_run(nodes, QUORUM,
			     "INSERT INTO ks.t (k, c) VALUES (%d, -1) USING TIMESTAMP 1", k);
	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_rows("4010", &nodes[2], ONE, "SELECT count(*) FROM ks.t");
	assert_in_range(statistics_of(cluster).totals.compared_bytes, 1, 4000 * 400 / 20);

	sim_run_for(cluster->sim, 700 * SECOND);
	struct repair_statistics before = statistics_of(cluster);
	sim_run_for(cluster->sim, 700 * SECOND);
	struct repair_statistics after = statistics_of(cluster);
	assert_memory_equal(&before, &after, sizeof(before));
	scripted_end(cluster);
}

TEST(a_range_deletion_that_extends_a_repaired_one_is_sent)
{
	struct scripted_cluster *cluster = unhinted_cluster(3, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	for (int c = 0; c < 30; c += 5)
		scripted_run(nodes, ALL, "INSERT INTO ks.t (k, c) VALUES (1, %d) USING TIMESTAMP 1",
			     c);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	/* Two deletions are equal only if they are made in the same second. */
	sim_run_for(cluster->sim, SECOND - sim_now(cluster->sim) % SECOND);
	uint64_t first_at = sim_now(cluster->sim);
	scripted_run(nodes, ALL,
		     "DELETE FROM ks.t USING TIMESTAMP 2 WHERE k = 1 AND c >= 0 AND c < 11");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	for (size_t i = 0; i < cluster->count; i++)
		on_shards(&nodes[i], compact);
	scripted_stop(&nodes[2]);
	sim_set_clock_skew(nodes[0].host, -(int64_t)(sim_now(cluster->sim) - first_at));
	scripted_run(nodes, QUORUM,
		     "DELETE FROM ks.t USING TIMESTAMP 2 WHERE k = 1 AND c >= 11 AND c < 21");
	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_rows("25", &nodes[2], ONE, "SELECT c FROM ks.t WHERE k = 1");
	scripted_end(cluster);
}

TEST(a_row_larger_than_a_write_goes_in_pieces)
{
	struct scripted_cluster *cluster = unhinted_cluster(4, "m map<int, text>", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	scripted_stop(&nodes[1]);
	for (int i = 0; i < 6; i++)
		scripted_run(nodes, QUORUM,
			     "UPDATE ks.t SET m[%d] = '%900000s' WHERE k = 1 AND c = 1", i, "");
	scripted_start(&nodes[1]);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_rows("6", &nodes[1], ONE, "SELECT collection_count(map_keys(m)) FROM ks.t");
	scripted_end(cluster);
}

static void
count_mismatches(struct coordinator *coordinator,
		 __attribute__((unused)) const struct replica_table *table, uint64_t *sum)
{
	*sum += coordinator->statistics.digest_mismatches;
}

TEST(replicas_that_purge_at_different_times_agree_and_restore_nothing)
{
	struct scripted_cluster *cluster = unhinted_cluster(5, "v text", "gc_grace_seconds = 1");
	struct scripted_node *nodes = cluster->nodes;
	load(cluster, 1, 0, 10);
	scripted_run(nodes, ALL, "DELETE FROM ks.t WHERE k = 1 AND c = 0");
	scripted_run(nodes, ALL, "DELETE FROM ks.t WHERE k = 1 AND c > 0");
	scripted_run(nodes, ALL, "DELETE FROM ks.t WHERE k = 2");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_int_equal(on_shards(&nodes[0], compact), 0);
	assert_true(on_shards(&nodes[1], measure) > 0);

	assert_rows("", &nodes[0], ALL, "SELECT c FROM ks.t WHERE k IN (1, 2)");
	assert_rows("", &nodes[0], ALL, "SELECT c FROM ks.t");
	assert_int_equal(on_shards(&nodes[0], count_mismatches), 0);
	assert_rows("", &nodes[0], CONSISTENCY_SERIAL, "SELECT c FROM ks.t WHERE k = 1");

	/* Nor does a true mismatch, or the repair of another row of that partition. */
	scripted_stop(&nodes[0]);
	scripted_run(&nodes[1], QUORUM, "INSERT INTO ks.t (k, c) VALUES (1, 0) USING TTL 20");
	scripted_start(&nodes[0]);
	assert_rows("0", &nodes[0], ALL, "SELECT c FROM ks.t WHERE k = 1");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	scripted_stop(&nodes[1]);
	scripted_stop(&nodes[2]);
	scripted_run(nodes, ONE, "INSERT INTO ks.t (k, c) VALUES (1, 5) USING TIMESTAMP 1");
	assert_rows("5", &nodes[0], ONE, "SELECT c FROM ks.t WHERE k = 1");

	/* A replica that still has the tombstone gives it when another returns what it covers. */
	scripted_start(&nodes[1]);
	assert_rows("", &nodes[0], QUORUM, "SELECT c FROM ks.t WHERE k = 1");
	scripted_end(cluster);
}

/* With the clock set back to @second, so that deletions with one timestamp are equal. */
static void
delete_in_second(struct scripted_cluster *cluster, uint64_t second, int timestamp, int first,
		 int end)
{
	struct scripted_node *via = cluster->nodes;
	sim_set_clock_skew(via->host, (int64_t)(second * SECOND - sim_now(cluster->sim)));
	scripted_run(via, QUORUM,
		     "DELETE FROM ks.t USING TIMESTAMP %d WHERE k = 1 AND c >= %d AND c < %d",
		     timestamp, first, end);
	sim_set_clock_skew(via->host, 0);
}

static void
check_repair_comes_to_rest(uint64_t seed)
{
	struct scripted_cluster *cluster = unhinted_cluster(
		seed, "v text",
		"gc_grace_seconds = 1 AND compaction = {'class': 'SizeTieredCompactionStrategy', "
		"'enabled': 'false'}");
	struct prng prng = {seed};
	uint64_t second = sim_now(cluster->sim) / SECOND;
	for (int turn = 0; turn < 4; turn++) {
		for (uint64_t left = 1 + prng_below(&prng, 2); left > 0; left--) {
			int first = (int)prng_below(&prng, 8);
			delete_in_second(cluster, second, 2 + (prng_below(&prng, 4) == 0), first,
					 first + 1 + (int)prng_below(&prng, 8));
		}
		if (prng_below(&prng, 2) == 0)
			scripted_run(cluster->nodes, ALL,
				     "INSERT INTO ks.t (k, c) VALUES (1, %d) USING TIMESTAMP %d",
				     (int)prng_below(&prng, 16), 1 + (int)prng_below(&prng, 4));
		for (size_t i = 0; i < cluster->count; i++)
			on_shards(&cluster->nodes[i], flush);
		sim_run_for(cluster->sim, 3 * A_FEW_ROUNDS);
		uint64_t rounds = statistics_of(cluster).rounds;
		sim_run_for(cluster->sim, A_FEW_ROUNDS);
		assert_int_equal(statistics_of(cluster).rounds, rounds);
		on_shards(&cluster->nodes[prng_below(&prng, cluster->count)], compact);
	}
	scripted_end(cluster);
}

TEST(replicas_that_have_purged_different_parts_of_a_range_deletion_come_to_rest)
{
	for (uint64_t seed = 1; seed <= 8; seed++)
		check_repair_comes_to_rest(seed);
}

static void
check_tombstones_are_skipped(bool in_files, const char *skip)
{
	struct scripted_cluster *cluster = unhinted_cluster(6, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	for (int at = 0; at < 5000;) {
		SCOPED(buffer_free) struct buffer deletes = {0};
		for (int last = at + 100; at < last; at++)
			buffer_printf(&deletes, "DELETE FROM ks.t WHERE k = 1 AND c = %d; ", at);
		scripted_run(nodes, ALL, "BEGIN BATCH %s APPLY BATCH", buffer_string(&deletes));
	}
	load(cluster, 1, 5000, 5002);
	for (size_t i = 0; in_files && i < cluster->count; i++)
		on_shards(&nodes[i], compact);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);

	/* A deletion that is not repaired yet is still seen, and written back. */
	scripted_stop(&nodes[0]);
	scripted_run(&nodes[1], QUORUM, "DELETE FROM ks.t WHERE k = 1 AND c = 5000");
	if (in_files)
		on_shards(&nodes[1], compact);
	scripted_stop(&nodes[2]);
	scripted_start(&nodes[0]);
	assert_rows("5001", &nodes[0], QUORUM, "SELECT c FROM ks.t WHERE k = 1 LIMIT 1");

	assert_rows("5001", &nodes[0], ONE, "SELECT c FROM ks.t WHERE k = 1 LIMIT 1");

	/* Later writes to the table do not bring the repaired ones back into reads. */
	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	load(cluster, 1, 6000, 6001);
	assert_rows("5001", &nodes[0], ALL, "SELECT c FROM ks.t WHERE k = 1 LIMIT 1");
	uint64_t skips = sim_count(cluster->sim, skip);
	assert_rows("5001", &nodes[0], QUORUM, "SELECT c FROM ks.t WHERE k = 1 LIMIT 1");
	assert_true(sim_count(cluster->sim, skip) >= skips + 2);
	scripted_end(cluster);
}

TEST(a_quorum_read_skips_many_tombstones_once_they_are_repaired)
{
	check_tombstones_are_skipped(true, "read: dead blocks skipped");
	check_tombstones_are_skipped(false, "read: dead stretch of a memtable skipped");
}

TEST(settled_paxos_state_is_dropped_and_its_floor_outlasts_a_restart)
{
	struct scripted_cluster *cluster = unhinted_cluster(7, "v int", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	scripted_stop(&nodes[2]);
	for (int k = 0; k < 20; k++)
		scripted_run(nodes, QUORUM,
			     "INSERT INTO ks.t (k, c, v) VALUES (%d, 0, 1) IF NOT EXISTS", k);
	sim_run_for(cluster->sim, 200 * SECOND);
	assert_true(on_shards(&nodes[0], measure_paxos) > 0);
	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, 200 * SECOND);

	for (size_t i = 0; i < cluster->count; i++) {
		assert_int_equal(on_shards(&nodes[i], measure_paxos), 0);
		scripted_power_cut(&nodes[i]);
		sim_set_clock_skew(nodes[i].host, -3600 * (int64_t)SECOND);
	}
	for (size_t i = 0; i < cluster->count; i++)
		scripted_start(&nodes[i]);
	sim_run_for(cluster->sim, 2 * SECOND);
	assert_rows("1", &nodes[2], QUORUM, "UPDATE ks.t SET v = 2 WHERE k = 3 AND c = 0 IF v = 1");
	assert_rows("2", &nodes[1], ALL, "SELECT v FROM ks.t WHERE k = 3");
	scripted_end(cluster);
}

static void
find_settled_ballot(struct coordinator *coordinator, const struct replica_table *table,
		    uint64_t *ballot)
{
	*ballot = (uint64_t)replica_ballots(coordinator->replica, table->table->id)->settled;
}

TEST(a_node_whose_floors_are_damaged_does_not_vote_until_another_has_told_it_them)
{
	struct scripted_cluster *cluster = unhinted_cluster(11, "v int", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, QUORUM, "INSERT INTO ks.t (k, c, v) VALUES (0, 0, 1) IF NOT EXISTS");
	sim_run_for(cluster->sim, 100 * SECOND);
	uint64_t floor = on_shards(nodes, find_settled_ballot);
	assert_true(floor > 0);
	for (size_t i = 0; i < cluster->count; i++)
		scripted_stop(&nodes[i]);
	for (size_t i = 0; i < 2; i++) {
		assert_true(sim_disk_damage(nodes[i].host, "/data/metadata/floors", 10,
					    SIM_DAMAGE_FLIP_BIT));
		scripted_start(&nodes[i]);
	}
	const char *update = "UPDATE ks.t SET v = 2 WHERE k = 0 AND c = 0 IF v = 1";
	assert_non_null(scripted_error(nodes, QUORUM, "%s", update));

	scripted_start(&nodes[2]);
	sim_run_for(cluster->sim, 2 * SECOND);
	assert_int_equal(on_shards(nodes, find_settled_ballot), floor);
	assert_rows("1", nodes, QUORUM, "%s", update);
	scripted_end(cluster);
}

TEST(healing_brings_back_the_tombstones_that_may_still_be_needed)
{
	struct scripted_cluster *cluster = unhinted_cluster(8, "v text", "gc_grace_seconds = 1");
	struct scripted_node *nodes = cluster->nodes;
	scripted_run(nodes, ALL, "DELETE FROM ks.t USING TIMESTAMP 2 WHERE k = 1 AND c = 1");
	load(cluster, 1, 2, 3);
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	scripted_damage(nodes);
	scripted_start(nodes);
	assert_rows("2", nodes, ONE, "SELECT c FROM ks.t WHERE k = 1");
	sim_run_for(cluster->sim, 5 * SECOND);
	assert_int_equal(sim_count(cluster->sim, "repair: damaged range rebuilt"), 1);
	/* As a hint would, which holds back purging but not repair. */
	scripted_stop(&nodes[1]);
	scripted_stop(&nodes[2]);
	scripted_run(nodes, ONE, "INSERT INTO ks.t (k, c) VALUES (1, 1) USING TIMESTAMP 1");
	assert_rows("2", nodes, ONE, "SELECT c FROM ks.t WHERE k = 1");
	scripted_end(cluster);
}

/* What a step notes if all were up when it began, and a peer fell before it chose among them. */
static void
miss_a_peer(struct coordinator *coordinator, const struct replica_table *table, uint64_t *sum)
{
	struct record *record = record_find(coordinator->repair, table->table);
	record->down = (node_id)((coordinator->cluster->self + 1) % 3);
	record->down_among = coordinator->cluster->state->placement_position;
	++*sum;
}

TEST(a_replica_that_was_down_for_a_moment_does_not_hold_repair_back)
{
	struct scripted_cluster *cluster = unhinted_cluster(9, "v text", "gc_grace_seconds = 1");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	for (size_t i = 0; i < cluster->count; i++)
		on_shards(&cluster->nodes[i], miss_a_peer);
	uint64_t partial = sim_count(cluster->sim, "repair: round among the live replicas");
	uint64_t whole = sim_count(cluster->sim, "repair: round finished");
	scripted_run(cluster->nodes, ALL, "INSERT INTO ks.t (k, c) VALUES (1, 1)");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_int_equal(sim_count(cluster->sim, "repair: round among the live replicas"), partial);
	assert_int_equal(sim_count(cluster->sim, "repair: round finished"), whole + 3);
	scripted_end(cluster);
}

struct full_repair {
	struct scripted_node *node;
	struct repair_totals totals;
};

static void
run_full_repair(void *arg)
{
	struct full_repair *run = arg;
	struct coordinator *coordinator = run->node->node->coordinators[0];
	SCOPED(arena_free) struct arena arena = {0};
	assert_ok(repair_table(coordinator, &arena,
			       schema_table(coordinator->replica->schema, "ks", "t")->id,
			       &(struct repair_request){.is_full = true}, &run->totals));
}

static struct repair_totals
repair_fully(struct scripted_node *node)
{
	struct full_repair run = {node};
	assert_true(sim_call(node->host, run_full_repair, &run));
	return run.totals;
}

/* As an old copy of the data directory would lack them: a sixteenth of the ring, and partition 1.
 */
static void
lose_rows(struct coordinator *coordinator, const struct replica_table *table,
	  __attribute__((unused)) uint64_t *sum)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct key_range lost[] = {{0}, {SLICE_LITERAL("\xf0"), SLICE_NULL}};
	struct slice key = slice_of((uint8_t[]){0, 0, 0, 1}, 4);
	assert_ok(partition_encode(&arena, coordinator->cluster->partitioner, table->table, &key,
				   &lost[0].start));
	lost[0].end = place_after_partition(&arena, place_of_key(lost[0].start)).partition;
	assert_ok(store_drop_ranges(coordinator->store, &arena, table->table->id, lost,
				    ARRAY_SIZE(lost), &(bool){false}));
}

TEST(a_full_repair_reads_alike_replicas_once_and_finds_what_no_round_would)
{
	struct scripted_cluster *cluster = unhinted_cluster(9, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&nodes[i]);
		nodes[i].config.coordinator.repair_step_bytes = 8 * KIB;
		scripted_start(&nodes[i]);
	}
	load(cluster, -1, 2, 802);
	load(cluster, 1, 0, 210);
	scripted_run(nodes, ALL, "DELETE FROM ks.t WHERE k = 1 AND c >= 50 AND c < 60");
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_in_range(repair_fully(&nodes[1]).compared_bytes, 1000 * 400, 1000 * 500);
	assert_int_equal(sim_count(cluster->sim, "repair: a glance found a difference"), 0);

	for (size_t loser = 0; loser < cluster->count; loser++) {
		for (size_t asker = 0; asker < cluster->count; asker++) {
			on_shards(&nodes[loser], lose_rows);
			sim_run_for(cluster->sim, A_FEW_ROUNDS);
			assert_rows("0", &nodes[loser], ONE,
				    "SELECT count(*) FROM ks.t WHERE k = 1");
			assert_in_range(repair_fully(&nodes[asker]).differing_rows, 220, 300);
			assert_rows("1000", &nodes[loser], ONE, "SELECT count(*) FROM ks.t");
		}
	}
	scripted_end(cluster);
}

static void
measure_cache(__attribute__((unused)) struct coordinator *coordinator,
	      __attribute__((unused)) const struct replica_table *table, uint64_t *size)
{
	vec_for_each(counter, &core_counters()->all)
		if (strcmp(counter->name, "cache_bytes") == 0)
			*size += *counter->value;
}

TEST(a_round_over_new_files_leaves_the_cache_to_the_clients)
{
	struct scripted_cluster *cluster = unhinted_cluster(10, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	for (size_t i = 0; i < cluster->count; i++) {
		scripted_stop(&nodes[i]);
		nodes[i].config.coordinator.auto_repair = false;
		scripted_start(&nodes[i]);
	}
	load(cluster, -1, 0, 500);
	for (size_t i = 0; i < cluster->count; i++)
		on_shards(&nodes[i], compact);
	uint64_t before = on_shards(nodes, measure_cache);
	assert_true(repair_fully(nodes).compared_bytes > 3 * 500 * 400);
	assert_int_equal(on_shards(nodes, measure_cache), before);
	assert_rows("500", nodes, ONE, "SELECT count(*) FROM ks.t");
	assert_true(on_shards(nodes, measure_cache) > before + 500 * 400);
	scripted_end(cluster);
}

struct snapshot_holder {
	struct scripted_node *node;
	struct row_stream *stream;
};

static void
open_or_close_snapshot(void *arg)
{
	struct snapshot_holder *holder = arg;
	struct replica *replica = holder->node->node->replicas[0];
	if (holder->stream != NULL)
		stream_close(&holder->stream);
	else
		assert_ok(store_stream(replica->store, &holder->node->cluster->arena,
				       schema_table(replica->schema, "ks", "t")->id,
				       (struct stream_scope){0}, &holder->stream));
}

/* Two nodes that send each other rows would otherwise stall, and their clients' writes too. */
TEST(rows_reach_a_replica_whose_memory_is_held_by_a_snapshot)
{
	struct scripted_cluster *cluster = unhinted_cluster(12, "v text", "comment = ''");
	struct scripted_node *nodes = cluster->nodes;
	scripted_stop(nodes);
	nodes->config.store.memtable_bytes = 64 * KIB;
	scripted_start(nodes);
	load(cluster, 1, 0, 1);
	struct snapshot_holder holder = {nodes};
	assert_true(sim_call(nodes->host, open_or_close_snapshot, &holder));
	scripted_run(nodes, ALL, "INSERT INTO ks.t (k, c, v) VALUES (1, 1, '%100000s')", "");
	assert_non_null(scripted_error(&nodes[1], ALL, "INSERT INTO ks.t (k, c) VALUES (1, 2)"));
	sim_run_for(cluster->sim, A_FEW_ROUNDS);
	assert_rows("0; 1; 2", nodes, ONE, "SELECT c FROM ks.t WHERE k = 1");
	assert_true(sim_call(nodes->host, open_or_close_snapshot, &holder));
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_rows_that_differ_are_sent),
		cmocka_unit_test(also_within_a_partition_that_takes_several_steps),
		cmocka_unit_test(a_round_costs_what_has_changed_and_an_idle_cluster_nothing),
		cmocka_unit_test(a_range_deletion_that_extends_a_repaired_one_is_sent),
		cmocka_unit_test(a_row_larger_than_a_write_goes_in_pieces),
		cmocka_unit_test(replicas_that_purge_at_different_times_agree_and_restore_nothing),
		cmocka_unit_test(
			replicas_that_have_purged_different_parts_of_a_range_deletion_come_to_rest),
		cmocka_unit_test(a_quorum_read_skips_many_tombstones_once_they_are_repaired),
		cmocka_unit_test(settled_paxos_state_is_dropped_and_its_floor_outlasts_a_restart),
		cmocka_unit_test(a_replica_that_was_down_for_a_moment_does_not_hold_repair_back),
		cmocka_unit_test(a_round_over_new_files_leaves_the_cache_to_the_clients),
		cmocka_unit_test(
			a_node_whose_floors_are_damaged_does_not_vote_until_another_has_told_it_them),
		cmocka_unit_test(rows_reach_a_replica_whose_memory_is_held_by_a_snapshot),
		cmocka_unit_test(healing_brings_back_the_tombstones_that_may_still_be_needed),
		cmocka_unit_test(
			a_full_repair_reads_alike_replicas_once_and_finds_what_no_round_would),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
