/* quorums.c: with no hints and no repair to help, what one quorum took or showed, any shows. */
#include "replica/streaming/remote.h"
#include "sim/stories/rows.h"
#include "sim/stories/story.h"

#define POLL_INTERVAL (50 * MILLISECOND)
/* For a newcomer to copy all that it thinks it needs. */
#define COPYING_TIME (3 * SECOND)

/* Places among the stage's nodes. */
enum {
	LAGGARD,
	HOLDER,
	OTHER,
};

/* The write's second holder is replaced, so that no former owner hands it over afterwards. */
static void
begin_replacement(struct stage *stage)
{
	struct machine **nodes = stage->nodes;
	rows_create(stage, 3, 0, 0);
	rows_insert(stage, nodes[HOLDER], CONSISTENCY_ALL, stage->doomed);
	stage_stop(stage, nodes[LAGGARD]);
	rows_insert(stage, nodes[HOLDER], CONSISTENCY_QUORUM, stage->kept);
	stage_start(stage, nodes[LAGGARD]);
	stage_stop(stage, nodes[OTHER]);
	stage->spare->config.cluster.replaces = arena_strdup(
		&stage->run->arena, address_format(nodes[OTHER]->config.cluster.listen).text);
	stage->spare->state = MACHINE_DOWN;
}

static void
read_without_holder(struct stage *stage, const char *when)
{
	stage_await_rest(stage);
	stage_stop(stage, stage->nodes[HOLDER]);
	rows_expect(stage, chance(stage->run, 2) ? stage->spare : stage->nodes[LAGGARD],
		    CONSISTENCY_QUORUM, stage->doomed | stage->kept, when);
}

static void
tell_lagging_source(struct stage *stage)
{
	begin_replacement(stage);
	read_without_holder(stage, "by a copying from replicas that differ");
}

const struct story lagging_source_story = {"lagging source", tell_lagging_source, .nodes = 3,
					   .has_spare = true, .never_repairs = true};

/* The holder is needed to begin and end the change, so it is away only in between. */
static void
tell_absent_source(struct stage *stage)
{
	struct machine *holder = stage->nodes[HOLDER];
	censor_add(&stage->censor, stage->spare, holder, VERB_PIECE_READ, SIM_MESSAGE_LOST);
	begin_replacement(stage);
	while (sim_count(stage->run->sim, "fault: lost message") == 0)
		fiber_sleep(POLL_INTERVAL);
	stage_stop(stage, holder);
	censor_lift(&stage->censor);
	fiber_sleep(COPYING_TIME);
	stage_start(stage, holder);
	read_without_holder(stage, "by a copying with a replica down");
}

const struct story absent_source_story = {"absent source", tell_absent_source, .nodes = 3,
					  .has_spare = true, .never_repairs = true};

static void
tell_read_repair(struct stage *stage)
{
	struct machine **nodes = stage->nodes;
	rows_create_filled(stage);
	bool deletes = chance(stage->run, 2);
	if (!deletes)
		rows_delete(stage, nodes[HOLDER], CONSISTENCY_ALL);
	censor_add(&stage->censor, NULL, NULL, KIND_WRITES, SIM_MESSAGE_LOST);
	if (deletes)
		rows_delete(stage, nodes[HOLDER], CONSISTENCY_ONE);
	else
		rows_insert(stage, nodes[HOLDER], CONSISTENCY_ONE, stage->doomed);
	stage_stop(stage, nodes[LAGGARD]);
	censor_lift(&stage->censor);
	row_set rows = stage->kept | (deletes ? 0 : stage->doomed);
	rows_expect(stage, nodes[chance(stage->run, 2) ? HOLDER : OTHER], CONSISTENCY_QUORUM, rows,
		    "for a quorum with its only holder");
	stage_start(stage, nodes[LAGGARD]);
	stage_stop(stage, nodes[HOLDER]);
	rows_expect(stage, nodes[chance(stage->run, 2) ? LAGGARD : OTHER], CONSISTENCY_QUORUM, rows,
		    "for the next quorum");
}

const struct story read_repair_story = {"read repair", tell_read_repair, .nodes = 3,
					.never_repairs = true};

/* Each fills its answer with rows that the other has deleted, and so stops short. */
static void
tell_short_read(struct stage *stage)
{
	rows_create_filled(stage);
	censor_add(&stage->censor, NULL, NULL, KIND_WRITES, SIM_MESSAGE_LOST);
	row_set last = 1U << (31 - __builtin_clz(stage->doomed));
	row_set some = (stage->doomed & (row_set)pick(stage->run, last)) ?: last;
	rows_delete_only(stage, stage->nodes[0], CONSISTENCY_ONE, some);
	rows_delete_only(stage, stage->nodes[1], CONSISTENCY_ONE, stage->doomed & ~some);
	censor_lift(&stage->censor);
	struct answer answer =
		rows_run(stage, stage->nodes[0], CONSISTENCY_QUORUM, "SELECT k FROM ks.t LIMIT %d",
			 __builtin_popcount(stage->kept));
	rows_judge(stage, &answer, stage->kept, "under a limit");
	stage_require(stage, "read: digest mismatch");
}

const struct story short_read_story = {"short read", tell_short_read, .nodes = 2,
				       .never_repairs = true};
