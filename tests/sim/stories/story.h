/* story.h: one history, and the nodes that it needs. */
#pragma once
#include "sim/stories/stage.h"

struct story {
	const char *name;
	/** In a fiber of the clients' host, once the nodes serve. */
	void (*tell)(struct stage *stage);
	unsigned nodes;	   /* In the first data centre; 0 for two or three. */
	bool has_outsider; /* One more, in a second. */
	bool has_spare;	   /* One more in the first, which is yet to be started. */
	bool keeps_hints;
	bool never_repairs;
};

/* lingering.c: an old write is somewhere while its rows are deleted. */
extern const struct story hint_story;
extern const struct story silence_story;
extern const struct story absent_member_story;
extern const struct story removed_member_story;
extern const struct story batch_story;
extern const struct story newcomer_story;
extern const struct story proposal_story;
extern const struct story late_write_story;
extern const struct story late_repair_story;

/* unfinished.c: a deletion has yet to reach some copy of its rows. */
extern const struct story absent_replica_story;
extern const struct story view_update_story;
extern const struct story former_owner_story;
extern const struct story late_view_story;
extern const struct story replayed_log_story;

/* quorums.c: only a bare quorum, or less, has a write. */
extern const struct story lagging_source_story;
extern const struct story absent_source_story;
extern const struct story read_repair_story;
extern const struct story short_read_story;

/* healing.c: a replica's file is damaged. */
extern const struct story damaged_tombstones_story;
extern const struct story write_amid_healing_story;
extern const struct story unanswered_healing_story;

/* clocks.c: a node's clock is set back. */
extern const struct story rebuilt_view_story;

/* votes.c: a round of Paxos is cut short. */
extern const struct story unseen_proposal_story;
extern const struct story unlearned_entry_story;
extern const struct story stale_schema_story;
extern const struct story silent_source_story;
extern const struct story only_source_story;
