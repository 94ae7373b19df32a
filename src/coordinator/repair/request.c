/*
 * request.c: running `manto repair`. Every shard of every replica sends what it has, a step for
 * each request from the node that runs the command, so the work ends with the command and is not
 * throttled.
 */
#include "coordinator/repair/request.h"

#include "coordinator/repair/areas.h"
#include "coordinator/repair/job.h"
#include "coordinator/repair/peer.h"
#include "coordinator/repair/step.h"
#include "replica/parallel.h"

enum {
	/* For each shard, so that this node and its peers read at the same time. */
	GLANCES_AT_ONCE = 4
};

typedef VEC(struct repair_job) job_vec;

struct command {
	struct repair *repair;
	const struct table *table;
	const struct repair_request *request;
	struct repair_totals *totals;
	uint64_t placement_position; /* That the areas were planned by. */
	area_vec areas;

	job_vec jobs;
	size_t *areas_taken; /* By the glances of each shard. */
};

static struct error *
advance(const struct command *command, struct arena *arena, const struct repair_job *job,
	struct job_progress *progress)
{
	const struct event *cancelled = command->request->cancelled;
	if (cancelled != NULL && cancelled->is_set)
		return repair_stopped(arena);
	if (command->repair->cluster->state->placement_position != command->placement_position)
		return error_stale_placement(arena);
	SCOPED(arena_free) struct arena scratch = {0};
	TRY(error_copy(arena, job_advance(command->repair, &scratch, job, progress)));
	repair_totals_add(command->totals, &progress->totals);
	return NULL;
}

static struct error *
run_job(const struct command *command, struct arena *arena, const struct repair_job *job)
{
	struct job_progress progress = {.cursor = buffer_in(arena)};
	step_cursor_set(&progress.cursor, job->keys.start);
	while (!progress.is_done)
		TRY(advance(command, arena, job, &progress));
	return NULL;
}

/* The shard is left to the caller. False if @node has nobody to send to. */
static bool
job_for(const struct command *command, const struct area *area, node_id node, uint8_t flags,
	struct repair_job *job)
{
	struct cluster *cluster = command->repair->cluster;
	bool pulls = command->request->pulls;
	node_vec only_self = {.items = &cluster->self, .count = 1};
	*job = (struct repair_job){{node, 0, cluster->peers[node].shard_count},
				   command->table,
				   flags,
				   area->keys,
				   pulls ? only_self : area->nodes};
	return !pulls || node != cluster->self;
}

static bool
has_job(const job_vec *jobs, node_id node)
{
	vec_for_each(job, jobs)
		if (job->shard.node == node)
			return true;
	return false;
}

static struct error *
run_listed_job(void *context, struct arena *arena, size_t index)
{
	const struct command *command = context;
	TRY(run_job(command, arena, &command->jobs.items[index]));
	progress_advance(command->request->progress, 1);
	return NULL;
}

static struct error *
run_everywhere(struct command *command, struct arena *arena, uint8_t flags)
{
	command->jobs = (job_vec){0};
	vec_for_each(area, &command->areas) {
		vec_for_each(node, &area->nodes) {
			struct repair_job job;
			if (((flags & JOB_ROUNDS) && has_job(&command->jobs, *node)) ||
			    !job_for(command, area, *node, flags, &job))
				continue;
			for (; job.shard.shard < job.shard.shard_count; job.shard.shard++)
				vec_push(arena, &command->jobs, job);
		}
	}
	progress_expect(command->request->progress, command->jobs.count);
	return parallel_run(command->repair->replica, arena, command->jobs.count, run_listed_job,
			    command);
}

/* In turn, so that a replica is sent what it lacks only once. */
static struct error *
repair_difference(const struct command *command, struct arena *arena, const struct area *area,
		  unsigned shard)
{
	vec_for_each(node, &area->nodes) {
		struct repair_job job;
		if (!job_for(command, area, *node, JOB_FULL, &job))
			continue;
		struct shard_range shards = overlapping_shards(shard, job.shard.shard_count);
		for (job.shard.shard = shards.first; job.shard.shard <= shards.last;
		     job.shard.shard++)
			TRY(run_job(command, arena, &job));
	}
	return NULL;
}

static struct error *
glance_on(const struct command *command, struct arena *arena, const struct repair_job *job,
	  struct job_progress *progress)
{
	struct place start, end;
	TRY(step_cursor_get(arena, &progress->cursor, &start));
	TRY(advance(command, arena, job, progress));
	if (!progress->differs)
		return NULL;
	RARE_PATH("repair: a glance found a difference");
	TRY(step_cursor_get(arena, &progress->cursor, &end));
	struct area differing = {{start.partition, end.partition}, job->peers};
	return repair_difference(command, arena, &differing, job->shard.shard);
}

static struct error *
glance_over_areas(void *context, struct arena *arena, size_t index)
{
	const struct command *command = context;
	struct destination own = {command->repair->cluster->self, (uint16_t)(index % core_count())};
	size_t *taken = &command->areas_taken[own.shard];
	while (*taken < command->areas.count) {
		const struct area *area = &command->areas.items[(*taken)++];
		struct repair_job job = {own, command->table, JOB_GLANCE, area->keys, area->nodes};
		struct job_progress progress = {area->nodes.count < 2, .cursor = buffer_in(arena)};
		step_cursor_set(&progress.cursor, area->keys.start);
		while (!progress.is_done) {
			SCOPED(arena_free) struct arena scratch = {0};
			TRY(error_copy(arena, glance_on(command, &scratch, &job, &progress)));
		}
		progress_advance(command->request->progress, 1);
	}
	return NULL;
}

static struct error *
compare_everything(struct command *command, struct arena *arena)
{
	command->areas_taken = arena_array(arena, size_t, core_count());
	progress_expect(command->request->progress, command->areas.count * core_count());
	return parallel_run(command->repair->replica, arena, (size_t)GLANCES_AT_ONCE * core_count(),
			    glance_over_areas, command);
}

/* The rounds go first, since they find what has changed at little cost. */
static struct error *
repair_whole(struct command *command, struct arena *arena)
{
	uint64_t differing = command->totals->differing_rows;
	TRY(run_everywhere(command, arena, JOB_ROUNDS));
	if (command->request->is_full)
		TRY(compare_everything(command, arena));
	/* What a replica was sent counts as repaired there after a round of its own. */
	bool has_sent = command->totals->differing_rows > differing;
	return has_sent ? run_everywhere(command, arena, JOB_ROUNDS) : NULL;
}

static struct error *
plan(struct command *command, struct arena *arena, bool refills)
{
	const struct cluster *cluster = command->repair->cluster;
	command->placement_position = cluster->state->placement_position;
	return areas_plan(cluster, arena, command->table, command->request, refills,
			  &command->areas);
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

	struct command command = {repair, table, request, totals};
	TRY(plan(&command, arena, false));
	if (repair_request_is_whole(request))
		return repair_whole(&command, arena);
	/* After glances, a preview could count a row for each shard of this node. */
	if (request->is_preview)
		return run_everywhere(&command, arena,
				      JOB_PREVIEW | (request->is_full ? JOB_FULL : 0));
	return request->is_full ? compare_everything(&command, arena)
				: run_everywhere(&command, arena, 0);
}

struct error *
request_copies(struct repair *repair, struct arena *arena, const struct table *table,
	       struct key_range keys, uint64_t not_before)
{
	struct repair_request request = {.pulls = true, .keys = {keys}, .key_range_count = 1};
	struct command command = {repair, table, &request, &(struct repair_totals){0}};
	TRY(plan(&command, arena, true));
	uint64_t now = clock_monotonic_ns();
	if (now < not_before && !repair_rest(repair, not_before - now))
		return repair_stopped(arena);
	return run_everywhere(&command, arena, JOB_FULL | JOB_SEND_ALL);
}

bool
repair_request_is_whole(const struct repair_request *request)
{
	return !request->is_preview && !request->primary_only && !request->pulls &&
	       !request->skips_dead_nodes && request->nodes == NULL &&
	       request->key_range_count == 0;
}
