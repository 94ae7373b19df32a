/*
 * convoy.h: transactions on one shard that share a Paxos round.
 *
 * While a transaction waits for its turn, later ones with the same read and levels join it. Their
 * conditions are decided one after another, each seeing the mutations before it, and the sum is
 * proposed as one value. So a contended partition takes more transactions a round, not more rounds.
 */
#pragma once
#include "coordinator/paxos_round.h"

enum {
	CONVOY_MAX = 64
};

struct contender {
	struct arena *arena;
	const struct cas_request *cas; /* NULL for a read. */
	struct event released;
	bool decided;		    /* If not, and without an error, it must join another convoy. */
	struct read_result current; /* What it saw, in its own arena. */
	struct error *error;
	int64_t timestamp;
};

/** Its first member leads it. */
struct convoy {
	struct slice key;
	struct contender *members[CONVOY_MAX];
	size_t count;
};

/**
 * Make @contender the leader of @convoy and return true, or add it to an open convoy and return
 * false once that has released it. Yields.
 */
bool convoy_join(struct coordinator *coordinator, struct convoy *convoy,
		 struct contender *contender, const struct read_command *read,
		 enum consistency serial);
/** Take no more members. May be repeated. */
void convoy_close(struct coordinator *coordinator, struct convoy *convoy);
/** Give the members ascending timestamps above @floor, and return the last. */
int64_t convoy_stamp(struct convoy *convoy, struct replica *replica, int64_t floor);
/**
 * Decide for the leader and as many others as can follow it, given @round's promises and the
 * @current rows that they add up to. @sum has null bytes if nothing is to be written.
 */
MUST_USE struct error *convoy_decide(struct convoy *convoy, const struct paxos_round *round,
				     struct read_result current, struct mutation *sum);
/** Let the members go, with @error unless that is NULL. */
void convoy_release(struct convoy *convoy, const struct error *error);
