/*
 * paxos.h: single-decree Paxos. These are pure state machines: the caller carries the messages,
 * and makes an acceptor durable before it tells anyone of a promise or an acceptance.
 */
#pragma once
#include "base/buffer.h"
#include "base/reader.h"

enum {
	PAXOS_ACCEPTORS_MAX = 64
};

/** Zeroed, it is below every ballot that a proposer uses. */
struct paxos_ballot {
	uint64_t round;
	uint32_t proposer;
};

void paxos_ballot_write(struct buffer *out, struct paxos_ballot ballot);
struct paxos_ballot paxos_ballot_read(struct reader *in);

/** Zeroed, it has promised nothing. It is also what an acceptor answers with. */
struct paxos_acceptor {
	struct paxos_ballot promised;
	struct paxos_ballot accepted; /* Round 0 if there is no value. */
	struct slice value;	      /* Borrowed. */
};

/**
 * Whether it promises. It never promises a ballot twice, so a proposer that restarts and uses one
 * again cannot get a second value accepted under it.
 */
bool paxos_acceptor_prepare(struct paxos_acceptor *acceptor, struct paxos_ballot ballot);
/** Whether it accepts. */
bool paxos_acceptor_accept(struct paxos_acceptor *acceptor, struct paxos_ballot ballot,
			   struct slice value);

void paxos_acceptor_write(struct buffer *out, const struct paxos_acceptor *acceptor);
/** Borrows from @in. */
struct paxos_acceptor paxos_acceptor_read(struct reader *in);

enum paxos_outcome {
	PAXOS_UNDECIDED,
	PAXOS_WON,  /* A majority granted this phase. */
	PAXOS_LOST, /* No majority can any more. */
};

/** One ballot's two phases. Acceptors are numbered from 0; only the first answer of each counts. */
struct paxos_proposer {
	struct paxos_ballot ballot;
	unsigned acceptor_count;
	uint64_t granted; /* A bit for each acceptor. */
	uint64_t denied;
	uint64_t highest_round;	      /* That any answer showed: the next ballot must pass it. */
	struct paxos_ballot accepted; /* The highest that a promise showed, with its value. */
	struct slice value;
};

struct paxos_proposer paxos_propose(struct paxos_ballot ballot, unsigned acceptor_count);
/** Count an answer in the current phase. @state is NULL for an acceptor that gave none. */
enum paxos_outcome paxos_count(struct paxos_proposer *proposer, unsigned acceptor, bool granted,
			       const struct paxos_acceptor *state);
/**
 * Having won the promises, begin the second phase. Returns the value to send: one that may have
 * been chosen already, or else @own. Winning this phase chooses it.
 */
struct slice paxos_begin_accept(struct paxos_proposer *proposer, struct slice own);
