#include "consensus/paxos.h"

static int
compare_ballots(struct paxos_ballot a, struct paxos_ballot b)
{
	return a.round != b.round ? COMPARE(a.round, b.round) : COMPARE(a.proposer, b.proposer);
}

void
paxos_ballot_write(struct buffer *out, struct paxos_ballot ballot)
{
	buffer_put_varint(out, ballot.round);
	buffer_put_varint(out, ballot.proposer);
}

struct paxos_ballot
paxos_ballot_read(struct reader *in)
{
	uint64_t round = reader_varint(in);
	return (struct paxos_ballot){round, (uint32_t)reader_varint(in)};
}

bool
paxos_acceptor_prepare(struct paxos_acceptor *acceptor, struct paxos_ballot ballot)
{
	if (compare_ballots(ballot, acceptor->promised) <= 0)
		return false;
	acceptor->promised = ballot;
	return true;
}

bool
paxos_acceptor_accept(struct paxos_acceptor *acceptor, struct paxos_ballot ballot,
		      struct slice value)
{
	if (compare_ballots(ballot, acceptor->promised) < 0)
		return false;
	*acceptor = (struct paxos_acceptor){ballot, ballot, value};
	return true;
}

void
paxos_acceptor_write(struct buffer *out, const struct paxos_acceptor *acceptor)
{
	paxos_ballot_write(out, acceptor->promised);
	paxos_ballot_write(out, acceptor->accepted);
	buffer_put_sized(out, acceptor->value);
}

struct paxos_acceptor
paxos_acceptor_read(struct reader *in)
{
	struct paxos_acceptor acceptor;
	acceptor.promised = paxos_ballot_read(in);
	acceptor.accepted = paxos_ballot_read(in);
	acceptor.value = reader_sized(in);
	return acceptor;
}

struct paxos_proposer
paxos_propose(struct paxos_ballot ballot, unsigned acceptor_count)
{
	ASSERT(acceptor_count >= 1 && acceptor_count <= PAXOS_ACCEPTORS_MAX);
	return (struct paxos_proposer){ballot, acceptor_count, .highest_round = ballot.round};
}

static enum paxos_outcome
outcome_of(const struct paxos_proposer *proposer)
{
	unsigned majority = proposer->acceptor_count / 2 + 1;
	if ((unsigned)__builtin_popcountll(proposer->granted) >= majority)
		return PAXOS_WON;
	unsigned possible =
		proposer->acceptor_count - (unsigned)__builtin_popcountll(proposer->denied);
	return possible < majority ? PAXOS_LOST : PAXOS_UNDECIDED;
}

enum paxos_outcome
paxos_count(struct paxos_proposer *proposer, unsigned acceptor, bool granted,
	    const struct paxos_acceptor *state)
{
	ASSERT(acceptor < proposer->acceptor_count && (state != NULL || !granted));
	uint64_t bit = (uint64_t)1 << acceptor;
	if ((proposer->granted | proposer->denied) & bit)
		return outcome_of(proposer);
	*(granted ? &proposer->granted : &proposer->denied) |= bit;
	if (state != NULL)
		proposer->highest_round = MAX(proposer->highest_round, state->promised.round);
	if (granted && compare_ballots(state->accepted, proposer->accepted) > 0) {
		proposer->accepted = state->accepted;
		proposer->value = state->value;
	}
	return outcome_of(proposer);
}

struct slice
paxos_begin_accept(struct paxos_proposer *proposer, struct slice own)
{
	ASSERT(outcome_of(proposer) == PAXOS_WON);
	if (proposer->accepted.round == 0)
		proposer->value = own;
	proposer->accepted = proposer->ballot;
	proposer->granted = proposer->denied = 0;
	return proposer->value;
}
