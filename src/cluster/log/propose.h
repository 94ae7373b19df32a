/* propose.h: adding an entry to the metadata log. Core 0 only. */
#pragma once
#include "cluster/local.h"

#define PROPOSAL_TIMEOUT (10 * SECOND)

/**
 * Append to @entry the steps (entry.h) that should follow @state, or none. It may yield, but holds
 * up this node's other proposals.
 */
typedef struct error *entry_fn(void *context, struct arena *arena,
			       const struct cluster_state *state, struct buffer *entry);

/**
 * Commit what @compose gives, calling it again whenever another entry gets in first. With nothing
 * to add, it succeeds once a majority confirms that it saw the latest state. Its error is returned
 * then too, or if no majority answers. The entry is applied here at most once, and before this
 * returns; peers may lack it until metadata_log_spread(). Yields.
 */
MUST_USE struct error *propose(struct local_node *node, struct arena *arena, entry_fn *compose,
			       void *context);

/**
 * Finish the entry that this node has accepted, if a majority is up. One whose proposer has given
 * up would otherwise take effect with the next change, however much later. Yields.
 */
void propose_finish_accepted(struct local_node *node);
