/* votes.c: a round of Paxos is cut short, and what has been said of its outcome must stay so. */
#include "sim/machine.h"
#include "sim/stories/rows.h"
#include "sim/stories/story.h"

/* For an entry to be chosen, and well before an acceptor would finish it unasked. */
#define CHOOSING_TIME (100 * MILLISECOND)
/* For gossip and one request that times out, but not for two. */
#define CATCHING_UP_TIME (3900 * MILLISECOND)
/* For a paused node to count as down. */
#define CONVICTION_TIME (20 * SECOND)

enum {
	MISSED_ENTRIES = 12
};

static void
expect_no_row(struct stage *stage, struct machine *via, int key, const char *when)
{
	struct answer answer =
		rows_run(stage, via, CONSISTENCY_SERIAL, "SELECT k FROM ks.t WHERE k = %d", key);
	rows_judge(stage, &answer, 0, when);
}

/* Only its coordinator has accepted it, so the first read does not meet it. The second does. */
static void
tell_unseen_proposal(struct stage *stage)
{
	struct machine *proposer = stage->nodes[0], *reader = stage->nodes[1];
	rows_create(stage, 3, 0, 0);
	int key = __builtin_ctz(stage->doomed);
	censor_add(&stage->censor, proposer, NULL, KIND_REPLICA + REPLICA_PAXOS_ACCEPT,
		   SIM_MESSAGE_LOST);
	rows_try(stage, proposer, CONSISTENCY_QUORUM,
		 "INSERT INTO ks.t (k, c) VALUES (%d, 0) IF NOT EXISTS", key);
	stage_require(stage, "fault: lost message");
	stage_stop(stage, proposer);
	censor_lift(&stage->censor);
	expect_no_row(stage, reader, key, "though no quorum accepted it");
	stage_start(stage, proposer);
	stage_stop(stage, reader);
	expect_no_row(stage, stage->nodes[chance(stage->run, 2) ? 0 : 2], key,
		      "after a serial read showed none");
}

const struct story unseen_proposal_story = {"unseen proposal", tell_unseen_proposal, .nodes = 3,
					    .never_repairs = true};

struct rival {
	struct session session;
	bool is_done;
};

static void
create_second(void *arg)
{
	struct rival *rival = arg;
	fiber_sleep(CHOOSING_TIME);
	session_run(&rival->session, CONSISTENCY_ONE, "CREATE TABLE ks.second (k int PRIMARY KEY)");
	session_close(&rival->session);
	rival->is_done = true;
}

/* The others have only accepted the first entry when one of them proposes for the same place. */
static void
tell_unlearned_entry(struct stage *stage)
{
	struct machine *first = stage->nodes[0];
	rows_create(stage, 3, 0, 0);
	censor_add(&stage->censor, first, NULL, VERB_LOG_LEARN, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, NULL, first, VERB_LOG_FETCH, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, NULL, first, VERB_LOG_VOTE, SIM_MESSAGE_LOST);
	struct rival rival = {{stage->run, 1, .machine = stage->nodes[1]}};
	sim_spawn(stage->run->client_host, create_second, &rival);
	rows_run(stage, first, CONSISTENCY_ONE, "CREATE TABLE ks.first (k int PRIMARY KEY)");
	while (!rival.is_done)
		fiber_sleep(CHOOSING_TIME);
	censor_lift(&stage->censor);
	stage_await_rest(stage);
	for (unsigned i = 0; i < stage->node_count; i++)
		if (rows_run(stage, stage->nodes[i], CONSISTENCY_ONE,
			     "SELECT table_name FROM system_schema.tables WHERE keyspace_name = "
			     "'ks' "
			     "AND table_name IN ('first', 'second')")
			    .reply.row_count != 2)
			fail(stage->run, "%s: a table is lost, says node %u", stage->name,
			     stage->nodes[i]->number);
	stage_require(stage, "metadata log: finished an earlier proposal");
}

const struct story unlearned_entry_story = {"unlearned entry", tell_unlearned_entry, .nodes = 3};

/* A node that is cut off still has a table that the others have dropped. */
static void
tell_stale_schema(struct stage *stage)
{
	struct machine *stale = stage->nodes[1];
	rows_create(stage, 3, 0, 0);
	censor_add(&stage->censor, NULL, stale, VERB_LOG_LEARN, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, NULL, stale, VERB_LOG_VOTE, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, stale, NULL, VERB_LOG_FETCH, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, stale, NULL, VERB_LOG_VOTE, SIM_MESSAGE_LOST);
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE, "DROP TABLE ks.t");
	if (rows_try(stage, stale, CONSISTENCY_ONE,
		     "CREATE TABLE IF NOT EXISTS ks.t (k int PRIMARY KEY)") == OUTCOME_DONE)
		fail(stage->run, "%s: a CREATE succeeded, and there is no table", stage->name);
	censor_lift(&stage->censor);
	stage_await_rest(stage);
}

const struct story stale_schema_story = {"stale schema", tell_stale_schema, .nodes = 3};

/* It hears of entries only by gossip. */
static void
keep_uninformed(struct stage *stage, struct machine *laggard)
{
	censor_add(&stage->censor, NULL, laggard, VERB_LOG_LEARN, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, laggard, NULL, VERB_LOG_VOTE, SIM_MESSAGE_LOST);
}

static void
expect_catching_up(struct stage *stage, unsigned column)
{
	struct machine *author = stage->nodes[0], *laggard = stage->nodes[1];
	uint64_t deadline = now(stage->run) + CATCHING_UP_TIME;
	censor_add(&stage->censor, laggard, author, VERB_LOG_FETCH, SIM_MESSAGE_LOST);
	rows_run(stage, author, CONSISTENCY_ONE, "ALTER TABLE ks.t ADD c%u int", column);
	fiber_sleep(deadline - now(stage->run));
	if (machine_cluster(laggard)->state->position < machine_cluster(author)->state->position)
		fail(stage->run, "%s: the node stays behind", stage->name);
	censor_lift(&stage->censor);
}

/* One of a node's two peers never hands it the entries that it has missed. */
static void
tell_silent_source(struct stage *stage)
{
	rows_create(stage, 3, 0, 0);
	for (unsigned i = 0; i < MISSED_ENTRIES; i++) {
		keep_uninformed(stage, stage->nodes[1]);
		expect_catching_up(stage, i);
	}
}

const struct story silent_source_story = {"silent source", tell_silent_source, .nodes = 3};

static void
let_second_fetch_pass(void *arg)
{
	struct stage *stage = arg;
	fiber_sleep(CATCHING_UP_TIME / 2);
	censor_lift(&stage->censor);
	keep_uninformed(stage, stage->nodes[1]);
}

/* The only peer that is up fails once, and the other is not worth a try. */
static void
tell_only_source(struct stage *stage)
{
	rows_create(stage, 3, 0, 0);
	sim_pause(stage->nodes[2]->host, 2 * CONVICTION_TIME);
	fiber_sleep(CONVICTION_TIME);
	keep_uninformed(stage, stage->nodes[1]);
	sim_spawn(stage->run->client_host, let_second_fetch_pass, stage);
	expect_catching_up(stage, 0);
}

const struct story only_source_story = {"only source", tell_only_source, .nodes = 3};
