/*
 * answers.h: a replica's answers to a peer that repairs. Each request begins with a table's id and
 * generation, and what an answer rests on is durable.
 *
 *   VERB_REPAIR_DIGESTS  item_rule, (start, end, varint(most weight))*, ascending
 *                        -> for each, le64(hash) varint(2 * shown, + 1 if it was too heavy)
 *   VERB_REPAIR_ROWS     mutations -> nothing
 *   VERB_REPAIR_BALLOTS  sized(partition)* -> a paxos_state for each
 */
#pragma once
#include "replica/shard.h"

/** The verbs of repair and purging. The last four are those of coordinator/repair/. */
enum {
	VERB_REPAIR_DIGESTS = 40,
	VERB_REPAIR_ROWS,
	VERB_REPAIR_BALLOTS,
	VERB_CONFIRM,
	VERB_FLOORS,
	VERB_REPAIR_ON_REQUEST,
	VERB_CONFIRM_ON_REQUEST,
};

struct buffer repair_message_begin(struct arena *arena, const struct table *table);
/** The table that such a message names, with a reference. */
MUST_USE struct error *repair_message_table(const struct replica *replica, struct arena *arena,
					    struct reader *in, const struct table **table);

/**
 * An error while this shard may yet drop what it shows of @table, so that no hash vouches for it.
 */
MUST_USE struct error *replica_check_not_rebuilding(const struct replica *replica,
						    struct arena *arena, const struct table *table);

/** Begin to answer the first three. */
void replica_serve_repair(struct replica *replica);
