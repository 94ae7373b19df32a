/*
 * The range is cut into pieces that one set of replicas can answer. They are read in waves: one
 * piece at first, then as many at once as the rows found so far suggest will fill the page.
 */
#include "coordinator/range_read.h"

#include "coordinator/faults.h"
#include "coordinator/read.h"
#include "replica/parallel.h"
#include "replica/read_parts.h"
#include "replica/scan.h"

enum {
	WAVE_PIECES_MAX = 32
};

#define WAVE_GROWTH_MAX 4.0

struct piece {
	struct read_command command;
	struct replica_plan plan;
	struct read_result result;
	struct error *error; /* Matters only if the page gets this far. */
};

struct range_scan {
	struct coordinator *coordinator;
	struct arena *arena;
	const struct table *table;
	enum consistency consistency;
	uint64_t deadline;
	struct read_chain chain;
	size_t pieces_read;
	bool complete;
	struct piece *wave;
};

static bool
reaches(struct slice end, struct slice goal)
{
	return slice_is_null(end) || (!slice_is_null(goal) && slice_compare(end, goal) >= 0);
}

static struct replica_set
common_replicas(struct arena *arena, const struct replica_plan *plan, const struct replica_set *set)
{
	node_id *nodes = arena_array(arena, node_id, plan->count);
	uint16_t count = 0;
	for (size_t i = 0; i < plan->count; i++)
		for (size_t j = 0; j < set->count; j++)
			if (set->nodes[j] == plan->targets[i].node)
				nodes[count++] = set->nodes[j];
	return (struct replica_set){nodes, count};
}

static bool
is_remote(const struct cluster *cluster, const struct replica_plan *plan)
{
	return node_distance(cluster, plan->targets[plan->required - 1].node) > 1;
}

/* Plan @piece from its start for as long as the same replicas will do, and cut it there. */
static void
plan_piece(const struct range_scan *scan, const struct placement *placement, struct piece *piece)
{
	struct coordinator *coordinator = scan->coordinator;
	struct key_range *keys = &piece->command.keys;
	struct slice end;
	piece->plan = plan_of_set(coordinator, scan->arena, PLAN_READ, placement,
				  placement_range(placement, scan->arena, keys->start, &end),
				  scan->consistency);
	while (!reaches(end, keys->end) && plan_is_available(&piece->plan) &&
	       !placement->is_changing) {
		struct slice next_end;
		struct replica_set common =
			common_replicas(scan->arena, &piece->plan,
					placement_range(placement, scan->arena, end, &next_end));
		struct replica_plan longer = plan_of_set(coordinator, scan->arena, PLAN_READ,
							 placement, &common, scan->consistency);
		if (!plan_is_available(&longer) ||
		    is_remote(coordinator->cluster, &longer) >
			    is_remote(coordinator->cluster, &piece->plan))
			break;
		piece->plan = longer;
		end = next_end;
	}
	keys->end = key_end_min(arena_copy(scan->arena, end), keys->end);
}

static struct error *
read_piece(void *context, struct arena *arena, size_t index)
{
	struct range_scan *scan = context;
	struct piece *piece = &scan->wave[index];
	const struct cluster *cluster = scan->coordinator->cluster;
	const struct replica_plan *plan = &piece->plan;
	if (plan->required == 1 && !plan->is_joint && !plan_is_stale(plan, cluster) &&
	    plan_is_available(plan) && plan->targets[0].node == cluster->self) {
		struct error *error = replica_scan(scan->coordinator->replica, arena, scan->table,
						   &piece->command, &piece->result);
		if (error != NULL && plan->count == 1)
			piece->error = faults_of_one(cluster, arena, cluster->self, error,
						     scan->consistency, NULL);
		if (error == NULL || plan->count == 1)
			return NULL;
	}
	struct replica_read read = {scan->coordinator, arena, scan->table,
				    &piece->command,   *plan, scan->deadline};
	piece->error = read_from_replicas(&read, &piece->result);
	return NULL;
}

static size_t
plan_wave(struct range_scan *scan, const struct placement *placement)
{
	double wanted =
		(double)scan->pieces_read * read_chain_growth(&scan->chain, WAVE_GROWTH_MAX);
	size_t most = MIN((size_t)wanted + 1, WAVE_PIECES_MAX);
	scan->wave = arena_array(scan->arena, struct piece, most);
	struct read_command rest = scan->chain.rest;
	for (size_t count = 0;;) {
		struct piece *piece = &scan->wave[count++];
		piece->command = rest;
		plan_piece(scan, placement, piece);
		if (count == most || reaches(piece->command.keys.end, rest.keys.end))
			return count;
		rest.keys.start = piece->command.keys.end;
		rest.after = (struct read_cursor){0};
	}
}

static struct error *
read_wave(struct range_scan *scan)
{
	const struct placement *placement =
		cluster_state_placement(scan->coordinator->cluster->state, scan->table);
	if (placement == NULL)
		return replica_table_gone(scan->arena);
	size_t count = plan_wave(scan, placement);
	TRY(parallel_run(scan->coordinator->replica, scan->arena, count, read_piece, scan));

	for (size_t i = 0; i < count && !scan->complete; i++, scan->pieces_read++) {
		struct piece *piece = &scan->wave[i];
		TRY(piece->error);
		struct read_result part = piece->result;
		struct read_command step = read_chain_step(&scan->chain, piece->command.keys.end);
		if (part.rows > step.row_limit)
			TRY(read_parts_merge(scan->arena, scan->table, &step, &piece->result, 1,
					     &part));
		scan->complete = read_chain_add(&scan->chain, &part, piece->command.keys.end);
	}
	return NULL;
}

struct error *
range_read(struct coordinator *coordinator, struct arena *arena, const struct table *table,
	   const struct read_command *command, enum consistency consistency,
	   struct read_result *result)
{
	struct range_scan scan = {coordinator,
				  arena,
				  table,
				  consistency,
				  deadline_after_ms(coordinator->config.range_request_timeout_ms),
				  read_chain_begin(arena, command)};
	while (!scan.complete) {
		struct error *error = read_wave(&scan);
		if (error != NULL && !faults_allow_replan(coordinator, arena, error, scan.deadline))
			return error;
	}
	*result = scan.chain.result;
	return NULL;
}
