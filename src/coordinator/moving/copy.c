/*
 * copy.c: merging the old replicas of each range that changes hands into all of its new ones.
 *
 * A range is copied by its first newcomer, or by the transition's owner if it has none. Nothing
 * records how far that has come: after a restart the hashes show what is there already.
 *
 * A newcomer takes rows straight into files. Repair must not pass those before they are committed,
 * and it waits for the change. If that is cancelled meanwhile, they are not this node's to repair.
 */
#include "cluster/change/overlap.h"
#include "coordinator/moving/tasks.h"
#include "coordinator/plan.h"
#include "replica/parallel.h"
#include "replica/streaming/inventory.h"
#include "storage/intake.h"

enum {
	PARTS_AT_ONCE = 4
};

struct part {
	const struct table *table;
	const struct placement *placement;
	const struct replica_set *set;
	struct key_range keys;
	const struct transition *transition;
};

struct copying {
	struct task *task;
	struct arena *arena;
	VEC(struct part) parts;
	size_t next_part;
	VEC(node_id) sources;
	struct inventory *inventories; /* By node. */
	bool has_lost_rows;	       /* An intake has failed. */
};

static void
list_parts(struct copying *copying, const struct table *table, bool *is_source)
{
	const struct cluster_state *state = copying->task->state;
	struct part part = {table, cluster_state_placement(state, table), .keys.start = SLICE_EMPTY,
			    .transition = &state->transition};
	for (; !slice_is_null(part.keys.start); part.keys.start = part.keys.end) {
		const struct replica_set *set = part.set = placement_range(
			part.placement, copying->arena, part.keys.start, &part.keys.end);
		node_id copier =
			set->pending_count > 0 ? set->nodes[set->count] : state->transition.owner;
		if (set->remains == NULL || copier != copying->task->coordinator->cluster->self)
			continue;
		vec_push(copying->arena, &copying->parts, part);
		for (size_t i = 0; i < set->count; i++) {
			if (!is_source[set->nodes[i]])
				vec_push(copying->arena, &copying->sources, set->nodes[i]);
			is_source[set->nodes[i]] = true;
		}
	}
}

/* It only saves work, so a node that does not answer is left unknown. */
static struct error *
take_inventory(void *context, struct arena *arena, size_t index)
{
	struct copying *copying = context;
	struct coordinator *coordinator = copying->task->coordinator;
	node_id node = copying->sources.items[index];
	if (!copying->task->is_superseded && coordinator->cluster->peers[node].alive &&
	    inventory_fetch(coordinator->replica, arena, node, &copying->inventories[node]) != NULL)
		RARE_PATH("change: an inventory is missing");
	return NULL;
}

/* Where dead nodes take a whole quorum with them, as a forced removal allows, all others do. */
static bool
has_sources(const struct part *part, const bool *present)
{
	bool has_all_survivors = true;
	for (size_t i = 0; i < part->set->count; i++)
		has_all_survivors &=
			present[i] || transition_removes(part->transition, part->set->nodes[i]);
	return has_all_survivors || overlap_has_sources(part->placement, part->set, present);
}

static bool
parties_suffice(const struct transfer *transfer)
{
	const struct part *part = transfer->context;
	SCOPED(arena_free) struct arena arena = {0};
	bool *present = arena_array(&arena, bool, transfer->party_count);
	for (size_t i = 0; i < transfer->party_count; i++)
		for (size_t j = 0; j < transfer->party_count; j++)
			if (transfer->parties[j].node == part->set->nodes[i])
				present[i] = transfer->parties[j].is_present;
	return has_sources(part, present) &&
	       overlap_has_targets(part->placement, part->set, present);
}

static bool
is_empty(const struct copying *copying, struct arena *arena, const struct part *part,
	 struct uuid stored)
{
	const struct cluster *cluster = copying->task->coordinator->cluster;
	bool *lacks = arena_array(arena, bool, part->set->count);
	for (size_t i = 0; i < part->set->count; i++) {
		node_id node = part->set->nodes[i];
		lacks[i] = inventory_lacks(&copying->inventories[node], stored);
		if (!lacks[i] && cluster->peers[node].alive)
			return false;
	}
	return has_sources(part, lacks);
}

/* Nearest first, and otherwise in the order of the ring, which spreads the ranges over them. */
static struct party *
list_parties(const struct cluster *cluster, struct arena *arena, const struct replica_set *set)
{
	size_t total = set->count + set->pending_count, count = 0;
	struct party *parties = arena_array(arena, struct party, total);
	for (unsigned distance = 0; count < total; distance++)
		for (size_t i = 0; i < total; i++)
			if (node_distance(cluster, set->nodes[i]) == distance)
				parties[count++] = (struct party){set->nodes[i], i < set->count,
								  set->remains[i]};
	return parties;
}

static bool
copy_part(struct copying *copying, const struct part *part, bool is_paxos, struct intake *intake)
{
	struct task *task = copying->task;
	const struct replica_table *known =
		replica_find_table(task->coordinator->replica, part->table->id);
	const struct table *stored = known == NULL ? NULL : is_paxos ? known->paxos : known->table;
	SCOPED(arena_free) struct arena arena = {0};
	if (stored == NULL || is_empty(copying, &arena, part, stored->id))
		return true;
	bool takes_in = !is_paxos && part->set->pending_count > 0 && !copying->has_lost_rows;
	/* An acceptor's rows come before its state, and any transfer may be held up for long. */
	if (!takes_in)
		intake_commit(intake);
	struct transfer transfer = {
		.table = part->table,
		.is_paxos = is_paxos,
		.keys = part->keys,
		.parties = list_parties(task->coordinator->cluster, &arena, part->set),
		.party_count = part->set->count + part->set->pending_count,
		.suffices = parties_suffice,
		.context = (void *)part,
		.intake = takes_in ? intake : NULL,
	};
	return task_transfer(task, &transfer);
}

static void
copy_parts(void *arg)
{
	struct copying *copying = arg;
	SCOPED(intake_abandon) struct intake intake = {copying->task->coordinator->store};
	while (copying->next_part < copying->parts.count && !copying->task->is_superseded) {
		const struct part *part = &copying->parts.items[copying->next_part++];
		if (copy_part(copying, part, false, &intake) &&
		    copy_part(copying, part, true, &intake))
			copying->task->progress.parts_done++;
		fiber_maybe_yield();
	}
	if (!copying->task->is_superseded)
		intake_commit(&intake);
	copying->has_lost_rows |= intake.has_failed;
}

static void
copy_all_parts(struct copying *copying)
{
	copying->next_part = copying->task->progress.parts_done = 0;
	struct wait_group workers = {0};
	for (size_t i = 0; i < MIN(copying->parts.count, PARTS_AT_ONCE); i++)
		wait_group_spawn(&workers, FIBER_BACKGROUND, copy_parts, copying);
	wait_group_wait(&workers);
}

void
task_copy(struct task *task)
{
	SCOPED(arena_free) struct arena arena = {0};
	const struct cluster_state *state = task->state;
	size_t members = state->ring->member_count;
	struct copying copying = {task, &arena,
				  .inventories = arena_array(&arena, struct inventory, members)};
	node_id self = task->coordinator->cluster->self;
	if (self != state->transition.owner &&
	    state->acquisitions[self] != state->transition.position)
		return;
	bool *is_source = arena_array(&arena, bool, members);
	for (size_t i = 0; i < state->schema->table_count; i++) {
		if (cluster_state_moves(state, state->schema->tables[i]))
			list_parts(&copying, state->schema->tables[i], is_source);
		fiber_maybe_yield();
	}
	task->progress.parts = copying.parts.count;
	struct error *error = parallel_run(task->coordinator->replica, &arena,
					   copying.sources.count, take_inventory, &copying);
	ASSERT(error == NULL);
	copy_all_parts(&copying);
	/* This time by way of the log. The hashes show what is missing. */
	if (copying.has_lost_rows)
		copy_all_parts(&copying);
	if (task->is_superseded && task->progress.parts_done < task->progress.parts)
		RARE_PATH("change: copying given up");
}
