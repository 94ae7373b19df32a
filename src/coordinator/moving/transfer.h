/*
 * transfer.h: giving some nodes all that others hold of a range of a table.
 *
 * The first giver cuts a block, every other party hashes the same piece, and each block that a
 * giver has goes to the takers whose hashes differ. So replicas that agree cost a scan each, and
 * work that is done again after a crash sends nothing.
 */
#pragma once
#include "coordinator/state.h"
#include "replica/streaming/piece.h"

struct party {
	node_id node;
	bool gives;
	bool takes;

	/* Set here, for this run. */
	bool is_present; /* It is up, and has not failed. */
	bool is_damaged; /* It only takes, and is sent all that it could not read. */
};

/** This shard's stripe of the range. Fill in the first part and zero the rest. */
struct transfer {
	struct coordinator *coordinator;
	uint64_t placement_position; /* The one that the parties were chosen under. */
	const struct table *table;
	bool is_paxos;
	struct key_range keys;
	struct party *parties; /* The best giver first. */
	size_t party_count;
	/* Whether a block may count as done with only the parties that are present. */
	bool (*suffices)(const struct transfer *transfer);
	void *context;
	uint64_t *bytes;       /* Counts what takers are sent. May be NULL. */
	struct intake *intake; /* For what this node takes, or NULL. It may be left uncommitted. */

	bool has_begun;
	struct piece rest; /* Of the stripe that is being done. */
	struct arena cursor_arena;
	bool leader_is_needed; /* Its last block was, so the next comes without being asked for. */
};

/**
 * After an error, which names the party at fault, another call goes on from the same place. A table
 * that has been dropped or truncated counts as done. ESTALE once placement has changed, and
 * ECANCELED once the coordinator is stopping. Yields.
 */
MUST_USE struct error *transfer_run(struct transfer *transfer, struct arena *arena);
/** For SCOPED(). */
void transfer_end(struct transfer *transfer);
