/*
 * paxos.h: a replica as an acceptor for the transactions on one partition.
 *
 * A ballot is a timestamp. It needs no proposer's id: a promise is given only for a ballot above
 * all earlier ones, so of two proposers with the same ballot at most one gets a quorum. A value
 * is a mutation, named by its origin: the ballot that first proposed it. No cell in it is later.
 *
 *   TAKE_TURN  ticket, wait in ns     -> u8 granted, paxos_state
 *   END_TURN   ticket                 -> nothing
 *   PREPARE    ballot, read command   -> u8 promised, paxos_state, and if promised
 *                                        le64(store_repaired_below()) and a read result
 *   FETCH      origin                 -> that value's mutation, or nothing if it is gone
 *   ACCEPT     paxos_proposal         -> u8 accepted
 *   DECIDE     paxos_proposal         -> u8 accepted; a sole replica commits what it accepts
 *   COMMIT     paxos_proposal         -> paxos_state from before it, if the table is there
 *
 * Turns only keep contenders from duelling. Safety does not rest on them.
 */
#pragma once
#include "replica/key_cache.h"
#include "replica/message.h"

struct replica;

struct paxos_key {
	struct uuid table;
	uint64_t generation;
	struct slice partition;
};

/** Zeroed, it is none. */
struct paxos_vote {
	int64_t ballot;
	int64_t origin; /* 0 for the empty value, which settles earlier proposals and writes
			   nothing. */
};

struct paxos_state {
	int64_t promised;
	struct paxos_vote accepted;
	struct paxos_vote committed;
	int64_t settled; /* The table's; see floors.h. The state up to it may be gone. */
};

struct paxos_proposal {
	struct paxos_vote vote;
	struct slice mutation; /* Empty for the empty value. */
};

void paxos_key_write(struct buffer *out, const struct paxos_key *key);
struct paxos_key paxos_key_read(struct reader *in);
/** False unless @message is a COMMIT, and then *@key is its partition's. */
bool paxos_commit_key(struct slice message, struct paxos_key *key);
/** A ballot or an origin. */
int64_t paxos_timestamp_read(struct reader *in);
struct paxos_vote paxos_vote_read(struct reader *in);
void paxos_state_write(struct buffer *out, const struct paxos_state *state);
struct paxos_state paxos_state_read(struct reader *in);
void paxos_proposal_write(struct buffer *out, const struct paxos_proposal *proposal);

void paxos_cache_init(struct key_cache *cache);
/**
 * Durably merge @row, which is another replica's state of @key, and apply the value that it has as
 * committed. Yields.
 */
MUST_USE struct error *paxos_absorb(struct replica *replica, struct arena *arena,
				    const struct paxos_key *key, const struct mutation *row);

/** Answer the body of a Paxos message. Yields. */
MUST_USE struct error *paxos_handle(struct replica *replica, struct arena *arena,
				    enum replica_verb verb, struct reader *in,
				    struct buffer *reply);
