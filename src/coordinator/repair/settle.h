/* settle.h: finishing old Paxos rounds on every replica, so that their state can be dropped. */
#pragma once
#include "coordinator/repair/state.h"
#include "replica/floors.h"

/* These yield. They append to @tables on the heap. */

/** The tables that have unsettled Paxos state on this shard, each with its latest ballot. */
MUST_USE struct error *settle_survey(struct repair *repair, struct arena *arena,
				     struct floors *tables);
/**
 * See that whatever this shard knows to have been proposed under the ballots that @floors closes is
 * committed on every replica, or can never be chosen. Gives the tables for which that failed.
 */
MUST_USE struct error *settle_closed(struct repair *repair, struct arena *arena,
				     const struct floors *floors, uint64_t deadline,
				     struct floors *tables);

/** Give back the disk space of the state that has been settled. */
void settle_reclaim(struct repair *repair);
