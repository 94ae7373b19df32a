/* Messages between nodes that arrive in the worst order, or that no node would send. */
#include "replica/paxos.h"
#include "replica/relay.h"
#include "row/key.h"
#include "support/scripted_cluster.h"

#define QUORUM CONSISTENCY_QUORUM

/* Partition 1 of ks.t, with three replicas among five nodes. */
struct stage {
	struct scripted_cluster *cluster;
	const struct table *table;
	struct slice partition;
	struct scripted_node *replicas[3]; /* The first keeps the turns. */
	struct scripted_node *others[2];
};

static const uint8_t one[4] = {0, 0, 0, 1};

static struct stage
stage_begin(uint64_t seed)
{
	struct stage stage = {scripted_begin(seed, "aaaaa", 1)};
	struct scripted_node *nodes = stage.cluster->nodes;
	scripted_run(nodes, QUORUM,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', "
		     "'replication_factor': 3}");
	scripted_run(nodes, QUORUM, "CREATE TABLE ks.t (k int PRIMARY KEY, a int, b int)");
	const struct cluster *first = nodes[0].node->clusters[0];
	stage.table = schema_table(first->state->schema, "ks", "t");
	struct slice key = slice_of(one, sizeof(one));
	assert_ok(partition_encode(&stage.cluster->arena, first->partitioner, stage.table, &key,
				   &stage.partition));
	const node_id *ids = placement_replicas(cluster_state_placement(first->state, stage.table),
						stage.partition)
				     ->nodes;
	for (size_t i = 0; i < ARRAY_SIZE(stage.replicas); i++)
		stage.replicas[i] = &nodes[ids[i]];
	for (size_t id = 0, count = 0; id < stage.cluster->count; id++)
		if (id != ids[0] && id != ids[1] && id != ids[2])
			stage.others[count++] = &nodes[id];
	return stage;
}

struct injection {
	const struct stage *stage;
	struct scripted_node *node;
	unsigned verb;
	struct slice payload;
	struct error *error;
};

static void
send_to_self(void *arg)
{
	struct injection *injection = arg;
	struct cluster *cluster = injection->node->node->clusters[0];
	struct slice reply;
	injection->error =
		messaging_call(cluster, &injection->stage->cluster->arena,
			       destination_of(cluster, cluster->self, injection->stage->partition),
			       injection->verb, injection->payload, deadline_after(SECOND), &reply);
}

static struct error *
inject(const struct stage *stage, struct scripted_node *node, unsigned verb, struct slice payload)
{
	struct injection injection = {stage, node, verb, payload};
	assert_true(sim_call(node->host, send_to_self, &injection));
	return injection.error;
}

/* A step of an old transaction that sets column a to 1. */
static void
vote_for_a(const struct stage *stage, struct scripted_node *node, enum replica_verb verb)
{
	const int64_t ballot = 1000;
	struct arena *arena = &stage->cluster->arena;
	struct cell cell = {table_column(stage->table, "a")->id, CELL_VALUE, ballot,
			    .path = SLICE_EMPTY, .value = slice_of(one, sizeof(one))};
	struct mutation_builder builder = mutation_begin(arena, stage->table, stage->partition);
	mutation_add_row(&builder, POSITION_OF_ONLY_ROW, &ROW_HEADER_EMPTY, &cell, 1);
	struct buffer message = message_begin(arena, verb, 0);
	paxos_key_write(&message, &(struct paxos_key){stage->table->id, stage->table->generation,
						      stage->partition});
	paxos_proposal_write(&message, &(struct paxos_proposal){{ballot, ballot},
								mutation_finish(&builder).bytes});
	assert_ok(inject(stage, node, VERB_REPLICA, buffer_slice(&message)));
}

TEST(a_commit_that_arrives_after_a_later_promise_is_not_built_on)
{
	struct stage stage = stage_begin(1);
	struct sim *sim = stage.cluster->sim;
	struct scripted_node *current = stage.replicas[0], *lagging = stage.replicas[1],
			     *ignorant = stage.replicas[2];
	struct scripted_node *writer = stage.others[0], *reader = stage.others[1];
	vote_for_a(&stage, current, REPLICA_PAXOS_ACCEPT);
	vote_for_a(&stage, lagging, REPLICA_PAXOS_ACCEPT);
	vote_for_a(&stage, current, REPLICA_PAXOS_COMMIT);
	/* A connection cannot be made through a block. */
	for (size_t i = 0; i < ARRAY_SIZE(stage.others); i++)
		for (int k = 2; k < 40; k++)
			assert_rows("", stage.others[i], CONSISTENCY_ALL,
				    "SELECT * FROM ks.t WHERE k = %d", k);

	/* The lagging replica promises the writer and then the reader, both without the commit. */
	sim_net_block(writer->host, ignorant->host, true);
	sim_net_block(lagging->host, writer->host, true);
	struct scripted_query *update =
		scripted_send(writer, QUORUM, "UPDATE ks.t SET b = 2 WHERE k = 1 IF a = 1");
	sim_run_for(sim, 50 * MILLISECOND);
	sim_net_block(reader->host, current->host, true);
	sim_net_block(reader->host, ignorant->host, true);
	struct scripted_query *read =
		scripted_send(reader, CONSISTENCY_SERIAL, "SELECT a, b FROM ks.t WHERE k = 1");
	sim_run_for(sim, 1400 * MILLISECOND);

	sim_net_block(lagging->host, writer->host, false);
	sim_run_for(sim, 2 * MILLISECOND);
	sim_net_block(writer->host, ignorant->host, false);
	assert_ok(scripted_await(update)->error);
	assert_string_equal(update->rows, "1");
	sim_run_for(sim, 50 * MILLISECOND);

	/* The reader's second promise comes from the replica that has only the update. */
	sim_net_block(reader->host, ignorant->host, false);
	assert_ok(scripted_await(read)->error);
	assert_string_equal(read->rows, "1 2");
	assert_true(sim_count(sim, "paxos: commit spread after a later promise") > 0);
	scripted_end(stage.cluster);
}

TEST(a_relayed_write_that_names_an_absent_shard_is_refused)
{
	struct stage stage = stage_begin(2);
	struct scripted_node *node = stage.replicas[0];
	struct arena *arena = &stage.cluster->arena;
	const struct relay relays[] = {
		{1, node->node->clusters[0]->self, 7},
		{1, stage.others[0]->node->clusters[0]->self, UINT16_MAX},
	};
	for (size_t i = 0; i < ARRAY_SIZE(relays); i++) {
		struct relay relay = relays[i];
		relay.token = stage.partition;
		relay.message = message_of_mutations(arena, NULL, 0);
		struct buffer payload = buffer_in(arena);
		relay_write(&payload, &relay);
		struct error *error = inject(&stage, node, VERB_RELAY, buffer_slice(&payload));
		assert_non_null(error);
		assert_non_null(strstr(error->message, "Malformed"));
	}
	scripted_end(stage.cluster);
}

TEST(a_write_to_a_table_that_was_made_anew_is_not_acknowledged_and_lost)
{
	struct scripted_cluster *cluster = scripted_begin(3, "aab", 1);
	struct scripted_node *nodes = cluster->nodes;
	static const char *const definitions[] = {"t (k int PRIMARY KEY, v int)",
						  "c (k int PRIMARY KEY, v counter)"};
	scripted_run(nodes, QUORUM,
		     "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		     "'a': 2}");
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		scripted_run(nodes, QUORUM, "CREATE TABLE ks.%s", definitions[i]);
	/* Each replica then has its total at hand, and does not look for the table to read it. */
	for (size_t i = 0; i < 2; i++)
		scripted_run(&nodes[i], QUORUM, "UPDATE ks.c SET v = v + 1 WHERE k = 1");

	scripted_block(&nodes[2], &nodes[0], true);
	scripted_block(&nodes[2], &nodes[1], true);
	struct scripted_query *last = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++) {
		scripted_send(nodes, QUORUM, "DROP TABLE ks.%.1s", definitions[i]);
		sim_run_for(cluster->sim, 50 * MILLISECOND);
		last = scripted_send(nodes, QUORUM, "CREATE TABLE ks.%s", definitions[i]);
		sim_run_for(cluster->sim, 50 * MILLISECOND);
	}
	assert_ok(scripted_await(last)->error);
	struct scripted_query *writes[] = {
		scripted_send(&nodes[2], QUORUM, "UPDATE ks.t SET v = 1 WHERE k = 1"),
		scripted_send(&nodes[2], QUORUM, "UPDATE ks.c SET v = v + 1 WHERE k = 1"),
	};
	sim_run_for(cluster->sim, MILLISECOND);
	sim_net_heal(cluster->sim);
	for (size_t i = 0; i < ARRAY_SIZE(writes); i++)
		assert_error(scripted_await(writes[i])->error, ERROR_INVALID, "dropped");
	scripted_end(cluster);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_commit_that_arrives_after_a_later_promise_is_not_built_on),
		cmocka_unit_test(a_relayed_write_that_names_an_absent_shard_is_refused),
		cmocka_unit_test(
			a_write_to_a_table_that_was_made_anew_is_not_acknowledged_and_lost),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
