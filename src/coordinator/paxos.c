/*
 * A transaction waits for its turn at the partition's first live replica, then runs rounds until
 * one of them ends it. A round finishes another's open proposal if it finds one. Otherwise it
 * reads, and proposes the mutation; a read or a failed condition proposes the empty value, so that
 * no earlier proposal can be chosen after it has answered.
 */
#include "coordinator/paxos.h"

#include "coordinator/convoy.h"
#include "coordinator/faults.h"
#include "replica/epoch.h"
#include "replica/read_parts.h"
#include "runtime/trace.h"

/* How long one request for a turn waits, and how much longer before its replica is given up on. */
#define TURN_WAIT SECOND
#define TURN_GRACE (250 * MILLISECOND)
#define BACKOFF_FIRST MILLISECOND
#define BACKOFF_MAX (100 * MILLISECOND)

struct transaction {
	struct coordinator *coordinator;
	struct arena *arena;
	const struct table *table;
	const struct read_command *read;
	enum consistency serial;
	const struct cas_request *cas; /* NULL for a read. */
	uint64_t deadline;	       /* For beginning a round. */

	struct convoy *convoy; /* All who share its rounds; the fields above are the leader's. */
	struct paxos_round round;
	bool is_sole; /* The partition has one replica. */
	int64_t ballot_floor;
	bool caught_up; /* With the timestamps of what it read. */
	uint16_t contentions;
	bool has_turn;
	node_id turn_keeper;
	uint64_t ticket;

	struct paxos_proposal own; /* With an origin while it may have been accepted somewhere. */
	bool own_is_chosen;
	bool finished;
};

static struct error *
plan_round(struct transaction *transaction)
{
	struct coordinator *coordinator = transaction->coordinator;
	const struct coordinator_config *config = &coordinator->config;
	struct paxos_round *round = &transaction->round;
	*round = (struct paxos_round){
		.read = {coordinator, transaction->arena, transaction->table, transaction->read,
			 .deadline = deadline_after_ms(transaction->cas
							       ? config->write_request_timeout_ms
							       : config->read_request_timeout_ms)},
		.write_type = transaction->cas ? "CAS" : NULL,
	};
	struct slice partition = transaction->read->partition;
	TRY(plan_partition(coordinator, transaction->arena, PLAN_PAXOS, transaction->table,
			   partition, transaction->serial, &round->read.plan));
	const struct replica_set *set = placement_replicas(
		cluster_state_placement(coordinator->cluster->state, transaction->table),
		partition);
	transaction->is_sole = set->count + set->pending_count == 1;
	if (transaction->serial == CONSISTENCY_ALL)
		round->read.plan.required = round->read.plan.needed[0] = set->count;
	return plan_check(&round->read.plan, transaction->arena);
}

static struct error *
contention_timeout(const struct transaction *transaction)
{
	RARE_PATH("paxos: contention timeout");
	struct error *error =
		faults_error(&(struct faults){0}, transaction->arena, &transaction->round.read.plan,
			     0, transaction->round.write_type);
	error->contentions = transaction->contentions;
	error->message =
		arena_printf(transaction->arena,
			     "CAS operation timed out: received 0 of %d required responses "
			     "after %u contention retries",
			     error->required, transaction->contentions);
	return error;
}

/* If the keeper does not answer, go ahead without a turn. */
static struct error *
take_turn(struct transaction *transaction)
{
	struct cluster *cluster = transaction->coordinator->cluster;
	transaction->turn_keeper = transaction->round.read.plan.targets[0].node;
	TRACE("Waiting for a Paxos turn at %s",
	      cluster_member_name(cluster, transaction->turn_keeper).text);
	transaction->ticket = ++transaction->coordinator->next_ticket;
	while (!transaction->has_turn) {
		uint64_t now = clock_monotonic_ns();
		if (now >= transaction->deadline)
			return contention_timeout(transaction);
		uint64_t wait = MIN(transaction->deadline - now, TURN_WAIT);
		struct buffer message = paxos_message(&transaction->round, REPLICA_PAXOS_TAKE_TURN);
		buffer_put_le64(&message, transaction->ticket);
		buffer_put_varint(&message, wait);
		struct slice reply;
		if (messaging_call(cluster, transaction->arena,
				   destination_of(cluster, transaction->turn_keeper,
						  transaction->read->partition),
				   VERB_REPLICA, buffer_slice(&message), now + wait + TURN_GRACE,
				   &reply) != NULL) {
			RARE_PATH("paxos: no turn");
			break;
		}
		struct reader in = reader_of(reply);
		transaction->has_turn = reader_u8(&in) == 1;
		transaction->ballot_floor = paxos_state_read(&in).promised;
	}
	return NULL;
}

static void
end_turn(struct transaction *transaction)
{
	if (!transaction->has_turn)
		return;
	struct cluster *cluster = transaction->coordinator->cluster;
	struct buffer message = paxos_message(&transaction->round, REPLICA_PAXOS_END_TURN);
	buffer_put_le64(&message, transaction->ticket);
	messaging_send(
		cluster,
		destination_of(cluster, transaction->turn_keeper, transaction->read->partition),
		VERB_REPLICA, buffer_slice(&message), deadline_after(TURN_WAIT));
}

/* The first refusal is most often a clock that lags, which waiting does not cure. */
static void
back_off(struct transaction *transaction)
{
	RARE_PATH("paxos: contention");
	TRACE("Paxos round lost to a later ballot; trying again");
	transaction->coordinator->statistics.paxos_contentions++;
	unsigned earlier = transaction->contentions;
	transaction->contentions += earlier < UINT16_MAX;
	if (earlier > 0)
		fiber_sleep(random_below(MIN(BACKOFF_FIRST << MIN(earlier, 16), BACKOFF_MAX)));
}

static struct error *
outcome_unknown(const struct transaction *transaction)
{
	RARE_PATH("paxos: outcome unknown");
	struct error *error = error_new(
		transaction->arena, ERROR_CAS_WRITE_UNKNOWN,
		"CAS operation result is unknown - the proposal may have been accepted by a "
		"quorum. Read at SERIAL to find out");
	error->consistency = transaction->serial;
	error->required = (int32_t)transaction->round.read.plan.required;
	return error;
}

static void
choose_own(struct transaction *transaction, int64_t ballot)
{
	transaction->own.vote.ballot = ballot;
	transaction->own_is_chosen = transaction->finished = true;
}

/* Have the empty value chosen, which no earlier proposal can then be. */
static struct error *
settle(struct transaction *transaction, bool *settled)
{
	struct paxos_proposal empty = {{transaction->round.ballot}, SLICE_EMPTY};
	enum accept_outcome outcome;
	TRY(paxos_accept(&transaction->round, REPLICA_PAXOS_ACCEPT, &empty, &outcome));
	*settled = outcome == ACCEPT_CHOSEN;
	if (*settled)
		transaction->own = (struct paxos_proposal){0};
	else
		back_off(transaction);
	return NULL;
}

static struct error *
finish_open_proposal(struct transaction *transaction)
{
	RARE_PATH("paxos: open proposal finished");
	TRACE("Finishing an open Paxos proposal first");
	struct paxos_round *round = &transaction->round;
	struct paxos_proposal open = {{round->ballot, round->latest.accepted.origin}};
	TRY(paxos_fetch(round, open.vote.origin, &open.mutation));
	enum accept_outcome outcome = ACCEPT_REFUSED;
	if (open.mutation.len > 0)
		TRY(paxos_accept(round, REPLICA_PAXOS_ACCEPT, &open, &outcome));
	if (outcome != ACCEPT_CHOSEN) {
		back_off(transaction);
		return NULL;
	}
	if (open.vote.origin == transaction->own.vote.origin) {
		choose_own(transaction, round->ballot);
		return NULL;
	}
	transaction->own = (struct paxos_proposal){0};
	/* The next round spreads it to the rest. */
	return paxos_commit(round, &open,
			    transaction->serial == CONSISTENCY_ALL ? CONSISTENCY_ONE
								   : transaction->serial);
}

/* A condition needs all of its rows, and tombstones may have cut the first answer short. */
static struct error *
read_the_rest(struct transaction *transaction, struct read_result *current)
{
	const struct read_command *command = transaction->read;

	while (current->more && current->rows < command->row_limit &&
	       current->image.len <= command->byte_limit) {
		RARE_PATH("paxos: read continued");
		struct read_command rest = *command;
		rest.after = current->last;
		rest.row_limit -= current->rows;
		struct read_result parts[2] = {{current->image}};
		TRY(coordinator_read(transaction->coordinator, transaction->arena,
				     transaction->table, &rest,
				     consistency_quorum_of(transaction->serial), &parts[1]));
		TRY(read_parts_merge(transaction->arena, transaction->table, command, parts, 2,
				     current));
	}
	return NULL;
}

/* The latest timestamp that was read and could come from a clock that is only a little ahead. */
static int64_t
latest_recent_timestamp(const struct paxos_round *round)
{
	int64_t latest = 0, limit = clock_wall_us() + CLOCK_SKEW_MAX_US;
	for (size_t i = 0; i < round->promise_count; i++) {
		struct image_reader image = image_reader_of(round->results[i].image);
		if (!image_next_partition(&image))
			continue;
		struct row_summary summary = ROW_SUMMARY_EMPTY;
		row_summary_add_tombstone(&summary, image.partition_tombstone);
		for (struct fragment fragment; image_next_fragment(&image, &fragment);) {
			if (position_is_bound(fragment.position))
				row_summary_add_tombstone(&summary,
							  bound_read(fragment.body).above);
			else
				row_summary_add(&summary, fragment.body);
		}
		if (summary.max_timestamp <= limit)
			latest = MAX(latest, summary.max_timestamp);
	}
	return latest;
}

static struct error *
propose(struct transaction *transaction, const struct mutation *mutation)
{
	struct paxos_round *round = &transaction->round;
	/* Once only: whatever is later than that was written while this transaction ran. */
	int64_t latest = transaction->caught_up ? 0 : latest_recent_timestamp(round);
	transaction->caught_up = true;
	latest = MAX(latest, MAX(round->latest.committed.origin, round->latest.settled));
	if (latest >= transaction->convoy->members[0]->timestamp) {
		/* With these timestamps the mutation would lose to what it read. */
		RARE_PATH("paxos: timestamp behind what was read");
		transaction->ballot_floor = MAX(transaction->ballot_floor, latest);
		return NULL;
	}
	transaction->own = (struct paxos_proposal){{round->ballot, round->ballot}, mutation->bytes};
	enum accept_outcome outcome;
	TRY(paxos_accept(round, transaction->is_sole ? REPLICA_PAXOS_DECIDE : REPLICA_PAXOS_ACCEPT,
			 &transaction->own, &outcome));
	if (outcome == ACCEPT_CHOSEN) {
		transaction->finished = true;
		transaction->own_is_chosen = !transaction->is_sole;
		return NULL;
	}
	if (outcome == ACCEPT_REFUSED)
		transaction->own = (struct paxos_proposal){0};
	back_off(transaction);
	return NULL;
}

static struct error *
read_and_propose(struct transaction *transaction)
{
	struct read_result current;
	TRY(paxos_current(&transaction->round, &current));
	if (transaction->cas != NULL)
		TRY(read_the_rest(transaction, &current));
	struct mutation mutation;
	TRY(convoy_decide(transaction->convoy, &transaction->round, current, &mutation));
	TRACE(slice_is_null(mutation.bytes) ? "Paxos has nothing to write"
					    : "The condition holds; proposing the write");
	if (!slice_is_null(mutation.bytes))
		return propose(transaction, &mutation);
	/* A sole replica's promise already shuts out every earlier proposal. */
	transaction->finished = transaction->is_sole;
	return transaction->finished ? NULL : settle(transaction, &transaction->finished);
}

static struct error *
run_round(struct transaction *transaction)
{
	struct paxos_round *round = &transaction->round;

	TRY(plan_round(transaction));
	round->ballot = convoy_stamp(transaction->convoy, transaction->coordinator->replica,
				     transaction->ballot_floor);

	bool ready;
	TRY(paxos_prepare(round, &ready));
	transaction->ballot_floor = MAX(round->ballot, round->latest.promised);
	if (!ready) {
		back_off(transaction);
		return NULL;
	}

	/* Values are chosen in the order of their origins, and committed before the next. */
	struct paxos_vote accepted = round->latest.accepted, committed = round->latest.committed;
	if (accepted.origin <= round->latest.settled)
		accepted = (struct paxos_vote){0};
	int64_t own = transaction->own.vote.origin;
	if (own != 0 && (committed.origin > own || round->latest.settled >= own))
		return outcome_unknown(transaction);
	if (own != 0 && committed.origin == own) {
		RARE_PATH("paxos: own proposal finished by another");
		choose_own(transaction, committed.ballot);
		return NULL;
	}
	if (accepted.ballot > committed.ballot && accepted.origin > committed.origin)
		return finish_open_proposal(transaction);
	TRY(paxos_spread_commit(round, &ready));
	if (!ready)
		return NULL;
	return own != 0 ? settle(transaction, &ready) : read_and_propose(transaction);
}

static struct error *
run_rounds(struct transaction *transaction)
{
	/* A turn that came late still gets its round. */
	uint64_t after_turn =
		deadline_after_ms(transaction->coordinator->config.write_request_timeout_ms);
	transaction->deadline = MAX(transaction->deadline, after_turn);
	while (!transaction->finished) {
		if (clock_monotonic_ns() >= transaction->deadline)
			return contention_timeout(transaction);
		struct error *error = run_round(transaction);
		if (error == NULL ||
		    faults_allow_replan(transaction->coordinator, transaction->arena, error,
					transaction->deadline))
			continue;
		/* These two tell a client that nothing was written. */
		bool denies = error->code == ERROR_UNAVAILABLE || error->code == ERROR_OVERLOADED;
		return denies && transaction->own.vote.origin != 0 ? outcome_unknown(transaction)
								   : error;
	}
	return NULL;
}

static struct error *
run_transaction(struct transaction *transaction)
{
	transaction->deadline =
		deadline_after_ms(transaction->coordinator->config.cas_contention_timeout_ms);
	TRY(plan_round(transaction));
	TRY(take_turn(transaction));
	convoy_close(transaction->coordinator, transaction->convoy);
	struct error *error = run_rounds(transaction);
	/* The commit leaves with this, and so gets to the replicas before the next prepare. */
	end_turn(transaction);
	if (error != NULL || !transaction->own_is_chosen)
		return error;
	error = paxos_commit(&transaction->round, &transaction->own, transaction->cas->consistency);
	/* As in Cassandra, this type tells drivers that only the commit is in doubt. */
	if (error != NULL)
		error->write_type = "SIMPLE";
	return error;
}

/* Lead a convoy with a copy of @model, or follow another's. @current is what it saw. */
static struct error *
contend(const struct transaction *model, struct read_result *current)
{
	SCOPED(work_end) struct work work;
	work_begin(model->coordinator->replica, &work);
	struct contender self;
	do {
		self = (struct contender){model->arena, model->cas};
		struct convoy convoy;
		if (convoy_join(model->coordinator, &convoy, &self, model->read, model->serial)) {
			struct transaction transaction = *model;
			transaction.convoy = &convoy;
			struct error *error = run_transaction(&transaction);
			convoy_close(model->coordinator, &convoy);
			convoy_release(&convoy, error);
		}
	} while (!self.decided && self.error == NULL);
	*current = self.current;
	return self.error;
}

struct error *
paxos_read(struct coordinator *coordinator, struct arena *arena, const struct table *table,
	   const struct read_command *command, enum consistency consistency,
	   struct read_result *result)
{
	struct transaction transaction = {coordinator, arena, table, command, consistency};
	return contend(&transaction, result);
}

struct error *
paxos_settle(struct coordinator *coordinator, struct arena *arena, const struct table *table,
	     struct slice partition)
{
	struct read_command nothing = {.table = table->id,
				       .generation = table->generation,
				       .now = clock_wall_us() / 1000000,
				       .partition = partition,
				       .row_limit = 1,
				       .partition_row_limit = 1,
				       .byte_limit = READ_NO_LIMIT};
	struct read_result result;
	return paxos_read(coordinator, arena, table, &nothing, CONSISTENCY_ALL, &result);
}

struct error *
coordinator_cas(struct coordinator *coordinator, struct arena *arena,
		const struct cas_request *request)
{
	if (!consistency_is_serial(request->serial_consistency))
		return error_invalid(arena,
				     "Invalid consistency for conditional update. Must be one "
				     "of SERIAL or LOCAL_SERIAL");
	if (consistency_is_serial(request->consistency))
		return error_invalid(arena,
				     "%s is not supported as conditional update commit "
				     "consistency. Use ANY if you "
				     "mean \"make sure it is accepted but I don't care how many "
				     "replicas commit it "
				     "for non-SERIAL reads\"",
				     consistency_name(request->consistency));
	struct replica_plan commit;
	TRY(plan_partition(coordinator, arena, PLAN_WRITE, request->table, request->read->partition,
			   request->consistency, &commit));
	if (request->consistency == CONSISTENCY_EACH_QUORUM &&
	    !cluster_state_placement(coordinator->cluster->state, request->table)->by_datacenter)
		return error_invalid(arena,
				     "consistency level EACH_QUORUM not compatible with "
				     "replication strategy (%s)",
				     SIMPLE_STRATEGY);
	struct transaction transaction = {
		coordinator, arena, request->table, request->read, request->serial_consistency,
		request};
	if (!plan_is_available(&commit)) {
		TRY(plan_round(&transaction));
		return plan_check(&commit, arena);
	}
	struct read_result current;
	return contend(&transaction, &current);
}
