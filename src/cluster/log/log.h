/*
 * log.h: this node's copy of the metadata log, and its vote on the next entry. Core 0 only.
 *
 * An entry is durable here before any shard sees it. A node votes only on the position after its
 * own: for an earlier one it answers "decided", and for a later one it first catches up.
 */
#pragma once
#include "cluster/local.h"
#include "cluster/log/journal.h"
#include "consensus/paxos.h"

struct metadata_log {
	struct local_node *node;
	const struct cluster_state *state; /* Every shard has it. */
	struct mutex changing;		   /* Guards the journal and the vote. */
	struct journal journal;

	struct paxos_acceptor vote; /* On state->position + 1. */
	struct buffer vote_value;

	/* The entries since the journal's snapshot, the last of which gave state. */
	struct arena recent_arena;
	VEC(struct slice) recent;

	uint64_t wanted_position;
	struct event is_behind;
};

/**
 * Recover it, fill in @node's identity and give the shards their state. Close it even so. Yields.
 */
MUST_USE struct error *metadata_log_open(struct local_node *node, struct arena *arena);
void metadata_log_close(struct metadata_log *log);
/** For tools: what the log in @directory adds up to, with a reference; NULL if there is none.
 * Yields. */
MUST_USE struct error *metadata_log_read(struct arena *arena, const char *directory,
					 const struct cluster_state **state);

typedef void state_visitor(void *context, const struct cluster_state *state);
/** Show each state of that log since it was last compacted. Not while it is open. Yields. */
MUST_USE struct error *metadata_log_retrace(struct arena *arena, const char *directory,
					    state_visitor *visit, void *context);

/** Take @entry as chosen for @position, unless that is not the next one. Yields. */
MUST_USE struct error *metadata_log_learn(struct metadata_log *log, struct arena *arena,
					  uint64_t position, struct slice entry);
/** Take another member's state, unless it is no later than ours. Yields. */
MUST_USE struct error *metadata_log_restore(struct metadata_log *log, struct arena *arena,
					    struct slice snapshot);
/** Wait until a change that is under way has reached every shard. Yields. */
void metadata_log_settle(struct metadata_log *log);

/**
 * For the only acceptor: choose @entry for @position with a single sync. Leaves *@chosen false if
 * the position is taken or a value has been accepted for it. Yields.
 */
MUST_USE struct error *metadata_log_decide_alone(struct metadata_log *log, struct arena *arena,
						 uint64_t position, struct slice entry,
						 bool *chosen);

enum verdict {
	VERDICT_DENIED,
	VERDICT_GRANTED,
	VERDICT_DECIDED,
};

/**
 * Prepare, or with a @value that is not null accept, and append the verdict and then the vote to
 * @reply. Round 0 only asks. Yields.
 */
MUST_USE struct error *metadata_log_vote(struct metadata_log *log, struct arena *arena,
					 uint64_t position, struct paxos_ballot ballot,
					 struct slice value, struct buffer *reply);

/** Answer the peers' requests, and fetch what they have and this node lacks. */
void metadata_log_serve(struct metadata_log *log);
/** Some member has the log up to @position. */
void metadata_log_want(struct metadata_log *log, uint64_t position);
/**
 * Wait, for a few seconds at most, until the live peers have all that this node has. Returns
 * whether every full member said so. Yields.
 */
bool metadata_log_spread(struct metadata_log *log);
