/*
 * hand_over.c: giving away, and then deleting, the ranges that a shard holds but does not own.
 *
 * It may have the only copy of a write that needed one replica. What is left to do is found by
 * looking at the data, at each start and after each transition, so no crash can lose track of it.
 */
#include "coordinator/moving/tasks.h"
#include "storage/compaction/control.h"

#define DRAIN_TIMEOUT (5 * SECOND)

struct strays {
	VEC(struct key_range) ranges; /* Ascending. */
	VEC(const struct replica_set *) owners;
};

/* What nobody owns is kept, as it is the only copy. */
static bool
belongs_elsewhere(const struct replica_set *set, node_id self)
{
	return set->count > 0 && !replica_set_has(set, self);
}

static bool
has_foreign_range(const struct placement *placement, node_id self)
{
	for (size_t i = 0; i < placement->bounds->token_count; i++)
		if (belongs_elsewhere(&placement->sets[i], self))
			return true;
	return false;
}

static struct error *
find_strays(const struct task *task, struct arena *arena, const struct placement *placement,
	    struct uuid stored, struct strays *strays)
{
	struct coordinator *coordinator = task->coordinator;
	SCOPED(stream_close) struct row_stream *stream = NULL;
	TRY(store_stream(coordinator->store, arena, stored, (struct stream_scope){0}, &stream));
	for (struct slice key = SLICE_EMPTY; !slice_is_null(key);) {
		TRY(stream->ops->seek_partition(stream, key));
		if (slice_is_null(stream->partition))
			break;
		const struct replica_set *set =
			placement_range(placement, arena, stream->partition, &key);
		if (belongs_elsewhere(set, coordinator->cluster->self)) {
			vec_push(arena, &strays->ranges,
				 (struct key_range){arena_copy(arena, stream->partition), key});
			vec_push(arena, &strays->owners, set);
		}
		fiber_maybe_yield();
	}
	return NULL;
}

/* Every owner that is up, and at least one. Repair takes it from there to the others. */
static bool
has_reached_owners(const struct transfer *transfer)
{
	const struct cluster *cluster = transfer->coordinator->cluster;
	size_t present = 0;
	for (size_t i = 0; i < transfer->party_count; i++) {
		const struct party *party = &transfer->parties[i];
		if (!party->is_present && cluster->peers[party->node].alive)
			return false;
		present += party->is_present && party->takes;
	}
	return present > 0;
}

static bool
give_range(struct task *task, const struct table *table, bool is_paxos, struct key_range keys,
	   const struct replica_set *owners)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct party *parties = arena_array(&arena, struct party, owners->count + 1U);
	parties[0] = (struct party){task->coordinator->cluster->self, .gives = true};
	for (size_t i = 0; i < owners->count; i++)
		parties[i + 1] = (struct party){owners->nodes[i], .takes = true};
	struct transfer transfer = {.table = table,
				    .is_paxos = is_paxos,
				    .keys = keys,
				    .parties = parties,
				    .party_count = owners->count + 1U,
				    .suffices = has_reached_owners};
	return task_transfer(task, &transfer);
}

/* Should the ranges come back, their copying waits for this hold, and so finds them gone. */
static struct error *
drop_strays(struct task *task, struct arena *arena, struct uuid stored, const struct strays *strays)
{
	struct coordinator *coordinator = task->coordinator;
	uint64_t hold = cluster_hold(coordinator->cluster);
	struct error *error =
		store_drop_ranges(coordinator->store, arena, stored, strays->ranges.items,
				  strays->ranges.count, &task->is_superseded);
	key_cache_forget_idle(&coordinator->replica->acceptors);
	cluster_let_go(coordinator->cluster, hold);
	if (error != NULL)
		RARE_PATH("hand-over: deleting interrupted");
	return error;
}

/* After the base: rows without their ledger could not be followed, should the ranges come back. */
static struct error *
drop_ledgers(struct task *task, struct arena *arena, const struct table *base,
	     const struct strays *strays)
{
	struct replica *replica = task->coordinator->replica;
	SCOPED(schema_release) const struct schema *schema = schema_ref(replica->schema);
	for (size_t i = 0; i < schema->view_count; i++) {
		if (!table_is_view_of(schema->views[i], base))
			continue;
		const struct replica_table *view =
			replica_find_table(replica, schema->views[i]->id);
		if (view != NULL && view->ledger != NULL && !task->is_superseded)
			TRY(drop_strays(task, arena, view->ledger->id, strays));
	}
	return NULL;
}

static bool
has_view_since(const struct schema *schema, const struct table *base, uint64_t position)
{
	for (size_t i = 0; i < schema->view_count; i++)
		if (table_is_view_of(schema->views[i], base) &&
		    schema->views[i]->generation > position)
			return true;
	return false;
}

/*
 * A view is built from strays too, which may be stale. The owners end such view rows when they are
 * given the strays, so those must be given after the view was made, or be gone before it is built.
 */
static struct error *
drop_rows(struct task *task, struct arena *arena, const struct table *table,
	  const struct strays *strays, uint64_t given_from)
{
	struct coordinator *coordinator = task->coordinator;
	if (has_view_since(coordinator->replica->schema, table, given_from)) {
		RARE_PATH("hand-over: again for a new view");
		return error_new(arena, ERROR_SERVER, "%s has a new view", table->name);
	}
	coordinator->dropping = (struct dropping){table->id, given_from};
	struct error *error = drop_strays(task, arena, table->id, strays);
	coordinator->dropping = (struct dropping){0};
	return error ?: drop_ledgers(task, arena, table, strays);
}

static struct error *
hand_over(struct task *task, struct arena *arena, const struct table *table, bool is_paxos)
{
	struct coordinator *coordinator = task->coordinator;
	TRY(cluster_drain(coordinator->cluster, arena, deadline_after(DRAIN_TIMEOUT)));
	const struct replica_table *known = replica_find_table(coordinator->replica, table->id);
	if (known == NULL || (is_paxos && known->paxos == NULL))
		return NULL;
	struct uuid stored = is_paxos ? known->paxos->id : table->id;
	uint64_t given_from = coordinator->cluster->state->position;
	struct strays strays = {0};
	TRY(find_strays(task, arena, cluster_state_placement(task->state, table), stored, &strays));
	if (strays.ranges.count == 0)
		return NULL;
	for (size_t i = 0; i < strays.ranges.count && !keyspace_is_system(table->keyspace); i++)
		if (!give_range(task, table, is_paxos, strays.ranges.items[i],
				strays.owners.items[i]))
			break;
	/* The views must first have what these rows call for. */
	TRY(outbox_await(coordinator->replica, arena, deadline_after(DRAIN_TIMEOUT)));
	if (task->is_superseded) {
		RARE_PATH("hand-over: given up");
		return NULL;
	}
	coordinator->hand_overs++;
	TRY(is_paxos ? drop_strays(task, arena, stored, &strays)
		     : drop_rows(task, arena, table, &strays, given_from));
	RARE_PATH("hand-over: finished a table");
	coordinator->statistics.ranges_cleaned += strays.ranges.count;
	return NULL;
}

void
task_hand_over(struct task *task)
{
	const struct schema *schema = task->state->schema;
	for (size_t i = 0; i < schema->table_count && !task->is_superseded; i++) {
		const struct table *table = schema->tables[i];
		if (!has_foreign_range(cluster_state_placement(task->state, table),
				       task->coordinator->cluster->self))
			continue;
		/* Paxos state goes first, since it vouches for the rows. */
		for (;;) {
			SCOPED(arena_free) struct arena arena = {0};
			struct error *error = hand_over(task, &arena, table, true)
						      ?: hand_over(task, &arena, table, false);
			if (error == NULL || !task_bear_with(task, error))
				break;
		}
	}
}
