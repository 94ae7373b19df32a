#include "replica/paxos.h"

#include "replica/floors.h"
#include "replica/internal_table.h"
#include "replica/paxos_table.h"
#include "replica/shard.h"
#include "storage/arrivals.h"

/* Longer than a healthy transaction takes; a holder that died stalls the queue this long. */
#define TURN_LEASE (500 * MILLISECOND)
#define TURN_WAIT_MAX (60 * SECOND)

/** key.lock is held from checking the state until its change has a place in the log. */
struct acceptor {
	struct cached_key key;
	struct paxos_state state;

	struct mutex line; /* Its holder has the next turn. */
	struct wait_queue turn_ended;
	uint64_t ticket;
	uint64_t turn_ends_at;
};

struct paxos_request {
	struct replica *replica;
	struct arena *arena;
	const struct table *state_table;
	struct paxos_key key;
	struct acceptor *acceptor;
	struct reader *in;
	struct buffer *reply;
};

void
paxos_cache_init(struct key_cache *cache)
{
	key_cache_init(cache, sizeof(struct acceptor));
}

static struct error *
read_stored(const struct paxos_request *request, struct cell cells[INTERNAL_TABLE_COLUMNS])
{
	return internal_row_get(request->replica->store, request->arena, request->state_table,
				request->key.partition, cells);
}

static struct error *
load(const struct paxos_request *request)
{
	struct acceptor *acceptor = request->acceptor;
	if (acceptor->key.loaded)
		return NULL;
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&acceptor->key.lock);
	if (acceptor->key.loaded)
		return NULL;
	struct cell cells[INTERNAL_TABLE_COLUMNS];
	TRY(read_stored(request, cells));
	acceptor->state = paxos_state_of_cells(cells);
	acceptor->key.loaded = true;
	return NULL;
}

/* Take the acceptor's lock, and raise its state to the table's floors. */
static void
lock_acceptor(const struct paxos_request *request)
{
	struct paxos_state *state = &request->acceptor->state;
	mutex_lock(&request->acceptor->key.lock);
	const struct ballots *ballots = replica_ballots(request->replica, request->key.table);
	if (ballots != NULL && ballots->closed > 0) {
		state->promised = MAX(state->promised, ballots->closed + 1);
		state->settled = ballots->settled;
	}
}

/* Make @state the acceptor's, let go of its lock, and wait until @mutations are durable. */
static struct error *
change_and_unlock(const struct paxos_request *request, struct paxos_state state,
		  const struct mutation *mutations, size_t count)
{
	struct acceptor *acceptor = request->acceptor;
	struct store *store = request->replica->store;
	struct ballots *ballots = replica_ballots(request->replica, request->key.table);
	if (ballots != NULL)
		ballots->latest = MAX(ballots->latest, state.promised);
	struct store_write write = {mutations, count, .always_syncs = true};
	struct error *error = store_write_begin(store, request->arena, &write);
	if (error == NULL)
		acceptor->state = state;
	mutex_unlock(&acceptor->key.lock);
	TRY(error);
	error = store_write_wait(store, request->arena, &write);
	acceptor->key.spoiled |= error != NULL;
	if (error == NULL && acceptor->key.spoiled) {
		RARE_PATH("paxos: change rests on a failed write");
		return error_new(request->arena, ERROR_SERVER,
				 "An earlier write of this partition's Paxos state failed");
	}
	return error;
}

static struct mutation
state_mutation(const struct paxos_request *request, const struct cell *cells, size_t count)
{
	return internal_row_put(request->arena, request->state_table, request->key.partition, cells,
				count);
}

static struct error *
prepare(const struct paxos_request *request)
{
	int64_t ballot = paxos_timestamp_read(request->in);
	struct read_command command;
	read_command_read(request->in, request->arena, &command);
	if (!reader_finished(request->in) ||
	    !slice_equal(command.partition, request->key.partition))
		return message_malformed(request->arena);

	lock_acceptor(request);
	struct paxos_state state = request->acceptor->state;
	bool promises = ballot > state.promised;
	buffer_put_u8(request->reply, promises);
	paxos_state_write(request->reply, &state);
	if (!promises) {
		mutex_unlock(&request->acceptor->key.lock);
		return NULL;
	}
	state.promised = ballot;
	replica_observe_timestamp(request->replica, ballot);
	struct cell cell = {PAXOS_COLUMN_PROMISED, CELL_VALUE, ballot, .path = SLICE_EMPTY,
			    .value = SLICE_EMPTY};
	struct mutation promise = state_mutation(request, &cell, 1);
	TRY(change_and_unlock(request, state, &promise, 1));

	/* The promise came after every commit in the state, so this read sees them. */
	struct read_result result;
	TRY(store_read(request->replica->store, request->arena, &command, &result));
	buffer_put_le64(request->reply,
			(uint64_t)store_repaired_below(request->replica->store, command.table));
	read_result_write(request->reply, &result);
	return NULL;
}

static struct error *
fetch(const struct paxos_request *request)
{
	int64_t origin = paxos_timestamp_read(request->in);
	if (!reader_finished(request->in) || origin == 0)
		return message_malformed(request->arena);
	struct cell cells[INTERNAL_TABLE_COLUMNS];
	TRY(read_stored(request, cells));
	const struct cell *cell = &cells[PAXOS_COLUMN_ACCEPTED];
	if (paxos_vote_of_cell(cell).origin != origin)
		cell = &cells[PAXOS_COLUMN_COMMITTED];
	if (paxos_vote_of_cell(cell).origin == origin)
		buffer_put(request->reply, slice_skip(cell->value, sizeof(int64_t)));
	return NULL;
}

static struct error *
accept_and_unlock(const struct paxos_request *request, const struct paxos_proposal *proposal)
{
	struct paxos_state state = request->acceptor->state;
	state.promised = proposal->vote.ballot;
	state.accepted = proposal->vote;
	struct cell cell = paxos_cell_of_proposal(request->arena, PAXOS_COLUMN_ACCEPTED, proposal);
	struct mutation vote = state_mutation(request, &cell, 1);
	return change_and_unlock(request, state, &vote, 1);
}

static struct error *
commit_and_unlock(const struct paxos_request *request, const struct paxos_proposal *proposal,
		  const struct mutation *value)
{
	struct paxos_state state = request->acceptor->state;
	int64_t ballot = proposal->vote.ballot;
	if (ballot <= state.committed.ballot) {
		RARE_PATH("paxos: late commit");
		return change_and_unlock(request, state, value, 1);
	}
	state.committed = proposal->vote;
	state.promised = MAX(state.promised, ballot);
	if (state.accepted.ballot <= ballot)
		state.accepted = (struct paxos_vote){0};
	replica_observe_timestamp(request->replica, ballot);
	struct cell cells[] = {
		{PAXOS_COLUMN_ACCEPTED, CELL_TOMBSTONE, ballot, clock_wall_us() / 1000000,
		 .path = SLICE_EMPTY, .value = SLICE_EMPTY},
		paxos_cell_of_proposal(request->arena, PAXOS_COLUMN_COMMITTED, proposal),
	};
	struct mutation both[] = {*value, state_mutation(request, cells, ARRAY_SIZE(cells))};
	return change_and_unlock(request, state, both, ARRAY_SIZE(both));
}

static bool
value_parse(const struct paxos_key *key, struct slice bytes, struct mutation *value)
{
	return mutation_parse(value, bytes) && uuid_equal(value->table, key->table) &&
	       slice_equal(value->partition, key->partition);
}

static struct error *
vote(const struct paxos_request *request, enum replica_verb verb)
{
	struct paxos_proposal proposal = {.vote = paxos_vote_read(request->in)};
	proposal.mutation = reader_sized(request->in);
	struct mutation value = {0};
	bool is_empty = verb == REPLICA_PAXOS_ACCEPT && proposal.vote.origin == 0;
	if (!reader_finished(request->in) ||
	    !(is_empty || value_parse(&request->key, proposal.mutation, &value)))
		return message_malformed(request->arena);

	lock_acceptor(request);
	if (verb == REPLICA_PAXOS_COMMIT) {
		paxos_state_write(request->reply, &request->acceptor->state);
	} else {
		bool accepts = proposal.vote.ballot >= request->acceptor->state.promised;
		buffer_put_u8(request->reply, accepts);
		if (!accepts) {
			mutex_unlock(&request->acceptor->key.lock);
			return NULL;
		}
	}
	return verb == REPLICA_PAXOS_ACCEPT ? accept_and_unlock(request, &proposal)
					    : commit_and_unlock(request, &proposal, &value);
}

static bool
wait_for_turn(struct acceptor *acceptor, uint64_t ticket, uint64_t deadline)
{
	if (!mutex_lock_until(&acceptor->line, deadline))
		return false;
	while (clock_monotonic_ns() < MIN(acceptor->turn_ends_at, deadline))
		wait_queue_wait_until(&acceptor->turn_ended, MIN(acceptor->turn_ends_at, deadline));
	bool granted = clock_monotonic_ns() >= acceptor->turn_ends_at;
	if (granted) {
		if (acceptor->turn_ends_at != 0)
			RARE_PATH("paxos: turn lapsed");
		acceptor->ticket = ticket;
		acceptor->turn_ends_at = deadline_after(TURN_LEASE);
	}
	mutex_unlock(&acceptor->line);
	return granted;
}

static struct error *
take_turn(const struct paxos_request *request)
{
	uint64_t ticket = reader_le64(request->in);
	uint64_t wait = reader_varint(request->in);
	if (!reader_finished(request->in))
		return message_malformed(request->arena);
	bool granted =
		wait_for_turn(request->acceptor, ticket, deadline_after(MIN(wait, TURN_WAIT_MAX)));
	buffer_put_u8(request->reply, granted);
	paxos_state_write(request->reply, &request->acceptor->state);
	return NULL;
}

static struct error *
end_turn(const struct paxos_request *request)
{
	if (reader_le64(request->in) == request->acceptor->ticket) {
		request->acceptor->turn_ends_at = 0;
		wait_queue_wake_one(&request->acceptor->turn_ended);
	}
	return NULL;
}

static struct error *
dispatch(const struct paxos_request *request, enum replica_verb verb)
{
	TRY(load(request));
	switch (verb) {
	case REPLICA_PAXOS_TAKE_TURN:
		return take_turn(request);
	case REPLICA_PAXOS_END_TURN:
		return end_turn(request);
	case REPLICA_PAXOS_PREPARE:
		return prepare(request);
	case REPLICA_PAXOS_FETCH:
		return fetch(request);
	default:
		return vote(request, verb);
	}
}

struct error *
paxos_handle(struct replica *replica, struct arena *arena, enum replica_verb verb,
	     struct reader *in, struct buffer *reply)
{
	struct paxos_request request = {replica, arena, .in = in, .reply = reply};
	const uint8_t *key_start = in->at;
	request.key = paxos_key_read(in);
	if (in->failed || !replica_owns(replica, request.key.partition))
		return message_malformed(arena);

	TRY(floors_await(replica, arena));
	const struct replica_table *table = replica_find_table(replica, request.key.table);
	if (table == NULL || table->paxos == NULL ||
	    table->table->generation != request.key.generation) {
		RARE_PATH("paxos: table dropped or truncated");
		return verb == REPLICA_PAXOS_COMMIT ? NULL : replica_table_gone(arena);
	}
	SCOPED(key_cache_release)
	struct cached_key *entry = key_cache_acquire(
		&replica->acceptors, slice_of(key_start, (size_t)(in->at - key_start)));
	request.acceptor = container_of(entry, struct acceptor, key);
	request.state_table = table_ref(table->paxos);
	struct error *error = dispatch(&request, verb);
	table_unref(request.state_table);
	return error;
}

struct error *
paxos_absorb(struct replica *replica, struct arena *arena, const struct paxos_key *key,
	     const struct mutation *row)
{
	TRY(floors_await(replica, arena));
	const struct replica_table *table = replica_find_table(replica, key->table);
	if (table == NULL || table->table->generation != key->generation)
		return replica_table_gone(arena);
	SCOPED(table_release) const struct table *state_table = table_ref(table->paxos);
	struct buffer name = buffer_in(arena);
	paxos_key_write(&name, key);
	SCOPED(key_cache_release)
	struct cached_key *entry = key_cache_acquire(&replica->acceptors, buffer_slice(&name));
	struct paxos_request request = {replica, arena, state_table, *key,
					container_of(entry, struct acceptor, key)};
	TRY(load(&request));

	lock_acceptor(&request);
	struct paxos_state state = request.acceptor->state;
	struct slice committed = SLICE_NULL;
	paxos_state_merge(&state, row, &committed);
	struct mutation both[2] = {*row};
	bool has_value = !slice_is_null(committed) && value_parse(key, committed, &both[1]);
	return change_and_unlock(&request, state, both, 1U + has_value);
}
