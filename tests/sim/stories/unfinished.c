/* unfinished.c: deleted rows have a copy that their tombstones have not reached, or never will. */
#include "replica/streaming/remote.h"
#include "sim/stories/rows.h"
#include "sim/stories/story.h"

/* For a round of repair and a confirmation. */
#define CONFIRMATION_TIME (5 * SECOND)
/* For those, if writes time out all the while, and for the last such write to be repeated. */
#define SLOW_CONFIRMATION_TIME (20 * SECOND)
#define RETRY_TIME (6 * SECOND)

enum {
	FILLER_BYTES = 16 << 10
};

static void
tell_absent_replica(struct stage *stage)
{
	rows_create_filled(stage);
	stage_stop(stage, stage->nodes[1]);
	rows_delete(stage, stage->nodes[0], CONSISTENCY_ONE);
	stage_tempt(stage, CONFIRMATION_TIME);
	stage_start(stage, stage->nodes[1]);
	stage_purge(stage, NULL);
	rows_expect_kept(stage, "with a replica that was down");
	stage_require(stage, "repair: round among the live replicas");
}

const struct story absent_replica_story = {"absent replica", tell_absent_replica};

/*
 * Only a base's tombstone ends a view's row. With one replica of each, no node can end one by
 * itself and leave the rest to the view's repair.
 */
static void
tell_view_update(struct stage *stage)
{
	rows_create(stage, 1, 0, 1);
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE,
		 "CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t WHERE v IS NOT NULL AND "
		 "k IS NOT NULL AND c IS NOT NULL PRIMARY KEY ((v, c), k)");
	rows_insert(stage, stage->outsider, CONSISTENCY_ALL, stage->doomed | stage->kept);
	for (unsigned i = 0; i < stage->node_count; i++)
		censor_add(&stage->censor, stage->nodes[i], NULL, KIND_WRITES, SIM_MESSAGE_LOST);
	rows_delete(stage, stage->outsider, CONSISTENCY_ALL);
	stage_tempt(stage, SLOW_CONFIRMATION_TIME);
	censor_lift(&stage->censor);
	fiber_sleep(RETRY_TIME);
	struct answer answer =
		rows_run(stage, stage->nodes[0], CONSISTENCY_ALL, "SELECT k FROM ks.by_v");
	rows_judge(stage, &answer, stage->kept, "in the view");
	stage_purge(stage, NULL);
	stage_require(stage, "views: an update failed");
}

const struct story view_update_story = {"view update", tell_view_update, .nodes = 3,
					.has_outsider = true};

/* Its rows come to the owners three times: handed over, in a repeated block, and from its log. */
static void
tell_former_owner(struct stage *stage)
{
	struct machine *former = stage->outsider;
	rows_create(stage, stage->node_count, 1, (unsigned)pick(stage->run, 2));
	rows_insert(stage, stage->nodes[0], CONSISTENCY_ALL, stage->doomed | stage->kept);
	censor_add(&stage->censor, former, NULL, VERB_PIECE_READ, SIM_MESSAGE_LATE);
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE,
		 "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		 "'dc1': %u, 'dc2': 0}",
		 stage->node_count);
	rows_delete(stage, stage->nodes[1], CONSISTENCY_ALL);
	stage_tempt(stage, CONFIRMATION_TIME);
	censor_release(&stage->censor);
	censor_add(&stage->censor, former, NULL, VERB_PIECE_WRITE, SIM_MESSAGE_REPEATED);
	stage_await_rest(stage);
	rows_expect_kept(stage, "with a hand-over");

	stage_purge(stage, NULL);
	censor_release(&stage->censor);
	fiber_sleep(SECOND);
	rows_expect_kept(stage, "with a block that was streamed long ago");
	stage_require(stage, "replica: late write refused");

	stage_stop(stage, former);
	stage_start(stage, former);
	stage_await_rest(stage);
	rows_expect_kept(stage, "with a restart of its former owner");
}

const struct story former_owner_story = {"former owner", tell_former_owner, .has_outsider = true};

/* The owner has been given some stale rows, which are yet to be deleted, when a view is built. */
static void
tell_late_view(struct stage *stage)
{
	struct machine *former = stage->outsider, *owner = stage->nodes[0];
	rows_create(stage, 1, 1, 1000);
	rows_insert(stage, owner, CONSISTENCY_ALL, stage->doomed | stage->kept);
	censor_add(&stage->censor, former, NULL, VERB_PIECE_READ, SIM_MESSAGE_LATE);
	rows_run(stage, owner, CONSISTENCY_ONE,
		 "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		 "'dc1': 1, 'dc2': 0}");
	rows_delete(stage, owner, CONSISTENCY_ALL);
	censor_release(&stage->censor);
	censor_add(&stage->censor, former, NULL, VERB_PIECE_WRITE, SIM_MESSAGE_LATE);
	fiber_sleep(SECOND);
	censor_release(&stage->censor);
	censor_add(&stage->censor, owner, former, KIND_REPLY, SIM_MESSAGE_LATE);
	fiber_sleep(SECOND / 4);
	rows_run(stage, owner, CONSISTENCY_ONE,
		 "CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t WHERE v IS NOT NULL AND "
		 "k IS NOT NULL AND c IS NOT NULL PRIMARY KEY ((v, c), k)");
	fiber_sleep(SECOND / 4);
	censor_release(&stage->censor);
	stage_await_rest(stage);
	fiber_sleep(RETRY_TIME);
	struct answer answer = rows_run(stage, owner, CONSISTENCY_ALL, "SELECT k FROM ks.by_v");
	rows_judge(stage, &answer, stage->kept, "in the view");
	stage_require(stage, "hand-over: again for a new view");
}

const struct story late_view_story = {"late view", tell_late_view, .nodes = 1,
				      .has_outsider = true};

/* The log no longer has the tombstones, but still has the older rows that came after them. */
static void
tell_replayed_log(struct stage *stage)
{
	struct machine *node = stage->nodes[0];
	rows_create(stage, 1, 0, 3);
	rows_run(stage, node, CONSISTENCY_ONE,
		 "CREATE TABLE ks.filler (k int PRIMARY KEY, v text)");
	rows_delete(stage, node, CONSISTENCY_ONE);
	for (size_t key = 0; key < 2 * node->shards * STAGE_LOG_BYTES / FILLER_BYTES; key++)
		rows_run(stage, node, CONSISTENCY_ONE,
			 "INSERT INTO ks.filler (k, v) VALUES (%zu, '%*s')", key, FILLER_BYTES, "");
	rows_insert_old(stage, node, CONSISTENCY_ONE, stage->doomed | stage->kept);
	stage_purge(stage, NULL);
	stage_stop(stage, node);
	stage_start(stage, node);
	rows_expect_kept(stage, "with a restart");
}

const struct story replayed_log_story = {"replayed log", tell_replayed_log, .nodes = 1};
