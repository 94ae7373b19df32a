/*
 * request.c: `manto repair`. Every shard of every replica sends what it has, a step for each
 * request from the node that runs the command, so the work ends with the command and is not
 * throttled.
 *
 *   request = table, u8(kind) varint(goal) sized(cursor) end, varint(count) node*
 *   reply   = u8(done) varint(goal) sized(cursor) varint(compared) varint(differing) varint(sent)
 */
#include "coordinator/repair/request.h"

#include <errno.h>

#include "coordinator/repair/confirm.h"
#include "coordinator/repair/rounds.h"
#include "coordinator/repair/step.h"
#include "replica/message.h"
#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "replica/view.h"

#define REQUEST_TIMEOUT (600 * SECOND)

enum kind_flags {
	/* Go on with the shard's own rounds, which count for purging, until they reach a goal. */
	KIND_ROUNDS = 1 << 0,
	KIND_FULL = 1 << 1,
	KIND_PREVIEW = 1 << 2,
	KIND_SEND_ALL = 1 << 3,
};

struct job {
	struct destination shard;
	struct key_range keys;
	node_vec peers;
};

struct command {
	struct repair *repair;
	const struct table *table;
	const struct repair_request *request;
	uint8_t kind;
	uint64_t not_before;
	uint64_t placement_position; /* That the jobs were planned by. */
	VEC(struct job) jobs;
	struct repair_totals *totals;
};

struct progress_of_job {
	bool is_done;
	uint64_t goal; /* 0 at first. */
	struct buffer cursor;
	struct repair_totals totals;
};

static struct error *
advance_rounds(struct repair *repair, struct arena *arena, struct record *record, bool is_full,
	       struct progress_of_job *job)
{
	round_review(repair, record);
	if (job->goal == 0) {
		job->goal = store_arrivals(repair->replica->store, record->table).latest;
		record->wants_all |= is_full && job->goal > 0;
		record->round.is_open &= !is_full;
	}
	if (record->pending.sequence < job->goal || record->wants_all) {
		/* Whoever asked is to hear of a peer that fails. */
		record->round.failures = 0;
		TRY(round_advance(repair, arena, record, &job->totals));
	}
	if (record->down != NO_NODE)
		return error_new(arena, ERROR_SERVER, "%s is down",
				 cluster_member_name(repair->cluster, (node_id)record->down).text);
	job->is_done = record->unrepaired.sequence >= job->goal && !record->wants_all;
	return NULL;
}

static struct error *
take_step(struct repair *repair, struct arena *arena, const struct table *table, struct reader *in,
	  struct progress_of_job *job)
{
	uint8_t kind = reader_u8(in);
	job->goal = reader_varint(in);
	buffer_set(&job->cursor, reader_sized(in));
	struct slice end = place_read(in, arena, PLACE_FIRST).partition;
	node_vec peers = {0};
	for (size_t left = reader_count(in); left > 0; left--)
		vec_push(arena, &peers, reader_le16(in));
	if (!reader_finished(in))
		return message_malformed(arena);

	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&repair->stepping);
	ledger_follow_schema(repair);
	struct record *record = ledger_find(repair, table);
	if (record == NULL)
		return replica_table_gone(arena);
	if (kind & KIND_ROUNDS)
		return advance_rounds(repair, arena, record, kind & KIND_FULL, job);

	struct step step = {table,
			    kind & KIND_FULL ? SINCE_EVER : record->unrepaired,
			    &job->cursor,
			    end,
			    &peers,
			    kind & KIND_PREVIEW,
			    kind & KIND_SEND_ALL};
	TRY(step_run(repair, arena, &step));
	if (step.down != NO_NODE)
		return error_new(arena, ERROR_SERVER, "%s is down",
				 cluster_member_name(repair->cluster, (node_id)step.down).text);
	job->is_done = step.is_last;
	job->totals = step.totals;
	return NULL;
}

struct error *
request_handle_step(void *context, struct arena *arena, const struct message *message,
		    struct buffer *reply)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(context, arena, &repair));
	fiber_set_class(FIBER_BACKGROUND);
	struct reader in = reader_of(message->payload);
	SCOPED(table_release) const struct table *table = NULL;
	TRY(repair_message_table(repair->replica, arena, &in, &table));
	struct progress_of_job job = {.cursor = buffer_in(arena)};
	TRY(take_step(repair, arena, table, &in, &job));

	buffer_put_u8(reply, job.is_done);
	buffer_put_varint(reply, job.goal);
	buffer_put_sized(reply, buffer_slice(&job.cursor));
	buffer_put_varint(reply, job.totals.compared_bytes);
	buffer_put_varint(reply, job.totals.differing_rows);
	buffer_put_varint(reply, job.totals.sent_bytes);
	return NULL;
}

static struct error *
ask_for_step(struct command *command, struct arena *arena, const struct job *job,
	     struct progress_of_job *progress)
{
	struct buffer request = repair_message_begin(arena, command->table);
	buffer_put_u8(&request, command->kind);
	buffer_put_varint(&request, progress->goal);
	buffer_put_sized(&request, buffer_slice(&progress->cursor));
	place_write(&request, place_of_key(job->keys.end), PLACE_FIRST);
	buffer_put_varint(&request, job->peers.count);
	vec_for_each(node, &job->peers)
		buffer_put_le16(&request, *node);

	/* Healing holds up the table's repair and copying, so it waits for two steps at most. */
	uint64_t step_ms = command->repair->coordinator->config.range_request_timeout_ms;
	uint64_t deadline = command->kind & KIND_SEND_ALL ? deadline_after_ms(2 * step_ms)
							  : deadline_after(REQUEST_TIMEOUT);
	struct slice reply;
	struct error *error =
		repair_call_until(command->repair, arena, job->shard, VERB_REPAIR_ON_REQUEST,
				  buffer_slice(&request), deadline, &reply);
	if (error != NULL)
		return error_prefix(
			arena, error, "on %s",
			cluster_member_name(command->repair->cluster, job->shard.node).text);
	struct reader in = reader_of(reply);
	progress->is_done = reader_u8(&in);
	progress->goal = reader_varint(&in);
	buffer_set(&progress->cursor, reader_sized(&in));
	command->totals->compared_bytes += reader_varint(&in);
	command->totals->differing_rows += reader_varint(&in);
	command->totals->sent_bytes += reader_varint(&in);
	return reader_finished(&in) ? NULL : message_malformed(arena);
}

static struct error *
run_job(void *context, struct arena *arena, size_t index)
{
	struct command *command = context;
	const struct job *job = &command->jobs.items[index];
	const struct event *cancelled = command->request->cancelled;
	struct progress_of_job progress = {.cursor = buffer_in(arena)};
	step_cursor_set(&progress.cursor, job->keys.start);
	while (!progress.is_done) {
		if (cancelled != NULL && cancelled->is_set)
			return repair_stopped(arena);
		if (command->repair->cluster->state->placement_position !=
		    command->placement_position)
			return error_os(arena, ESTALE, "the ring has changed");
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, ask_for_step(command, &scratch, job, &progress)));
	}
	progress_advance(command->request->progress, 1);
	return NULL;
}

static bool
has_job(const struct command *command, node_id node)
{
	vec_for_each(job, &command->jobs) {
		if (job->shard.node == node)
			return true;
	}
	return false;
}

static struct error *
add_jobs(struct command *command, struct arena *arena, const struct replica_set *set,
	 struct key_range keys)
{
	const struct cluster *cluster = command->repair->cluster;
	const struct repair_request *request = command->request;
	bool refills = command->kind & KIND_SEND_ALL;
	node_vec nodes = {0}, only_self = {0};
	vec_push(arena, &only_self, cluster->self);
	for (size_t i = 0; i < set->count; i++) {
		node_id node = set->nodes[i];
		if (request->nodes != NULL && !node_vec_has(request->nodes, node))
			continue;
		/* Its removal may be waiting for the damaged node. */
		if (refills && transition_removes(&cluster->state->transition, node))
			continue;
		if (cluster->peers[node].alive)
			vec_push(arena, &nodes, node);
		else if (!request->skips_dead_nodes)
			return error_new(arena, ERROR_SERVER, "%s is down%s",
					 cluster_member_name(cluster, node).text,
					 refills ? ""
						 : "; --force repairs among the other replicas");
	}
	if (refills && nodes.count == node_vec_has(&nodes, cluster->self))
		return error_new(arena, ERROR_SERVER, "there is no other replica");
	vec_for_each(node, &nodes) {
		if (command->kind & KIND_ROUNDS ? has_job(command, *node)
						: request->pulls && *node == cluster->self)
			continue;
		uint16_t count = cluster->peers[*node].shard_count;
		for (uint16_t shard = 0; shard < count; shard++)
			vec_push(arena, &command->jobs,
				 (struct job){{*node, shard, count},
					      keys,
					      request->pulls ? only_self : nodes});
	}
	return NULL;
}

static bool
is_wanted(const struct command *command, const struct replica_set *set)
{
	node_id self = command->repair->cluster->self;
	/* The old replicas have all that a newcomer must. What nobody owns has no other copy. */
	if (command->kind & KIND_SEND_ALL)
		return set->count == 0 || replica_set_has(set, self);
	return replica_set_has(set, self) &&
	       (!command->request->primary_only || set->nodes[0] == self);
}

static struct error *
plan_keys(struct command *command, struct arena *arena, struct key_range keys)
{
	const struct placement *placement =
		cluster_state_placement(command->repair->cluster->state, command->table);
	if (placement == NULL)
		return replica_table_gone(arena);
	/* A change may be waiting for the damaged node, so healing cannot wait for the change. */
	if (placement->is_changing && !(command->kind & KIND_SEND_ALL))
		return error_os(arena, EAGAIN, "its ranges are moving");
	const struct ring *ring = placement->ring;
	while (place_is_before(place_of_key(keys.start), place_of_key(keys.end))) {
		struct slice end;
		struct replica_set set = *placement_range(placement, arena, keys.start, &end);
		bool wanted = is_wanted(command, &set);
		if (placement->everywhere != NULL && command->request->primary_only) {
			/* One set then stands for every range, whichever node comes first in it. */
			size_t at =
				ring_search(ring, partition_token(ring->partitioner, keys.start));
			bool wraps = at == ring->token_count;
			wanted =
				ring->tokens[wraps ? 0 : at].node == command->repair->cluster->self;
			end = wraps ? SLICE_NULL
				    : token_successor(ring->partitioner, arena,
						      ring->tokens[at].token);
		}
		end = key_end_min(end, keys.end);
		if (wanted)
			TRY(add_jobs(command, arena, &set, (struct key_range){keys.start, end}));
		keys.start = end;
	}
	return NULL;
}

static struct error *
run_command(struct command *command, struct arena *arena)
{
	const struct repair_request *request = command->request;

	command->placement_position = command->repair->cluster->state->placement_position;
	if (request->key_range_count == 0)
		TRY(plan_keys(command, arena, KEY_RANGE_ALL));
	for (size_t i = 0; i < request->key_range_count; i++)
		TRY(plan_keys(command, arena, request->keys[i]));
	uint64_t now = clock_monotonic_ns();
	if (now < command->not_before && !repair_rest(command->repair, command->not_before - now))
		return repair_stopped(arena);
	progress_expect(request->progress, command->jobs.count);
	return parallel_run(command->repair->replica, arena, command->jobs.count, run_job, command);
}

struct error *
repair_table(struct coordinator *coordinator, struct arena *arena, struct uuid id,
	     const struct repair_request *request, struct repair_totals *totals)
{
	SCOPED(repair_leave) struct repair *repair = NULL;
	TRY(repair_enter(coordinator->repair, arena, &repair));
	const struct replica_table *known = replica_find_table(repair->replica, id);
	if (known == NULL)
		return replica_table_gone(arena);
	SCOPED(table_release) const struct table *table = table_ref(known->table);

	struct command command = {repair, table, request, .totals = totals};
	command.kind =
		(request->is_full ? KIND_FULL : 0) | (request->is_preview ? KIND_PREVIEW : 0);
	command.kind |= repair_request_is_whole(request) ? KIND_ROUNDS : 0;
	uint64_t differing = totals->differing_rows;
	TRY(run_command(&command, arena));
	if (!(command.kind & KIND_ROUNDS) || totals->differing_rows == differing)
		return NULL;
	/* What a replica was sent counts as repaired there after a round of its own. */
	command = (struct command){repair, table, request, KIND_ROUNDS, .totals = totals};
	return run_command(&command, arena);
}

struct error *
request_copies(struct repair *repair, struct arena *arena, const struct table *table,
	       struct key_range keys, uint64_t not_before)
{
	struct repair_request request = {.pulls = true, .keys = {keys}, .key_range_count = 1};
	struct repair_totals totals = {0};
	struct command command = {
		repair, table, &request, KIND_FULL | KIND_SEND_ALL, not_before, .totals = &totals};
	return run_command(&command, arena);
}

bool
repair_request_is_whole(const struct repair_request *request)
{
	return !request->is_preview && !request->primary_only && !request->pulls &&
	       !request->skips_dead_nodes && request->nodes == NULL &&
	       request->key_range_count == 0;
}

struct error *
request_handle_confirm(void *context, struct arena *arena,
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
					      deadline_after(REQUEST_TIMEOUT), &reply));
	}
	return NULL;
}
