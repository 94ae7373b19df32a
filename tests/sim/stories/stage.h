/* stage.h: a story's nodes, and what it does to them. The functions yield. */
#pragma once
#include "sim/session.h"
#include "sim/stories/censor.h"

/* Of a shard's commit log. */
#define STAGE_LOG_BYTES (256 * KIB)

/** Rows of ks.t, with a bit for each partition. */
typedef uint32_t row_set;

struct stage {
	struct run *run;
	const char *name;
	struct session session;
	struct censor censor;
	struct machine *nodes[3]; /* Of the first data centre, in no order. */
	unsigned node_count;
	struct machine *outsider;
	struct machine *spare;

	row_set doomed; /* The story deletes these, if any, */
	row_set kept;	/* and never these. */
};

/** Cleanly or not, until it is started again. The others know of it on return. */
void stage_stop(struct stage *stage, struct machine *machine);
void stage_start(struct stage *stage, struct machine *machine);
/** Until all serve that are not kept down, and none has data to move. */
void stage_await_rest(struct stage *stage);

/** Let @duration pass, and have every node that is up purge from ks.t what it thinks it may. */
void stage_tempt(struct stage *stage, uint64_t duration);
/** Compact ks.t until no tombstone is left on the nodes that are up, but for @spared or NULL. */
void stage_purge(struct stage *stage, const struct machine *spared);

/** Fail unless this rare path or fault has come up, so that no story passes by missing its point.
 */
void stage_require(struct stage *stage, const char *tally);
