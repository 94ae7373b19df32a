#include "coordinator/repair/confirm.h"

#include <errno.h>
#include <stdio.h>

#include "coordinator/repair/records.h"
#include "replica/message.h"
#include "replica/parallel.h"

#define STAGE_TIMEOUT_MIN (8 * SECOND)
#define STAGE_TIMEOUT_MAX (3600 * SECOND)

/* In repair intervals. */
enum {
	/* Peers get time for their own rounds, or they would send back what this node purges. */
	DELAY_INTERVALS = 2,
	PAXOS_PERIOD_INTERVALS = 12,
	PERIOD_INTERVALS_MAX = 120,
};

/** A table whose Paxos state is not settled, so that it cannot purge yet. */
struct held_table {
	struct uuid table;
	node_id node;
	const char *reason;
};

struct confirmation {
	struct repair *repair;
	struct arena *arena;
	struct stage_request request;
	node_vec members;
	struct slice payload;
	struct stage_answer *answers; /* One for each of members. */
	VEC(struct held_table) held;
};

static void
note_hold_up(struct hold_up *hold_up, int node, const char *reason)
{
	hold_up->node = node;
	(void)snprintf(hold_up->reason, sizeof(hold_up->reason), "%s", reason);
}

static struct error *
ask_member(void *context, struct arena *arena, size_t index)
{
	struct confirmation *confirmation = context;
	struct repair *repair = confirmation->repair;
	node_id node = confirmation->members.items[index];
	struct slice reply;
	struct error *error = repair_call_until(repair, arena, (struct destination){node},
						VERB_CONFIRM, confirmation->payload,
						deadline_after(repair->step_timeout), &reply);
	if (error == NULL && !stage_answer_parse(arena, reply, &confirmation->answers[index]))
		error = message_malformed(arena);
	if (error == NULL)
		return NULL;
	note_hold_up(&repair->hold_up, node, error->message);
	return error_prefix(arena, error, "%s", cluster_member_name(repair->cluster, node).text);
}

static struct error *
run_stage(struct confirmation *confirmation, enum stage stage)
{
	confirmation->request.stage = stage;
	struct buffer payload = buffer_in(confirmation->arena);
	stage_request_write(&payload, &confirmation->request);
	confirmation->payload = buffer_slice(&payload);
	return parallel_run(confirmation->repair->replica, confirmation->arena,
			    confirmation->members.count, ask_member, confirmation);
}

static void
take_epochs(struct confirmation *confirmation)
{
	for (size_t i = 0; i < confirmation->members.count; i++)
		confirmation->request.floors.epochs.items[confirmation->members.items[i]] =
			confirmation->answers[i].epoch;
}

static const struct held_table *
find_held(const struct confirmation *confirmation, struct uuid table)
{
	vec_for_each(held, &confirmation->held) {
		if (uuid_equal(held->table, table))
			return held;
	}
	return NULL;
}

/* Hold the tables that the members' answers give with a ballot above @limit. */
static void
hold_tables(struct confirmation *confirmation, int64_t limit, const char *reason)
{
	for (size_t i = 0; i < confirmation->members.count; i++) {
		vec_for_each(floor, &confirmation->answers[i].ballots.tables) {
			if (floor->closed > limit && find_held(confirmation, floor->table) == NULL)
				vec_push(confirmation->arena, &confirmation->held,
					 (struct held_table){floor->table,
							     confirmation->members.items[i],
							     reason});
		}
	}
	__auto_type tables = &confirmation->request.floors.tables;
	for (size_t i = tables->count; i-- > 0;)
		if (find_held(confirmation, tables->items[i].table) != NULL)
			vec_remove(tables, i);
}

/* Transactions take timestamps above the floor, so it must not pass any member's clock. */
static struct error *
choose_ballot_floors(struct confirmation *confirmation)
{
	struct floors *floors = &confirmation->request.floors;
	int64_t slowest = INT64_MAX, latest = 0;
	for (size_t i = 0; i < confirmation->members.count; i++) {
		floors_merge(confirmation->arena, floors, &confirmation->answers[i].ballots);
		slowest = MIN(slowest, confirmation->answers[i].clock_us);
	}
	hold_tables(confirmation, slowest + CLOCK_SKEW_MAX_US,
		    "it has Paxos ballots that are ahead of some node's clock");
	vec_for_each(floor, &floors->tables)
		latest = MAX(latest, floor->closed);
	if (latest > slowest &&
	    !repair_rest(confirmation->repair, (uint64_t)(latest - slowest) * MICROSECOND))
		return repair_stopped(confirmation->arena);
	return NULL;
}

static struct error *
settle_paxos(struct confirmation *confirmation)
{
	TRY(choose_ballot_floors(confirmation));
	if (confirmation->request.floors.tables.count == 0)
		return NULL;
	TRY(run_stage(confirmation, STAGE_CLOSE_BALLOTS));
	TRY(run_stage(confirmation, STAGE_SETTLE_BALLOTS));
	hold_tables(confirmation, 0, "it cannot settle its Paxos state");
	vec_for_each(floor, &confirmation->request.floors.tables)
		floor->settled = floor->closed;
	return NULL;
}

static struct error *
list_members(struct confirmation *confirmation)
{
	struct repair *repair = confirmation->repair;
	const struct cluster_state *state = repair->cluster->state;
	confirmation->request.placement_position = state->placement_position;
	confirmation->request.member_count = state->ring->member_count;
	for (size_t i = 0; i < state->ring->member_count; i++) {
		vec_push(confirmation->arena, &confirmation->request.floors.epochs, 0);
		if (state->ring->members[i].state == MEMBER_REMOVED)
			continue;
		if (!repair->cluster->peers[i].alive)
			return error_new(confirmation->arena, ERROR_SERVER, "%s is down",
					 cluster_member_name(repair->cluster, (node_id)i).text);
		vec_push(confirmation->arena, &confirmation->members, (node_id)i);
	}
	confirmation->answers =
		arena_array(confirmation->arena, struct stage_answer, confirmation->members.count);
	return NULL;
}

static struct error *
run_stages(struct confirmation *confirmation)
{
	TRY(list_members(confirmation));
	TRY(run_stage(confirmation, STAGE_REQUESTS));
	take_epochs(confirmation);
	TRY(run_stage(confirmation, STAGE_BATCHES));
	TRY(settle_paxos(confirmation));
	TRY(run_stage(confirmation, STAGE_HINTS));
	take_epochs(confirmation);
	confirmation->members.items[0] = confirmation->repair->cluster->self;
	confirmation->members.count = 1;
	return run_stage(confirmation, STAGE_LAST);
}

static struct error *
note_candidates(struct repair *repair, __attribute__((unused)) struct arena *arena,
		__attribute__((unused)) void *context)
{
	hash_map_for_each(entry, &repair->records) {
		struct record *record = entry->value;
		record->candidate = record->unrepaired.sequence;
	}
	return NULL;
}

static struct error *
confirm_candidates(struct repair *repair, __attribute__((unused)) struct arena *arena,
		   void *context)
{
	hash_map_for_each(entry, &repair->records) {
		struct record *record = entry->value;
		const struct held_table *held = find_held(context, record->id);
		note_hold_up(&record->hold_up, held ? held->node : NO_NODE,
			     held ? held->reason : "");
		if (held == NULL)
			record_confirm(repair, record, record->candidate);
	}
	return NULL;
}

/* Raise this node's purge horizons to what is repaired now, after @delay. */
static struct error *
confirm(struct repair *repair, struct arena *arena, uint64_t delay)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&repair->confirming);
	TRY(repair_on_shards(repair, arena, note_candidates, NULL));
	if (delay > 0)
		event_wait_until(&repair->is_hurried, deadline_after(delay));
	else if (!repair_is_stopping(repair))
		event_reset(&repair->is_hurried);

	struct confirmation confirmation = {repair, arena};
	repair->step_timeout = MAX(repair->step_timeout, STAGE_TIMEOUT_MIN);
	struct error *error = run_stages(&confirmation);
	if (error != NULL) {
		RARE_PATH("purge: a member holds back");
		if (error->os_error == ETIMEDOUT)
			repair->step_timeout = MIN(repair->step_timeout / 2 * 3, STAGE_TIMEOUT_MAX);
		return error;
	}
	RARE_PATH("purge: confirmed by every member");
	repair->step_timeout = repair->step_timeout / 4 * 3;
	repair->hold_up.node = NO_NODE;
	repair->statistics.confirmations++;
	return repair_on_shards(repair, arena, confirm_candidates, &confirmation);
}

/* Set this shard's place in @context to how often its tables want a confirmation. */
static struct error *
find_period(struct repair *repair, __attribute__((unused)) struct arena *arena, void *context)
{
	uint64_t period = NO_DEADLINE;
	hash_map_for_each(entry, &repair->records) {
		const struct record *record = entry->value;
		uint64_t grace = (uint64_t)record->table->storage.gc_grace_seconds * SECOND;
		if (record->confirmed <
		    MIN(record->unrepaired.sequence,
			store_arrivals(repair->replica->store, record->table).latest))
			period = MIN(period,
				     MIN(grace / 4, PERIOD_INTERVALS_MAX * repair->interval));
		const struct ballots *ballots = replica_ballots(repair->replica, record->id);
		if (ballots != NULL && ballots->latest > ballots->settled)
			period = MIN(period, PAXOS_PERIOD_INTERVALS * repair->interval);
	}
	((uint64_t *)context)[core_index()] = period;
	return NULL;
}

static bool
is_due(struct repair *repair, struct arena *arena, uint64_t last_at)
{
	uint64_t *periods = arena_array(arena, uint64_t, core_count());
	if (repair_on_shards(repair, arena, find_period, periods) != NULL)
		return false;
	for (unsigned i = 0; i < core_count(); i++)
		if (clock_monotonic_ns() - last_at >= periods[i])
			return true;
	return false;
}

void
confirm_when_due(void *arg)
{
	struct repair *repair = arg;
	for (uint64_t last_at = clock_monotonic_ns(); repair_rest(repair, repair->interval);) {
		SCOPED(arena_free) struct arena arena = {0};
		if (!is_due(repair, &arena, last_at))
			continue;
		struct error *error = confirm(repair, &arena, DELAY_INTERVALS * repair->interval);
		if (error == NULL)
			last_at = clock_monotonic_ns();
		else
			log_debug("Cannot purge more yet: %s", error->message);
	}
}

struct error *
confirm_handle_request(void *context, struct arena *arena,
		       __attribute__((unused)) const struct message *message,
		       __attribute__((unused)) struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	if (core_index() != 0)
		return message_malformed(arena);
	event_set(&repair->is_hurried);
	return confirm(repair, arena, 0);
}

struct error *
repair_confirm_now(struct coordinator *coordinator, struct arena *arena)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(coordinator->repair, arena, &repair));
	for (size_t i = 0; i < repair->cluster->state->ring->member_count; i++) {
		struct slice reply;
		if (repair->cluster->peers[i].alive)
			TRY(repair_call_until(repair, arena, (struct destination){(node_id)i},
					      VERB_CONFIRM_ON_REQUEST, SLICE_EMPTY,
					      deadline_after(OPERATOR_TIMEOUT), &reply));
	}
	return NULL;
}
