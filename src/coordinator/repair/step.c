#include "coordinator/repair/step.h"

#include <errno.h>

#include "coordinator/repair/peer.h"
#include "replica/epoch.h"
#include "replica/message.h"
#include "replica/read_parts.h"
#include "runtime/budget.h"

/* Its spans, a parcel and their messages. */
#define STEP_MEMORY_FACTOR 4
#define MEMORY_TIMEOUT (10 * SECOND)

void
step_cursor_set(struct buffer *cursor, struct slice partition)
{
	cursor->len = 0;
	place_write(cursor, place_of_key(partition), PLACE_FIRST);
}

struct error *
step_cursor_get(struct arena *arena, const struct buffer *cursor, struct place *place)
{
	struct reader in = reader_of(arena_copy(arena, buffer_slice(cursor)));
	*place = reader_left(&in) > 0 ? place_read(&in, arena, PLACE_FIRST) : PLACE_FIRST;
	return reader_finished(&in) ? NULL : message_malformed(arena);
}

void
step_end(struct step *step, struct place next)
{
	step->is_last = !place_is_before(next, place_of_key(step->end));
	step->cursor->len = 0;
	place_write(step->cursor, next, PLACE_FIRST);
}

static node_vec
live_peers(const struct cluster *cluster, struct arena *arena, const struct replica_set *set,
	   struct step *step)
{
	node_vec peers = {0};
	for (size_t i = 0; i < set->count + set->pending_count; i++) {
		node_id node = set->nodes[i];
		if (node == cluster->self ||
		    (step->only != NULL && !node_vec_has(step->only, node)))
			continue;
		if (cluster->peers[node].alive)
			vec_push(arena, &peers, node);
		else
			step->down = node;
	}
	return peers;
}

/* placement_range(), but on through the ranges that have the same replicas in another order. */
static const struct replica_set *
widest_range(const struct placement *placement, struct arena *arena, struct slice key,
	     struct slice *end)
{
	const struct replica_set *set = placement_range(placement, arena, key, end);
	while (!slice_is_null(*end)) {
		struct slice further;
		const struct replica_set *next = placement_range(placement, arena, *end, &further);
		bool is_same = next->count == set->count;
		for (size_t i = 0; i < next->count; i++)
			is_same &= replica_set_has(set, next->nodes[i]);
		if (!is_same)
			break;
		*end = further;
	}
	return set;
}

static struct error *
repair_peer(struct repair *repair, struct step *step, struct cutting *cutting, node_id node)
{
	struct peer_repair peer = {repair, cutting->items, node,
				   repair->cluster->peers[node].shard_count, &step->totals};
	if (step->sends_all)
		return peer_send(&peer, &cutting->spans);
	span_vec differences;
	TRY(peer_find_differences(&peer, &cutting->spans, &differences));
	vec_for_each(span, &differences)
		step->totals.differing_rows += span->digest.shown;
	return step->is_preview ? NULL : peer_send(&peer, &differences);
}

static struct error *
repair_peers(struct repair *repair, struct step *step, struct cutting *cutting,
	     const node_vec *peers)
{
	vec_for_each(node, peers) {
		repair->failed_peer = NO_NODE;
		struct arena *arena = cutting->items->arena;
		SCOPED(arena_free) struct arena scratch = {0};
		cutting->items->arena = &scratch;
		struct error *error = error_copy(arena, repair_peer(repair, step, cutting, *node));
		cutting->items->arena = arena;
		if (error == NULL)
			continue;
		step->failed = repair->failed_peer;
		if (step->failed == NO_NODE || !step->passes_failures)
			return error;
	}
	return NULL;
}

static struct item_rule
rule_for(const struct repair *repair, const struct step *step)
{
	int64_t now = clock_wall_us() / 1000000;
	struct arrivals arrivals = store_arrivals(repair->replica->store, step->table);
	/* A peer may have purged these. One that has lost them needs them against late writes. */
	struct purge_limit repaired = {
		now - step->table->storage.gc_grace_seconds,
		store_repaired_below(repair->replica->store, step->table->id)};
	return (struct item_rule){
		.now = now,
		/* What has arrived since the round began is seen whole too, to be sent whole. */
		.from = MIN(step->since.from, arrivals.least_timestamp),
		.omit = step->sends_all ? PURGE_NOTHING : repaired,
		.until = INT64_MAX,
		.shard = (uint16_t)core_index(),
		.shard_count = (uint16_t)core_count(),
		.seed = random_u64(),
		/* Then whole files are new. */
		.is_one_pass = arrivals.flushed > step->since.sequence,
	};
}

/* From @start to the end of the ring's range that holds the next change, at most. */
static struct error *
repair_from(struct repair *repair, struct arena *arena, struct step *step, struct place start,
	    struct place *next)
{
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_ref(repair->cluster->state);
	const struct placement *placement = cluster_state_placement(state, step->table);
	if (placement == NULL)
		return replica_table_gone(arena);
	if (placement->is_changing && !step->sends_all)
		return error_os(arena, EAGAIN, "its ranges are moving");

	*next = place_of_key(SLICE_NULL);
	if (placement->everywhere != NULL &&
	    live_peers(repair->cluster, arena, placement->everywhere, step).count == 0)
		return NULL;

	/*
	 * Rows are sent from the whole stream, or one that a tombstone elsewhere shadows could be.
	 */
	struct item_rule rule = rule_for(repair, step);
	SCOPED(items_close) struct item_stream items = {0};
	SCOPED(items_close) struct item_stream changes = {0};
	TRY(items_open(&items, repair->replica, arena, step->table, rule, 0));
	TRY(items_open(&changes, repair->replica, arena, step->table, rule, step->since.sequence));

	TRY(items_seek(&changes, start));
	if (!place_is_before(changes.at, place_of_key(step->end)))
		return NULL;
	struct slice end;
	const struct replica_set *set = widest_range(placement, arena, changes.at.partition, &end);
	node_vec peers = live_peers(repair->cluster, arena, set, step);
	struct cutting cutting = {&items, &changes, place_of_key(key_end_min(end, step->end)),
				  repair->step_bytes};
	*next = cutting.limit;
	if (peers.count == 0)
		return NULL;

	TRY(spans_cover_changes(&cutting, start));
	step->totals.compared_bytes += cutting.weight;
	/* Rows that reach a peer after this snapshot would only make the hashes differ. */
	items.rule.until = items.latest;
	TRY(repair_peers(repair, step, &cutting, &peers));
	*next = cutting.next;
	/* A later request may have claimed a placement that these peers were not chosen by. */
	if (repair->cluster->state->placement_position != state->placement_position)
		return error_stale_placement(arena);
	return NULL;
}

struct error *
step_run(struct repair *repair, struct arena *arena, struct step *step)
{
	step->down = step->failed = NO_NODE;
	struct place start;
	TRY(step_cursor_get(arena, step->cursor, &start));
	SCOPED(budget_release) struct budget_grant grant = {0};
	if (!budget_reserve(&grant, STEP_MEMORY_FACTOR * repair->step_bytes,
			    deadline_after(MEMORY_TIMEOUT)))
		return error_new(arena, ERROR_OVERLOADED,
				 "other background work has all the memory");
	SCOPED(work_end) struct work work;
	work_begin(repair->replica, &work);

	struct place next;
	struct error *error = repair_from(repair, arena, step, start, &next);
	repair_totals_add(&repair->statistics.totals, &step->totals);
	TRY(error);
	step_end(step, next);
	return NULL;
}
