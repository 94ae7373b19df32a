/*
 * request.c: planning `manto repair`. Every shard of every replica sends what it has, a step for
 * each request from the node that runs the command, so the work ends with the command and is not
 * throttled.
 */
#include "coordinator/repair/request.h"

#include <errno.h>

#include "coordinator/repair/job.h"
#include "coordinator/repair/step.h"
#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "replica/repair/place.h"

struct command {
	struct repair *repair;
	const struct table *table;
	const struct repair_request *request;
	uint8_t flags;
	uint64_t not_before;
	uint64_t placement_position; /* That the jobs were planned by. */
	VEC(struct repair_job) jobs;
	struct repair_totals *totals;
};

static struct error *
run_job(void *context, struct arena *arena, size_t index)
{
	struct command *command = context;
	const struct repair_job *job = &command->jobs.items[index];
	const struct event *cancelled = command->request->cancelled;
	struct job_progress progress = {.cursor = buffer_in(arena)};
	step_cursor_set(&progress.cursor, job->keys.start);
	while (!progress.is_done) {
		if (cancelled != NULL && cancelled->is_set)
			return repair_stopped(arena);
		if (command->repair->cluster->state->placement_position !=
		    command->placement_position)
			return error_stale_placement(arena);
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, job_advance(command->repair, &scratch, job, &progress)));
		repair_totals_add(command->totals, &progress.totals);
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
	bool refills = command->flags & JOB_SEND_ALL;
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
		if (command->flags & JOB_ROUNDS ? has_job(command, *node)
						: request->pulls && *node == cluster->self)
			continue;
		uint16_t count = cluster->peers[*node].shard_count;
		for (uint16_t shard = 0; shard < count; shard++)
			vec_push(arena, &command->jobs,
				 (struct repair_job){{*node, shard, count},
						     command->table,
						     command->flags,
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
	if (command->flags & JOB_SEND_ALL)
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
	if (placement->is_changing && !(command->flags & JOB_SEND_ALL))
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
	command.flags = (request->is_full ? JOB_FULL : 0) | (request->is_preview ? JOB_PREVIEW : 0);
	command.flags |= repair_request_is_whole(request) ? JOB_ROUNDS : 0;
	uint64_t differing = totals->differing_rows;
	TRY(run_command(&command, arena));
	if (!(command.flags & JOB_ROUNDS) || totals->differing_rows == differing)
		return NULL;
	/* What a replica was sent counts as repaired there after a round of its own. */
	command = (struct command){repair, table, request, JOB_ROUNDS, .totals = totals};
	return run_command(&command, arena);
}

struct error *
request_copies(struct repair *repair, struct arena *arena, const struct table *table,
	       struct key_range keys, uint64_t not_before)
{
	struct repair_request request = {.pulls = true, .keys = {keys}, .key_range_count = 1};
	struct repair_totals totals = {0};
	struct command command = {
		repair, table, &request, JOB_FULL | JOB_SEND_ALL, not_before, .totals = &totals};
	return run_command(&command, arena);
}

bool
repair_request_is_whole(const struct repair_request *request)
{
	return !request->is_preview && !request->primary_only && !request->pulls &&
	       !request->skips_dead_nodes && request->nodes == NULL &&
	       request->key_range_count == 0;
}
