/*
 * lingering.c: an old write lies somewhere while its rows are deleted, repaired and compacted, and
 * then goes on its way. Purging must wait for it, or the replicas must refuse it.
 */
#include "replica/repair/answers.h"
#include "replica/shard.h"
#include "replica/streaming/remote.h"
#include "sim/operator/shift.h"
#include "sim/stories/rows.h"
#include "sim/stories/story.h"
#include "sim/visit.h"
#include "storage/compaction/control.h"

#define ROUND_TIME (2 * SECOND)
/* For a round of repair and a confirmation, which waits for writes that time out. */
#define CONFIRMATION_TIME (15 * SECOND)
/* For two confirmations in which a member lets every stage time out. */
#define SILENCE_TIME (55 * SECOND)
/* For a write to time out, and for the next attempt to deliver a hint or a batch. */
#define DELIVERY_TIME (5 * SECOND)

static void
write_again(struct stage *stage, struct machine *via, enum consistency level, const char *batch)
{
	rows_try(stage, via, level, "BEGIN %s %sAPPLY BATCH", batch,
		 rows_inserts(stage, stage->doomed));
}

/* The last of the nodes misses it. Another of them would not, as its own copy is repaired. */
static void
leave_hints(struct stage *stage, struct machine *holder)
{
	rows_create_filled(stage);
	censor_add(&stage->censor, holder, stage->nodes[stage->node_count - 1], KIND_WRITES,
		   SIM_MESSAGE_LOST);
	censor_add(&stage->censor, holder, NULL, VERB_RELAY, SIM_MESSAGE_LOST);
	write_again(stage, holder, CONSISTENCY_ONE, "UNLOGGED BATCH");
	fiber_sleep(DELIVERY_TIME / 2);
	stage_require(stage, "hint: stored");
}

static void
delete_everywhere(struct stage *stage)
{
	rows_delete(stage, stage->nodes[stage->node_count - 1], CONSISTENCY_ALL);
}

static void
let_it_arrive(struct stage *stage, const char *when)
{
	censor_release(&stage->censor);
	fiber_sleep(DELIVERY_TIME);
	rows_expect_kept(stage, when);
	stage_purge(stage, NULL);
	rows_expect_kept(stage, "after the purge");
}

static struct machine *
any_writer(struct stage *stage)
{
	return chance(stage->run, 2) ? stage->outsider : stage->nodes[0];
}

static void
tell_hint(struct stage *stage)
{
	leave_hints(stage, any_writer(stage));
	delete_everywhere(stage);
	stage_tempt(stage, CONFIRMATION_TIME);
	let_it_arrive(stage, "with a hint");
	stage_require(stage, "hint: handed off");
}

const struct story hint_story = {"hint", tell_hint, .has_outsider = true, .keeps_hints = true};

/* It gossips, and so seems up. */
static void
tell_silence(struct stage *stage)
{
	struct machine *holder = any_writer(stage);
	leave_hints(stage, holder);
	censor_add(&stage->censor, NULL, holder, VERB_CONFIRM, SIM_MESSAGE_LOST);
	delete_everywhere(stage);
	stage_tempt(stage, SILENCE_TIME);
	let_it_arrive(stage, "with a silent member's hint");
	stage_require(stage, "hint: handed off");
}

const struct story silence_story = {"silence", tell_silence, .has_outsider = true,
				    .keeps_hints = true};

/* It is no replica, so repair does not miss it. */
static void
tell_absent_member(struct stage *stage)
{
	leave_hints(stage, stage->outsider);
	stage_stop(stage, stage->outsider);
	delete_everywhere(stage);
	stage_tempt(stage, CONFIRMATION_TIME);
	stage_start(stage, stage->outsider);
	let_it_arrive(stage, "with an absent member's hint");
	stage_require(stage, "hint: handed off");
}

const struct story absent_member_story = {"absent member", tell_absent_member, .has_outsider = true,
					  .keeps_hints = true};

/* The others purge without it, and then it turns up. It cannot read of its removal in the log. */
static void
tell_removed_member(struct stage *stage)
{
	struct machine *outcast = stage->outsider;
	leave_hints(stage, outcast);
	stage_stop(stage, outcast);
	delete_everywhere(stage);
	struct shift shift = {stage->run, &stage->session};
	struct address_text name = address_format(outcast->config.cluster.listen);
	if (shift_order(&shift, stage->nodes[0],
			&(struct change_order){TRANSITION_REMOVE, .members = name.text}) !=
	    ERRAND_DONE)
		fail(stage->run, "%s: node %u cannot be removed", stage->name, outcast->number);
	stage_purge(stage, NULL);

	censor_lift(&stage->censor);
	censor_add(&stage->censor, outcast, NULL, VERB_LOG_FETCH, SIM_MESSAGE_LOST);
	outcast->may_be_removed = outcast->is_outcast = true;
	outcast->is_kept_down = false;
	outcast->starts_at = now(stage->run);
	fiber_sleep(DELIVERY_TIME);
	rows_expect_kept(stage, "with a removed member's hint");
	if (outcast->state != MACHINE_GONE)
		fail(stage->run, "%s: node %u is not turned away", stage->name, outcast->number);
}

const struct story removed_member_story = {"removed member", tell_removed_member,
					   .has_outsider = true, .keeps_hints = true};

/* Alone in its data centre, the coordinator is the only one to log it. */
static void
leave_batch(struct stage *stage)
{
	rows_create_filled(stage);
	censor_add(&stage->censor, stage->outsider, NULL, KIND_WRITES, SIM_MESSAGE_LOST);
	write_again(stage, stage->outsider, CONSISTENCY_ONE, "BATCH");
}

static void
tell_batch(struct stage *stage)
{
	leave_batch(stage);
	delete_everywhere(stage);
	stage_tempt(stage, CONFIRMATION_TIME);
	let_it_arrive(stage, "with a logged batch");
	stage_require(stage, "batch: replayed");
}

const struct story batch_story = {"batch", tell_batch, .has_outsider = true};

/* Unlike a merging of files, this leaves no trace of rows that came after the last repair. */
static struct error *
drop_shadowed_rows(void *context, struct arena *arena, struct replica *replica,
		   const struct table *table)
{
	TRY(visit_flush(context, arena, replica, table));
	return store_garbage_collect(replica->store, arena, table->id);
}

/* The deletion is repaired. Then the batch reaches a new replica, which has yet to copy that. */
static void
tell_newcomer(struct stage *stage)
{
	leave_batch(stage);
	delete_everywhere(stage);
	stage_tempt(stage, 0);
	fiber_sleep(ROUND_TIME);
	censor_add(&stage->censor, stage->outsider, NULL, VERB_PIECE_READ, SIM_MESSAGE_LATE);
	rows_run(stage, stage->nodes[0], CONSISTENCY_ONE,
		 "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', "
		 "'dc1': %u, 'dc2': 1}",
		 stage->node_count);
	censor_lift(&stage->censor);
	censor_add(&stage->censor, stage->outsider, NULL, VERB_PIECE_READ, SIM_MESSAGE_LATE);
	fiber_sleep(CONFIRMATION_TIME);
	stage_require(stage, "batch: replayed");
	for (unsigned i = 0; i < stage->node_count; i++)
		visit(stage->nodes[i], "t", drop_shadowed_rows, NULL);
	stage_tempt(stage, 0);
	let_it_arrive(stage, "on a new replica");
}

const struct story newcomer_story = {"newcomer", tell_newcomer, .has_outsider = true};

/* It is accepted, and committed nowhere. The next transaction on its partition would finish it. */
static void
tell_proposal(struct stage *stage)
{
	rows_create_filled(stage);
	int key = __builtin_ctz(stage->doomed);
	censor_add(&stage->censor, stage->outsider, NULL, KIND_REPLICA + REPLICA_PAXOS_COMMIT,
		   SIM_MESSAGE_LOST);
	censor_add(&stage->censor, stage->outsider, NULL, VERB_RELAY, SIM_MESSAGE_LOST);
	rows_try(stage, stage->outsider, CONSISTENCY_QUORUM,
		 "UPDATE ks.t SET v = 1 WHERE k = %d AND c = 0 IF EXISTS", key);
	censor_lift(&stage->censor);
	stage_require(stage, "fault: lost message");
	delete_everywhere(stage);
	stage_purge(stage, NULL);
	struct answer answer = rows_run(stage, stage->nodes[0], CONSISTENCY_SERIAL,
					"SELECT k FROM ks.t WHERE k = %d", key);
	rows_judge(stage, &answer, 0, "with an open proposal");
	rows_expect_kept(stage, "with an open proposal");
}

const struct story proposal_story = {"proposal", tell_proposal, .has_outsider = true};

static void
purge_before_it_arrives(struct stage *stage, const char *when)
{
	censor_lift(&stage->censor);
	delete_everywhere(stage);
	stage_purge(stage, NULL);
	censor_release(&stage->censor);
	fiber_sleep(SECOND);
	rows_expect_kept(stage, when);
	stage_require(stage, "replica: late write refused");
}

static void
tell_late_write(struct stage *stage)
{
	struct machine *writer = any_writer(stage);
	rows_create_filled(stage);
	censor_add(&stage->censor, writer, NULL, KIND_WRITES,
		   chance(stage->run, 2) ? SIM_MESSAGE_LATE : SIM_MESSAGE_REPEATED);
	write_again(stage, writer, CONSISTENCY_ALL, "UNLOGGED BATCH");
	purge_before_it_arrives(stage, "with a late write");
}

const struct story late_write_story = {"late write", tell_late_write, .has_outsider = true};

static void
tell_late_repair(struct stage *stage)
{
	rows_create_filled(stage);
	censor_add(&stage->censor, NULL, stage->nodes[1], KIND_WRITES, SIM_MESSAGE_LOST);
	censor_add(&stage->censor, NULL, NULL, VERB_REPAIR_ROWS, SIM_MESSAGE_REPEATED);
	write_again(stage, stage->nodes[0], CONSISTENCY_ONE, "UNLOGGED BATCH");
	fiber_sleep(DELIVERY_TIME / 2);
	purge_before_it_arrives(stage, "with rows that repair sent long ago");
}

const struct story late_repair_story = {"late repair", tell_late_repair};
