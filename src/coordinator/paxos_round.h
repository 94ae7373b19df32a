/* paxos_round.h: a proposer's steps at one ballot. replica/paxos.h has the acceptor's side. */
#pragma once
#include "coordinator/read.h"
#include "replica/paxos.h"

struct promise {
	size_t target;
	struct paxos_state state; /* From before the promise. */
	struct slice answer;	  /* The read result's bytes. */
};

struct paxos_round {
	struct replica_read read; /* Its plan has the acceptors. */
	const char *write_type;	  /* For errors; NULL in a read. */
	int64_t ballot;

	/* What prepare found. */
	struct promise *promises;
	struct read_result *results; /* One for each promise, and room for one more. */
	size_t promise_count;
	int64_t repaired_below;	   /* The least among the promises. */
	struct paxos_state latest; /* The latest of each field, among refusals too. */
};

enum accept_outcome {
	ACCEPT_CHOSEN,
	ACCEPT_REFUSED, /* By all, so it never will be chosen. */
	ACCEPT_UNSURE,
};

/** A message of @verb for the round's partition, to which the caller adds the rest. */
struct buffer paxos_message(const struct paxos_round *round, enum replica_verb verb);

/* These yield. */

/** @promised is false if an acceptor has promised a later ballot. */
MUST_USE struct error *paxos_prepare(struct paxos_round *round, bool *promised);
/** The mutation with @origin, from an acceptor that promised; empty if they have moved on. */
MUST_USE struct error *paxos_fetch(const struct paxos_round *round, int64_t origin,
				   struct slice *mutation);
/**
 * See that every acceptor that promised has the latest commit, which a quorum must have before
 * anything else is proposed, and before it promises a later ballot. @done is false if the acceptors
 * have moved on.
 */
MUST_USE struct error *paxos_spread_commit(const struct paxos_round *round, bool *done);
/** @verb is ACCEPT or DECIDE. @outcome is set even after an error. */
MUST_USE struct error *paxos_accept(const struct paxos_round *round, enum replica_verb verb,
				    const struct paxos_proposal *proposal,
				    enum accept_outcome *outcome);
/** Send a chosen value to every replica, and wait for @consistency. */
MUST_USE struct error *paxos_commit(const struct paxos_round *round,
				    const struct paxos_proposal *proposal,
				    enum consistency consistency);
/** The live rows that the promises add up to. */
MUST_USE struct error *paxos_current(struct paxos_round *round, struct read_result *result);
