#include "coordinator/paxos_round.h"

#include "coordinator/delivery.h"
#include "coordinator/exchange.h"
#include "coordinator/reconcile.h"
#include "replica/read_parts.h"
#include "row/reconcile.h"

enum {
	MESSAGE_BYTES_USUAL = 192
};

struct buffer
paxos_message(const struct paxos_round *round, enum replica_verb verb)
{
	const struct replica_read *read = &round->read;
	struct buffer message = message_begin(read->arena, verb, MESSAGE_BYTES_USUAL);
	paxos_key_write(&message, &(struct paxos_key){read->table->id, read->table->generation,
						      read->command->partition});
	return message;
}

static struct slice
proposal_message(const struct paxos_round *round, enum replica_verb verb,
		 const struct paxos_proposal *proposal)
{
	struct buffer message = paxos_message(round, verb);
	paxos_proposal_write(&message, proposal);
	return buffer_slice(&message);
}

static struct exchange
begin(const struct paxos_round *round)
{
	const struct replica_read *read = &round->read;
	return exchange_begin(read->coordinator, read->arena, &read->plan, read->deadline);
}

static void
send_to_all(struct exchange *exchange, struct slice message)
{
	for (size_t i = 0; i < exchange->plan->count; i++)
		exchange_send(exchange, i, message);
}

static struct error *
shortfall(const struct paxos_round *round, const struct exchange *exchange, uint32_t received)
{
	return faults_error(&exchange->faults, round->read.arena, &round->read.plan, received,
			    round->write_type);
}

static void
note_state(struct paxos_state *latest, const struct paxos_state *state)
{
	latest->promised = MAX(latest->promised, state->promised);
	latest->settled = MAX(latest->settled, state->settled);
	if (state->accepted.ballot > latest->accepted.ballot)
		latest->accepted = state->accepted;
	if (state->committed.ballot > latest->committed.ballot)
		latest->committed = state->committed;
}

/* Returns false for a refusal. */
static bool
take_promise(struct paxos_round *round, struct call *call)
{
	struct reader in = reader_of(call->reply);
	bool promised = reader_u8(&in) == 1;
	struct promise promise = {(size_t)(call - call->exchange->calls), paxos_state_read(&in)};
	int64_t repaired_below = promised ? (int64_t)reader_le64(&in) : INT64_MAX;
	promise.answer = slice_of(in.at, reader_left(&in));
	if (promised)
		read_result_read(&in, round->read.command->reversed,
				 &round->results[round->promise_count]);
	if (!reader_finished(&in)) {
		exchange_reject(call);
		return true;
	}
	note_state(&round->latest, &promise.state);
	round->repaired_below = MIN(round->repaired_below, repaired_below);
	if (promised)
		round->promises[round->promise_count++] = promise;
	return promised;
}

struct error *
paxos_prepare(struct paxos_round *round, bool *promised)
{
	const struct replica_plan *plan = &round->read.plan;
	round->promises = arena_alloc(round->read.arena, plan->count * sizeof(*round->promises));
	round->results =
		arena_alloc(round->read.arena, (plan->count + 1) * sizeof(*round->results));
	struct read_command command = *round->read.command;
	command.with_tombstones = true;
	struct buffer message = paxos_message(round, REPLICA_PAXOS_PREPARE);
	buffer_put_le64(&message, (uint64_t)round->ballot);
	read_command_write(&message, &command);

	SCOPED(exchange_end) struct exchange exchange = begin(round);
	send_to_all(&exchange, buffer_slice(&message));
	*promised = true;
	round->repaired_below = INT64_MAX;
	struct tally tally = tally_begin(round->read.arena, plan);
	while (*promised && tally.missing > 0) {
		if (!exchange_may_complete(&exchange, &tally))
			return shortfall(round, &exchange, tally.received);
		struct call *call = exchange_next(&exchange, NO_DEADLINE);
		if (call->state == CALL_ANSWERED)
			*promised = take_promise(round, call);
		if (call->state == CALL_ANSWERED)
			tally_add(&tally, call->target);
	}
	return NULL;
}

struct error *
paxos_fetch(const struct paxos_round *round, int64_t origin, struct slice *mutation)
{
	struct buffer message = paxos_message(round, REPLICA_PAXOS_FETCH);
	buffer_put_le64(&message, (uint64_t)origin);
	SCOPED(exchange_end) struct exchange exchange = begin(round);
	for (size_t i = 0; i < round->promise_count; i++) {
		const struct paxos_state *state = &round->promises[i].state;
		if (state->accepted.origin == origin || state->committed.origin == origin)
			exchange_send(&exchange, round->promises[i].target, buffer_slice(&message));
	}
	*mutation = SLICE_EMPTY;
	for (struct call *call; (call = exchange_next(&exchange, NO_DEADLINE)) != NULL;) {
		if (call->state == CALL_ANSWERED) {
			*mutation = call->reply;
			return NULL;
		}
	}
	return shortfall(round, &exchange, 0);
}

static bool
lacks_commit(const struct paxos_round *round, size_t promise)
{
	int64_t latest = round->latest.committed.origin;
	return latest > round->latest.settled &&
	       round->promises[promise].state.committed.origin != latest;
}

struct error *
paxos_spread_commit(const struct paxos_round *round, bool *done)
{
	*done = true;
	for (size_t i = 0; i < round->promise_count; i++)
		*done &= !lacks_commit(round, i);
	if (likely(*done))
		return NULL;
	RARE_PATH("paxos: commit spread to a lagging acceptor");
	struct paxos_proposal commit = {round->latest.committed};
	TRY(paxos_fetch(round, commit.vote.origin, &commit.mutation));
	if (commit.mutation.len == 0)
		return NULL;

	struct slice message = proposal_message(round, REPLICA_PAXOS_COMMIT, &commit);
	SCOPED(exchange_end) struct exchange exchange = begin(round);
	for (size_t i = 0; i < round->promise_count; i++)
		if (lacks_commit(round, i))
			exchange_send(&exchange, round->promises[i].target, message);
	for (struct call *call; (call = exchange_next(&exchange, NO_DEADLINE)) != NULL;) {
		if (call->state != CALL_ANSWERED)
			return shortfall(round, &exchange, round->read.plan.required - 1);
		/* That promise showed a later round neither this commit nor its rows. */
		struct reader in = reader_of(call->reply);
		if (paxos_state_read(&in).promised != round->ballot) {
			RARE_PATH("paxos: commit spread after a later promise");
			return NULL;
		}
	}
	*done = true;
	return NULL;
}

struct error *
paxos_accept(const struct paxos_round *round, enum replica_verb verb,
	     const struct paxos_proposal *proposal, enum accept_outcome *outcome)
{
	const struct replica_plan *plan = &round->read.plan;
	SCOPED(exchange_end) struct exchange exchange = begin(round);
	send_to_all(&exchange, proposal_message(round, verb, proposal));
	struct tally accepted = tally_begin(round->read.arena, plan);
	uint32_t refused = 0;
	/* Once it is lost, wait on only while it may yet turn out that nobody took it. */
	while (accepted.missing > 0 && exchange.unreported > 0 &&
	       (exchange_may_complete(&exchange, &accepted) ||
		refused + exchange.unreported == plan->count)) {
		struct call *call = exchange_next(&exchange, NO_DEADLINE);
		if (call->state == CALL_ANSWERED && call->reply.len == 1) {
			if (call->reply.ptr[0] == 1)
				tally_add(&accepted, call->target);
			refused += call->reply.ptr[0] == 0;
		}
	}
	*outcome = accepted.missing == 0    ? ACCEPT_CHOSEN
		   : refused == plan->count ? ACCEPT_REFUSED
					    : ACCEPT_UNSURE;
	return *outcome == ACCEPT_CHOSEN || refused > 0
		       ? NULL
		       : shortfall(round, &exchange, accepted.received);
}

struct error *
paxos_commit(const struct paxos_round *round, const struct paxos_proposal *proposal,
	     enum consistency consistency)
{
	struct write_order order = {
		.table = round->read.table,
		.partition = round->read.command->partition,
		.message = proposal_message(round, REPLICA_PAXOS_COMMIT, proposal),
		.consistency = consistency,
		.write_type = round->write_type,
		.even_if_unavailable = true,
	};
	return delivery_send(round->read.coordinator, round->read.arena, &order);
}

struct error *
paxos_current(struct paxos_round *round, struct read_result *result)
{
	const struct replica_read *read = &round->read;
	bool agree = true;
	for (size_t i = 1; i < round->promise_count; i++)
		agree &= slice_equal(round->promises[i].answer, round->promises[0].answer);
	if (likely(agree))
		return read_parts_merge(read->arena, read->table, read->command, round->results, 1,
					result);
	node_id *nodes = arena_array(read->arena, node_id, round->promise_count);
	for (size_t i = 0; i < round->promise_count; i++)
		nodes[i] = read->plan.targets[round->promises[i].target].node;
	/* Or those that one replica has purged would be written back to it. */
	struct read_command recent = *read->command;
	recent.with_tombstones = true;
	recent.omitted = &(struct purge_limit){INT64_MAX, round->repaired_below};
	struct read_result *parts =
		arena_array(read->arena, struct read_result, round->promise_count);
	for (size_t i = 0; i < round->promise_count; i++)
		TRY(read_parts_merge(read->arena, read->table, &recent, &round->results[i], 1,
				     &parts[i]));
	bool needs_all;
	TRY(reconcile(read, nodes, parts, round->promise_count, round->repaired_below, &needs_all,
		      result));
	return needs_all ? reconcile(read, nodes, round->results, round->promise_count, INT64_MIN,
				     &needs_all, result)
			 : NULL;
}
