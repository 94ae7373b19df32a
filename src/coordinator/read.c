#include "coordinator/read.h"

#include "coordinator/exchange.h"
#include "coordinator/paxos.h"
#include "coordinator/range_read.h"
#include "coordinator/reconcile.h"
#include "replica/epoch.h"
#include "replica/read_parts.h"
#include "runtime/trace.h"

/* Timers are no finer, and sooner than this a second request only adds load. */
#define SPECULATION_DELAY_MIN MILLISECOND

/** One round of requests for the same command. */
struct round {
	struct replica_read *read;
	struct exchange exchange;
	struct tally tally;
	struct read_command command;
	int64_t repaired_below; /* The least among the answers. */
	uint8_t *message;	/* Its verb is set for each replica. */
	size_t message_size;
	const struct call *data;     /* The first full answer. */
	struct read_result *results; /* By target, for the full answers. */
	struct reply_claim *claim;
	size_t withheld_bytes; /* Of an answer that the claim had no room for, or 0. */
};

static void
ask(struct round *round, size_t target, enum replica_verb verb)
{
	round->message[0] = verb;
	exchange_send(&round->exchange, target, slice_of(round->message, round->message_size));
}

/* One replica's place may take two others to fill. */
static bool
ask_the_rest(struct round *round)
{
	size_t asked = round->exchange.unreported;
	for (size_t i = 0; i < round->read->plan.count; i++)
		if (round->exchange.calls[i].state == CALL_UNSENT)
			ask(round, i, REPLICA_READ);
	return round->exchange.unreported > asked;
}

/* Ask one more replica whose answer would help: one of @group, unless that is GROUP_NONE. */
static bool
ask_spare(struct round *round, uint16_t group)
{
	const struct replica_plan *plan = &round->read->plan;
	if (plan->is_joint)
		return ask_the_rest(round);
	for (size_t i = 0; i < plan->count; i++) {
		uint16_t its_group = plan->targets[i].group;
		if (round->exchange.calls[i].state == CALL_UNSENT &&
		    (group == GROUP_NONE ? round->tally.needed[its_group] > 0
					 : its_group == group)) {
			ask(round, i, REPLICA_READ);
			return true;
		}
	}
	return false;
}

static uint64_t
speculation_time(const struct replica_read *read)
{
	const struct coordination_options *options = &read->table->coordination;
	if (options->speculation == SPECULATE_NEVER || read->plan.count == read->plan.required ||
	    slice_is_null(read->plan.partition))
		return NO_DEADLINE;
	if (options->speculation == SPECULATE_ALWAYS)
		return 0;
	uint64_t fixed = (uint64_t)(MIN(options->speculation_delay_ms, 1e9) * MILLISECOND);
	if (options->speculation == SPECULATE_FIXED)
		return deadline_after(fixed);
	uint64_t usual = latency_percentile(&read->coordinator->read_latency,
					    options->speculation_percentile);
	usual = MAX(usual, SPECULATION_DELAY_MIN);
	if (options->speculation == SPECULATE_MIN)
		return deadline_after(MIN(usual, fixed));
	return deadline_after(options->speculation == SPECULATE_MAX ? MAX(usual, fixed) : usual);
}

static void
speculate(struct round *round)
{
	if (ask_spare(round, GROUP_NONE)) {
		RARE_PATH("read: speculative retry");
		TRACE("That was a speculative retry");
		round->read->coordinator->statistics.speculative_reads++;
	}
}

static void
take_answer(struct round *round, struct call *call)
{
	if (call->state == CALL_ANSWERED && round->command.omission != OMIT_NONE) {
		call->reply.len -= MIN(call->reply.len, sizeof(int64_t));
		if (call->reply.len == 0) {
			exchange_reject(call);
		} else {
			int64_t below = (int64_t)load_le64(call->reply.ptr + call->reply.len);
			round->repaired_below = MIN(round->repaired_below, below);
		}
	}
	if (call->state == CALL_ANSWERED && call->verb == REPLICA_READ) {
		struct reader in = reader_of(call->reply);
		struct read_result *result = &round->results[call - round->exchange.calls];
		read_result_read(&in, round->read->command->reversed, result);
		if (!reader_finished(&in))
			exchange_reject(call);
		else if (unlikely(result_withheld_bytes(result) > 0))
			round->withheld_bytes = result_withheld_bytes(result);
		else if (round->data == NULL)
			round->data = call;
	}
	if (call->state == CALL_ANSWERED)
		tally_add(&round->tally, call->target);
	else if (clock_monotonic_ns() < round->read->deadline &&
		 ask_spare(round, call->target->group))
		RARE_PATH("read: another replica after a failure");
}

/* Ask the first replicas that satisfy the plan: one for its data, and the others for @verb. */
static void
gather_answers(struct round *round, enum replica_verb verb)
{
	struct replica_read *read = round->read;
	const struct replica_plan *plan = &read->plan;
	round->exchange = exchange_begin(read->coordinator, read->arena, plan, read->deadline);
	round->tally = tally_begin(read->arena, plan);
	round->data = NULL;
	round->withheld_bytes = 0;
	round->repaired_below = INT64_MAX;
	struct buffer message =
		message_of_read(read->arena, &round->command, reply_claim_bytes(round->claim));
	round->message = message.data;
	round->message_size = message.len;

	struct tally asked = tally_begin(read->arena, plan);
	for (size_t i = 0; asked.missing > 0; i++)
		if (tally_add(&asked, &plan->targets[i]))
			ask(round, i, round->exchange.unreported == 0 ? REPLICA_READ : verb);

	uint64_t speculate_at = speculation_time(read);
	while ((round->tally.missing > 0 || round->data == NULL) &&
	       round->exchange.unreported > 0 && round->withheld_bytes == 0) {
		struct call *call =
			speculate_at == 0 ? NULL : exchange_next(&round->exchange, speculate_at);
		if (call != NULL) {
			take_answer(round, call);
		} else {
			speculate(round);
			speculate_at = NO_DEADLINE;
		}
	}
	exchange_end(&round->exchange);
}

static struct error *
run_round(struct round *round, enum replica_verb verb)
{
	struct replica_read *read = round->read;
	for (gather_answers(round, verb); unlikely(round->withheld_bytes > 0);
	     gather_answers(round, verb)) {
		TRACE("Waiting for room for %zu bytes", round->withheld_bytes);
		if (!reply_claim_widen(round->claim, round->withheld_bytes, read->deadline))
			return error_new(read->arena, ERROR_OVERLOADED,
					 "Too many reads of large rows at once; retry it later");
	}
	if (likely(round->tally.missing == 0 && round->data != NULL)) {
		reply_claim_note(round->claim, round->data->reply.len);
		return NULL;
	}
	struct error *error = faults_error(&round->exchange.faults, read->arena, &read->plan,
					   round->tally.received, NULL);
	error->data_present = round->data != NULL;
	return error;
}

static bool
counts(const struct call *call)
{
	return call->state == CALL_ANSWERED && call->reported;
}

static bool
answers_agree(const struct round *round)
{
	uint8_t digest[DIGEST_BYTES];
	message_digest(round->data->reply, digest);
	for (size_t i = 0; i < round->read->plan.count; i++) {
		const struct call *call = &round->exchange.calls[i];
		if (counts(call) && call != round->data &&
		    !slice_equal(call->reply, call->verb == REPLICA_READ
						      ? round->data->reply
						      : slice_of(digest, sizeof(digest))))
			return false;
	}
	return true;
}

static struct error *
read_in_full(struct round *round, bool *needs_all, struct read_result *result)
{
	struct replica_read *read = round->read;
	struct target *targets = read->plan.targets;
	for (size_t i = 0, front = 0; i < read->plan.count; i++) {
		if (counts(&round->exchange.calls[i])) {
			struct target answered = targets[i];
			targets[i] = targets[front];
			targets[front++] = answered;
		}
	}
	TRY(run_round(round, REPLICA_READ));

	node_id *nodes = arena_array(read->arena, node_id, read->plan.count);
	size_t count = 0;
	for (size_t i = 0; i < read->plan.count; i++) {
		if (counts(&round->exchange.calls[i])) {
			nodes[count] = targets[i].node;
			round->results[count++] = round->results[i];
		}
	}
	int64_t omitted_below =
		round->command.omission == OMIT_NONE ? INT64_MIN : round->command.omits_below;
	return reconcile(read, nodes, round->results, count, omitted_below, needs_all, result);
}

/*
 * All now leave out the same tombstones, so those that one has purged are not written back. They
 * are asked for only if they might cover a value that another replica has.
 */
static struct error *
resolve_mismatch(struct round *round, struct read_result *result)
{
	struct replica_read *read = round->read;
	RARE_PATH("read: digest mismatch");
	TRACE("Digest mismatch: reading in full from each replica");
	read->coordinator->statistics.digest_mismatches++;
	/* What it reads it may write back. */
	SCOPED(work_end) struct work work;
	work_begin(read->coordinator->replica, &work);

	round->command.omission = OMIT_ALL;
	round->command.omits_below = round->repaired_below;
	bool needs_all;
	TRY(read_in_full(round, &needs_all, result));
	round->command.omission = OMIT_NONE;
	return needs_all ? read_in_full(round, &needs_all, result) : NULL;
}

struct error *
read_from_replicas(struct replica_read *read, struct read_result *result)
{
	TRY(plan_check(&read->plan, read->arena));
	struct read_command command = *read->command;
	command.with_tombstones = read->plan.required > 1 || read->plan.is_joint;
	if (command.with_tombstones) {
		/* What counts as many in a scan would depend on the number of shards. */
		command.omission = slice_is_null(command.partition) ? OMIT_ALL : OMIT_OLD_OR_MANY;
		command.omits_below = INT64_MAX;
	}
	SCOPED(reply_claim_end)
	struct reply_claim claim =
		reply_claim_begin(&read->coordinator->reply_room, command.byte_limit);
	struct round round = {
		.read = read,
		.claim = &claim,
		.command = command,
		.results = arena_alloc(read->arena, read->plan.count * sizeof(struct read_result)),
	};
	TRY(run_round(&round, REPLICA_DIGEST));

	const struct read_result *data = &round.results[round.data - round.exchange.calls];
	if (!command.with_tombstones) {
		*result = *data;
		return NULL;
	}
	if (unlikely(!answers_agree(&round)))
		return resolve_mismatch(&round, result);
	return read_parts_merge(read->arena, read->table, read->command, data, 1, result);
}

static NOINLINE struct error *
read_otherwise(struct coordinator *coordinator, struct arena *arena, const struct table *table,
	       const struct read_command *command, enum consistency consistency,
	       struct read_result *result)
{
	if (consistency == CONSISTENCY_ANY)
		return error_invalid(arena, "ANY ConsistencyLevel is only supported for writes");
	if (consistency_is_serial(consistency)) {
		if (!slice_is_null(command->partition) && !table->is_counter)
			return paxos_read(coordinator, arena, table, command, consistency, result);
		/* As in Cassandra, a scan settles no transactions; counters have none. */
		consistency = consistency_quorum_of(consistency);
	}
	if (slice_is_null(command->partition))
		return range_read(coordinator, arena, table, command, consistency, result);

	struct replica_read read = {
		coordinator, arena, table, command,
		.deadline = deadline_after_ms(coordinator->config.read_request_timeout_ms)};
	struct error *error;
	do {
		TRY(plan_partition(coordinator, arena, PLAN_READ, table, command->partition,
				   consistency, &read.plan));
		error = read_from_replicas(&read, result);
	} while (faults_allow_replan(coordinator, arena, error, read.deadline));
	return error;
}

/* The number of replicas of the partition if this node alone can answer, and otherwise 0. */
static inline size_t
replicas_if_own(const struct cluster *cluster, const struct table *table, struct slice partition,
		enum consistency consistency)
{
	const struct placement *placement = cluster_state_placement(cluster->state, table);
	if (unlikely(placement == NULL || slice_is_null(partition) ||
		     consistency == CONSISTENCY_ANY) ||
	    !own_answer_suffices(placement, consistency))
		return 0;
	const struct replica_set *set = placement_replicas(placement, partition);
	for (size_t i = 0; i < set->count; i++)
		if (set->nodes[i] == cluster->self)
			return unlikely(set->remains != NULL) ? 0 : set->count;
	return 0;
}

struct error *
coordinator_read(struct coordinator *coordinator, struct arena *arena, const struct table *table,
		 const struct read_command *command, enum consistency consistency,
		 struct read_result *result)
{
	const struct cluster *cluster = coordinator->cluster;
	size_t replicas = replicas_if_own(cluster, table, command->partition, consistency);
	if (replicas > 0) {
		unsigned shard = replica_shard_of(coordinator->replica, command->partition);
		struct error *error =
			shard == core_index()
				? store_read(coordinator->store, arena, command, result)
				: replica_read_on(coordinator->replica, shard, arena, command,
						  result);
		if (likely(error == NULL))
			return NULL;
		if (replicas == 1 && error->os_error != ESTALE)
			return faults_of_one(cluster, arena, cluster->self, error, consistency,
					     NULL);
	}
	return read_otherwise(coordinator, arena, table, command, consistency, result);
}
