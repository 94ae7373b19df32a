/* clocks.c: a node's clock is set back, so what it writes is older than what it has written. */
#include "sim/stories/rows.h"
#include "sim/stories/story.h"

#define CLOCK_ERROR (3600 * SECOND)
#define BUILDING_TIME (2 * SECOND)

static void
restart_with_shards(struct stage *stage, struct machine *node, unsigned shards)
{
	stage_stop(stage, node);
	node->next_shards = shards;
	stage_start(stage, node);
	fiber_sleep(BUILDING_TIME);
}

/* Each number of shards builds the view for itself, and the first number comes back. */
static void
tell_rebuilt_view(struct stage *stage)
{
	struct machine *node = stage->nodes[0];
	unsigned shards = node->shards;
	sim_set_clock_skew(node->host, CLOCK_ERROR);
	rows_create(stage, 1, 0, 1000);
	rows_insert(stage, node, CONSISTENCY_ONE, stage->kept);
	rows_run(stage, node, CONSISTENCY_ONE,
		 "CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t WHERE v IS NOT NULL AND "
		 "k IS NOT NULL AND c IS NOT NULL PRIMARY KEY ((v, c), k)");
	fiber_sleep(BUILDING_TIME);
	restart_with_shards(stage, node, shards + 1);
	sim_set_clock_skew(node->host, 0);
	restart_with_shards(stage, node, shards);
	struct answer built =
		rows_run(stage, node, CONSISTENCY_ONE, "SELECT * FROM system.built_views");
	if (built.reply.row_count != 1)
		fail(stage->run, "%s: the build does not end", stage->name);
}

const struct story rebuilt_view_story = {"rebuilt view", tell_rebuilt_view, .nodes = 1};
