#include "coordinator/repair/settle.h"

#include <errno.h>

#include "coordinator/paxos.h"
#include "coordinator/repair/peer.h"
#include "coordinator/repair/records.h"
#include "replica/internal_table.h"
#include "replica/message.h"
#include "replica/parallel.h"
#include "replica/paxos_table.h"

struct partition_state {
	struct slice partition;
	struct paxos_state state;
	const struct replica_set *replicas;
	bool needs_round;
};

struct settling {
	struct repair *repair;
	const struct table *table;
	int64_t closed;
	VEC(struct partition_state) page;
};

static struct internal_scan
scan_states(const struct repair *repair, const struct table *states)
{
	return (struct internal_scan){repair->replica->store, states, KEY_RANGE_ALL};
}

/* NULL for a counter table, or one that is gone. */
static const struct table *
states_of(const struct repair *repair, struct uuid table)
{
	const struct replica_table *known = replica_find_table(repair->replica, table);
	return known != NULL && known->paxos != NULL ? table_ref(known->paxos) : NULL;
}

static struct error *
recall_latest_ballot(struct repair *repair, struct arena *arena, struct uuid table)
{
	SCOPED(table_release) const struct table *states = states_of(repair, table);
	if (states == NULL || replica_ballots(repair->replica, table)->is_surveyed)
		return NULL;
	int64_t latest = 0;
	SCOPED(internal_scan_end) struct internal_scan scan = scan_states(repair, states);
	while (!scan.finished) {
		if (repair_is_stopping(repair))
			return repair_stopped(arena);
		TRY(internal_scan_next(&scan, arena));
		vec_for_each(row, &scan.page) {
			int64_t promised = paxos_state_of_cells(row->cells).promised;
			latest = MAX(latest, promised);
		}
		fiber_maybe_yield();
	}
	struct ballots *ballots = replica_ballots(repair->replica, table);
	if (ballots != NULL) {
		ballots->latest = MAX(ballots->latest, latest);
		ballots->is_surveyed = true;
	}
	return NULL;
}

struct error *
settle_survey(struct repair *repair, struct arena *arena, struct floors *tables)
{
	SCOPED(schema_release) const struct schema *schema = schema_ref(repair->replica->schema);
	for (size_t i = 0; i < schema->table_count; i++) {
		struct uuid table = schema->tables[i]->id;
		struct error *error = recall_latest_ballot(repair, arena, table);
		const struct ballots *ballots = replica_ballots(repair->replica, table);
		if (ballots == NULL)
			continue;
		TRY(error);
		if (ballots->latest > ballots->settled)
			vec_push(NULL, &tables->tables,
				 (struct table_floor){table, ballots->latest});
	}
	return NULL;
}

static bool
states_agree(const struct paxos_state *a, const struct paxos_state *b)
{
	return a->promised == b->promised && a->accepted.ballot == b->accepted.ballot &&
	       a->accepted.origin == b->accepted.origin &&
	       a->committed.origin == b->committed.origin;
}

static struct error *
compare_with(struct settling *settling, struct arena *arena, struct destination to)
{
	struct buffer request = repair_message_begin(arena, settling->table);
	VEC(struct partition_state *) asked = {0};
	vec_for_each(row, &settling->page) {
		if (!row->needs_round && replica_set_has(row->replicas, to.node) &&
		    partition_shard(settling->repair->cluster->partitioner, row->partition,
				    to.shard_count) == to.shard) {
			buffer_put_sized(&request, row->partition);
			vec_push(arena, &asked, row);
		}
	}
	if (asked.count == 0)
		return NULL;
	struct slice reply;
	TRY(repair_call(settling->repair, arena, to, VERB_REPAIR_BALLOTS, buffer_slice(&request),
			&reply));
	struct reader in = reader_of(reply);
	vec_for_each(row, &asked) {
		struct paxos_state theirs = paxos_state_read(&in);
		(*row)->needs_round = !states_agree(&(*row)->state, &theirs);
	}
	return reader_finished(&in) ? NULL : message_malformed(arena);
}

static struct error *
run_round(void *context, struct arena *arena, size_t index)
{
	const struct settling *settling = context;
	const struct partition_state *row = &settling->page.items[index];
	if (!row->needs_round)
		return NULL;
	RARE_PATH("paxos: settled by a round on every replica");
	return paxos_settle(settling->repair->coordinator, arena, settling->table, row->partition);
}

/*
 * Most partitions need no round: if all replicas have the same state and nothing is open, no
 * proposer can hold an earlier value. Nor can one once a later value has been committed.
 */
static struct error *
settle_page(struct settling *settling, struct arena *arena, const struct internal_scan *scan)
{
	struct cluster *cluster = settling->repair->cluster;
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_ref(cluster->state);
	const struct placement *placement = cluster_state_placement(state, settling->table);
	if (placement == NULL)
		return replica_table_gone(arena);

	node_vec peers = {0};
	memset(&settling->page, 0, sizeof(settling->page));
	vec_for_each(row, &scan->page) {
		struct paxos_state own = paxos_state_of_cells(row->cells);
		const struct replica_set *set = placement_replicas(placement, row->partition);
		if (own.committed.origin > settling->closed || set->count == 0)
			continue;
		vec_push(arena, &settling->page,
			 (struct partition_state){row->partition, own, set,
						  own.accepted.origin > own.committed.origin});
		for (size_t i = 0; i < set->count; i++)
			if (set->nodes[i] != cluster->self && !node_vec_has(&peers, set->nodes[i]))
				vec_push(arena, &peers, set->nodes[i]);
	}
	vec_for_each(node, &peers) {
		uint16_t count = cluster->peers[*node].shard_count;
		struct shard_range shards = overlapping_shards(core_index(), count);
		for (uint16_t shard = shards.first; shard <= shards.last; shard++)
			TRY(compare_with(settling, arena,
					 (struct destination){*node, shard, count}));
	}
	return parallel_run(settling->repair->replica, arena, settling->page.count, run_round,
			    settling);
}

static struct error *
settle_table(struct repair *repair, struct arena *arena, const struct table_floor *floor,
	     uint64_t deadline)
{
	SCOPED(table_release) const struct table *states = states_of(repair, floor->table);
	struct ballots *ballots = replica_ballots(repair->replica, floor->table);
	uint64_t placement = repair->cluster->state->placement_position;
	if (states == NULL ||
	    (ballots->checked >= floor->closed && ballots->checked_placement == placement))
		return NULL;
	SCOPED(table_release)
	const struct table *table =
		table_ref(replica_find_table(repair->replica, floor->table)->table);
	struct settling settling = {repair, table, floor->closed};
	SCOPED(internal_scan_end) struct internal_scan scan = scan_states(repair, states);
	while (!scan.finished) {
		if (repair_is_stopping(repair) || clock_monotonic_ns() >= deadline)
			return error_os(arena, ETIMEDOUT, "it still has Paxos state to settle");
		TRY(internal_scan_next(&scan, arena));
		SCOPED(arena_free) struct arena scratch = {0};
		TRY(error_copy(arena, settle_page(&settling, &scratch, &scan)));
		fiber_maybe_yield();
	}
	ballots = replica_ballots(repair->replica, floor->table);
	if (ballots != NULL) {
		ballots->checked = floor->closed;
		ballots->checked_placement = placement;
	}
	return NULL;
}

struct error *
settle_closed(struct repair *repair, struct arena *arena, const struct floors *floors,
	      uint64_t deadline, struct floors *tables)
{
	SCOPED(mutex_release) struct mutex *lock = mutex_lock(&repair->settling);
	enum fiber_class class = fiber_set_class(FIBER_BACKGROUND);
	struct error *late = NULL;
	vec_for_each(floor, &floors->tables) {
		struct error *error = settle_table(repair, arena, floor, deadline);
		if (error == NULL)
			continue;
		log_debug("Cannot settle Paxos state yet: %s", error->message);
		vec_push(NULL, &tables->tables, *floor);
		if (clock_monotonic_ns() >= deadline)
			late = error;
	}
	fiber_set_class(class);
	return late;
}

static struct error *
compact_states(struct store *store, struct arena *arena, struct uuid states)
{
	struct table_statistics statistics = {0};
	store_add_statistics(store, states, &statistics);
	if (statistics.memtable_bytes + statistics.file_bytes == 0)
		return NULL;
	TRY(store_flush(store, arena, states));
	RARE_PATH("paxos: settled state dropped");
	return store_compact(store, arena, states);
}

void
settle_reclaim(struct repair *repair)
{
	SCOPED(schema_release) const struct schema *schema = schema_ref(repair->replica->schema);
	for (size_t i = 0; i < schema->table_count && !repair_is_stopping(repair); i++) {
		const struct replica_table *table =
			replica_find_table(repair->replica, schema->tables[i]->id);
		if (table == NULL || table->paxos == NULL ||
		    table->ballots.reclaimed >= table->ballots.settled)
			continue;
		int64_t settled = table->ballots.settled;
		SCOPED(arena_free) struct arena arena = {0};
		struct error *error =
			compact_states(repair->replica->store, &arena, table->paxos->id);
		struct ballots *ballots = replica_ballots(repair->replica, schema->tables[i]->id);
		if (error != NULL)
			log_debug("Cannot drop settled Paxos state yet: %s", error->message);
		else if (ballots != NULL)
			ballots->reclaimed = settled;
	}
}
