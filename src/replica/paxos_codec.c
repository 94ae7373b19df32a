/* paxos_codec.c: the parts of Paxos messages. */
#include "replica/paxos.h"

void
paxos_key_write(struct buffer *out, const struct paxos_key *key)
{
	buffer_put(out, uuid_slice(&key->table));
	buffer_put_varint(out, key->generation);
	buffer_put_sized(out, key->partition);
}

struct paxos_key
paxos_key_read(struct reader *in)
{
	struct paxos_key key = {uuid_of_slice(reader_bytes(in, sizeof(struct uuid)))};
	key.generation = reader_varint(in);
	key.partition = reader_sized(in);
	return key;
}

bool
paxos_commit_key(struct slice message, struct paxos_key *key)
{
	struct reader in = reader_of(message);
	bool is_commit = reader_u8(&in) == REPLICA_PAXOS_COMMIT;
	*key = paxos_key_read(&in);
	return is_commit && !in.failed;
}

static void
vote_write(struct buffer *out, struct paxos_vote vote)
{
	buffer_put_le64(out, (uint64_t)vote.ballot);
	buffer_put_le64(out, (uint64_t)vote.origin);
}

int64_t
paxos_timestamp_read(struct reader *in)
{
	uint64_t ballot = reader_le64(in);
	if (ballot < INT64_MAX / 2)
		return (int64_t)ballot;
	reader_fail(in);
	return 0;
}

struct paxos_vote
paxos_vote_read(struct reader *in)
{
	int64_t ballot = paxos_timestamp_read(in);
	return (struct paxos_vote){ballot, paxos_timestamp_read(in)};
}

void
paxos_state_write(struct buffer *out, const struct paxos_state *state)
{
	buffer_put_le64(out, (uint64_t)state->promised);
	vote_write(out, state->accepted);
	vote_write(out, state->committed);
	buffer_put_le64(out, (uint64_t)state->settled);
}

struct paxos_state
paxos_state_read(struct reader *in)
{
	struct paxos_state state = {.promised = paxos_timestamp_read(in)};
	state.accepted = paxos_vote_read(in);
	state.committed = paxos_vote_read(in);
	state.settled = paxos_timestamp_read(in);
	return state;
}

void
paxos_proposal_write(struct buffer *out, const struct paxos_proposal *proposal)
{
	vote_write(out, proposal->vote);
	buffer_put_sized(out, proposal->mutation);
}
