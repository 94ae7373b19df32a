#include "coordinator/repair/rounds.h"

#include <errno.h>
#include <xxhash.h>

#include "coordinator/repair/step.h"
#include "coordinator/views/views.h"

#define TICK_MAX SECOND

enum {
	FAILURES_BEFORE_SKIPPING = 2,
	/* After a large round the next waits longer, so that more shares the cost of finding it. */
	REST_BYTES_PER_INTERVAL = 32 << 20,
	REST_INTERVALS_MAX = 12,
};

static uint64_t
live_members(const struct cluster *cluster)
{
	uint64_t hash = cluster->state->placement_position;
	for (size_t i = 0; i < cluster->state->ring->member_count; i++)
		if (!cluster->peers[i].alive)
			hash = XXH3_64bits_withSeed(&i, sizeof(i), hash);
	return hash;
}

/* One that fell during a step and came back leaves the live members as they were before it. */
static bool
may_reach_more(const struct cluster *cluster, const struct record *record)
{
	return cluster->peers[record->down].alive || record->down_among != live_members(cluster);
}

void
round_review(struct repair *repair, struct record *record)
{
	if (record->down != NO_NODE && may_reach_more(repair->cluster, record)) {
		RARE_PATH("repair: a replica is back");
		record->down = NO_NODE;
		record->pending = record->unrepaired;
		record->round.is_open = false;
		record->next_step_at = 0;
	}
	/* A file takes the shard's sequence, which may be well past its table's last write. */
	struct arrivals arrivals = store_arrivals(repair->replica->store, record->table);
	if (arrivals.latest <= record->unrepaired.sequence && !record->round.is_open) {
		record->unrepaired.sequence = MAX(record->unrepaired.sequence, arrivals.flushed);
		record->pending = record->unrepaired;
		record->repaired_at_us = clock_wall_us();
	}
	if (arrivals.latest <= record->confirmed && record_is_current(repair, record))
		record_confirm(repair, record, arrivals.flushed);
}

static void
begin_round(struct repair *repair, struct record *record)
{
	struct store *store = repair->replica->store;
	int64_t from = store_take_arrivals(store, record->table).least_timestamp;
	views_note_arrivals(repair->coordinator, record->table, from);
	record->unrepaired.from = MIN(record->unrepaired.from, from);
	record->pending.from = MIN(record->pending.from, from);
	struct buffer cursor = record->round.cursor;
	cursor.len = 0;
	record->round = (struct round){.is_open = true,
				       .sequence = store_sequence(store),
				       .began_at_us = clock_wall_us(),
				       .cursor = cursor};
}

static void
end_round(struct repair *repair, struct record *record)
{
	struct round *round = &record->round;
	round->is_open = false;
	uint64_t intervals = 1 + round->compared_bytes / REST_BYTES_PER_INTERVAL;
	record->next_step_at =
		deadline_after(MIN(intervals, REST_INTERVALS_MAX) * repair->interval);
	if (round->has_skipped)
		return;
	record->failed = NO_NODE;
	record->pending = (struct since){round->sequence, INT64_MAX};
	if (record->down != NO_NODE) {
		RARE_PATH("repair: round among the live replicas");
		return;
	}
	RARE_PATH("repair: round finished");
	repair->statistics.rounds++;
	record->unrepaired = record->pending;
	record->repaired_at_us = round->began_at_us;
	store_set_repaired(repair->replica->store, record->table);
}

struct error *
round_advance(struct repair *repair, struct arena *arena, struct record *record,
	      struct repair_totals *totals)
{
	struct round *round = &record->round;
	if (!round->is_open)
		begin_round(repair, record);
	uint64_t among = live_members(repair->cluster);
	struct step step = {record->table, record->pending, &round->cursor,
			    .passes_failures = round->failures >= FAILURES_BEFORE_SKIPPING};
	struct error *error = step_run(repair, arena, &step);
	repair_totals_add(totals, &step.totals);
	if (step.failed != NO_NODE)
		record->failed = step.failed;
	if (error != NULL) {
		round->failures++;
		record->next_step_at = deadline_after(repair->interval);
		return error;
	}

	round->failures = 0;
	round->has_skipped |= step.failed != NO_NODE;
	round->compared_bytes += step.totals.compared_bytes;
	if (step.down != NO_NODE && record->down == NO_NODE) {
		record->down = step.down;
		record->down_among = among;
	}
	if (step.is_last)
		end_round(repair, record);
	return NULL;
}

static bool
is_due(const struct repair *repair, const struct record *record)
{
	return repair->coordinator->config.auto_repair &&
	       clock_monotonic_ns() >= record->next_step_at &&
	       (record->round.is_open ||
		store_arrivals(repair->replica->store, record->table).latest >
			record->pending.sequence);
}

/*
 * Take a step if one is due, and pay for it in time. Returns whether there is more to do at once.
 */
static bool
tend(struct repair *repair, const struct table *table)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct repair_totals totals = {0};
	mutex_lock(&repair->stepping);
	struct record *record = record_find(repair, table);
	bool has_more = false;
	if (record != NULL)
		round_review(repair, record);
	if (record != NULL && is_due(repair, record)) {
		struct error *error = round_advance(repair, &arena, record, &totals);
		if (error != NULL)
			log_debug("Cannot repair %s.%s yet: %s", table->keyspace, table->name,
				  error->message);
		has_more = error == NULL && record->round.is_open;
	}
	mutex_unlock(&repair->stepping);
	arena_free(&arena);

	uint64_t bytes = totals.compared_bytes + totals.sent_bytes;
	uint64_t pause = bytes * core_count() * (SECOND / MICROSECOND) /
			 repair->coordinator->config.repair_bytes_per_second * MICROSECOND;
	if (pause >= MILLISECOND)
		repair_rest(repair, pause);
	return has_more;
}

/* Tables take turns, so a long round holds up no other. */
static bool
tend_all(struct repair *repair)
{
	mutex_lock(&repair->stepping);
	records_follow_schema(repair);
	mutex_unlock(&repair->stepping);
	SCOPED(schema_release) const struct schema *schema = schema_ref(repair->schema);
	bool has_more = false;
	for (size_t i = 0; i < schema->table_count && !repair_is_stopping(repair); i++) {
		has_more |= tend(repair, schema->tables[i]);
		fiber_maybe_yield();
	}
	return has_more;
}

static void
save(struct repair *repair)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct error *error = records_save(repair, &arena);
	if (error != NULL)
		log_debug("Cannot note how far repair has come: %s", error->message);
}

void
rounds_run(void *arg)
{
	struct repair *repair = arg;
	uint64_t tick = MIN(repair->interval, TICK_MAX);
	while (repair_rest(repair, tick)) {
		for (uint64_t end = deadline_after(tick);
		     tend_all(repair) && !repair_is_stopping(repair);) {
			if (clock_monotonic_ns() < end)
				continue;
			save(repair);
			end = deadline_after(tick);
		}
		save(repair);
	}
	save(repair);
}
