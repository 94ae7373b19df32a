#include "query/monitor/monitor.h"

#include "cluster/cluster.h"
#include "cql/ast.h"
#include "cql/outline.h"
#include "query/monitor/slow_log.h"
#include "query/select/select.h"
#include "runtime/runtime.h"

#define SWEEP_PERIOD (60 * SECOND)

enum {
	ALL_SAMPLED = 1000, /* In each second. */
	GAP_MAX = 126,
	TALLIES_MAX = 500,
};

const char *
request_kind_name(enum request_kind kind)
{
	static const char *const names[] = {"read", "scan", "write", "other"};
	return names[kind];
}

struct query_monitor *
query_monitor_new(struct cluster *cluster)
{
	struct query_monitor *monitor = xcalloc(1, sizeof(*monitor));
	monitor->cluster = cluster;
	monitor->epoch = 1;
	monitor->slow_ns = UINT64_MAX;
	struct counters *counters = core_counters();
	counters_add(counters, "slow_requests", COUNTER_TOTAL, &monitor->slow_requests);
	counters_add(counters, "request_timeouts", COUNTER_TOTAL, &monitor->timeouts);
	counters_add(counters, "request_unavailables", COUNTER_TOTAL, &monitor->unavailables);
	return monitor;
}

void
monitor_set_slow_timeout(struct query_monitor *monitor, uint64_t milliseconds)
{
	monitor->slow_ns = milliseconds > 0 ? milliseconds * MILLISECOND : UINT64_MAX;
}

static void
add_quick(struct distribution *into, const struct timing *timing)
{
	if (timing->quick_count > 0)
		distribution_add(into, timing->last_quick_ns, timing->quick_count);
}

void
timing_merge(struct distribution *into, const struct timing *timing)
{
	distribution_merge(into, &timing->nanoseconds);
	add_quick(into, timing);
}

/* The node's totals must never fall. */
static void
retire(struct query_monitor *monitor, struct table_timings *timings)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(timings->by_kind); kind++) {
		if (timings->by_kind[kind] != NULL)
			timing_merge(&monitor->elsewhere[kind].nanoseconds, timings->by_kind[kind]);
		free(timings->by_kind[kind]);
	}
	free(timings);
}

void
query_monitor_free(struct query_monitor *monitor)
{
	counters_remove(core_counters(), monitor, sizeof(*monitor));
	hash_map_for_each(entry, &monitor->tables)
		retire(monitor, entry->value);
	hash_map_for_each(entry, &monitor->tallies)
		free(entry->value);
	hash_map_free(&monitor->tables);
	hash_map_free(&monitor->tallies);
	free(monitor);
}

static bool
exists(const struct query_monitor *monitor, struct uuid table)
{
	return schema_table_by_id(monitor->cluster->state->schema, table) != NULL;
}

static void
sweep_tallies(struct query_monitor *monitor, bool drops_idle)
{
	struct hash_map kept = {0};
	hash_map_for_each(entry, &monitor->tallies) {
		struct query_tally *tally = entry->value;
		if (!exists(monitor, tally->table) ||
		    (drops_idle && tally->count == tally->count_when_swept)) {
			free(tally);
			continue;
		}
		if (drops_idle)
			tally->count_when_swept = tally->count;
		hash_map_put(&kept, tally->key, tally);
	}
	hash_map_free(&monitor->tallies);
	monitor->tallies = kept;
	monitor->epoch++;
}

void
monitor_follow_schema(struct query_monitor *monitor)
{
	uint64_t position = monitor->cluster->state->schema->position;
	if (monitor->schema_position == position)
		return;
	monitor->schema_position = position;
	struct hash_map kept = {0};
	hash_map_for_each(entry, &monitor->tables) {
		struct table_timings *timings = entry->value;
		if (exists(monitor, timings->table))
			hash_map_put(&kept, entry->key, timings);
		else
			retire(monitor, timings);
	}
	hash_map_free(&monitor->tables);
	monitor->tables = kept;
	sweep_tallies(monitor, false);
}

static void
follow_time(struct query_monitor *monitor)
{
	uint64_t now = clock_monotonic_ns();
	if (now < monitor->second_ends_at)
		return;
	monitor->second_ends_at = now + SECOND;
	monitor->samples_this_second = monitor->logged_this_second = 0;
	if (monitor->tallies.count >= TALLIES_MAX && now >= monitor->next_sweep_at) {
		monitor->next_sweep_at = now + SWEEP_PERIOD;
		sweep_tallies(monitor, true);
	}
}

/* Gaps are random, so that no pattern in the requests can hide from them. */
struct stopwatch
monitor_begin_sample(struct query_monitor *monitor)
{
	follow_time(monitor);
	uint32_t weight = monitor->gap + 1;
	bool takes_all = ++monitor->samples_this_second < ALL_SAMPLED;
	monitor->until_sample = monitor->gap = takes_all ? 0 : (uint32_t)random_below(GAP_MAX + 1);
	return (struct stopwatch){clock_refresh(), weight};
}

static bool
is_on_a_table(const struct query_monitor *monitor, const struct observation *seen)
{
	return seen->kind != REQUEST_OTHER && exists(monitor, seen->table->id);
}

static struct timing *
timing_of(struct query_monitor *monitor, const struct observation *seen)
{
	if (!is_on_a_table(monitor, seen))
		return &monitor->elsewhere[seen->kind];
	struct table_timings *timings =
		hash_map_get(&monitor->tables, uuid_slice(&seen->table->id));
	if (timings == NULL) {
		timings = xcalloc(1, sizeof(*timings));
		timings->table = seen->table->id;
		hash_map_put(&monitor->tables, uuid_slice(&timings->table), timings);
	}
	if (timings->by_kind[seen->kind] == NULL)
		timings->by_kind[seen->kind] = xcalloc(1, sizeof(struct timing));
	return timings->by_kind[seen->kind];
}

static struct query_tally *
tally_of(struct query_monitor *monitor, const struct observation *seen)
{
	if (!is_on_a_table(monitor, seen))
		return &monitor->untallied;
	struct buffer key = buffer_in(seen->request->arena);
	buffer_put(&key, uuid_slice(&seen->table->id));
	buffer_put_string(&key, cql_outline(key.arena, seen->text));
	struct query_tally *tally = hash_map_get(&monitor->tallies, buffer_slice(&key));
	if (tally != NULL || monitor->tallies.count >= TALLIES_MAX)
		return tally ?: &monitor->untallied;
	tally = xmalloc(sizeof(*tally) + key.len + 1);
	char *text = memcpy(tally + 1, buffer_string(&key), key.len + 1);
	*tally = (struct query_tally){slice_of(text, key.len), seen->table->id,
				      text + sizeof(struct uuid), seen->kind};
	hash_map_put(&monitor->tallies, tally->key, tally);
	return tally;
}

static void
note_outcome(struct query_monitor *monitor, const struct observation *seen, uint64_t elapsed)
{
	if (seen->error != NULL) {
		monitor->timeouts += seen->error->code == ERROR_READ_TIMEOUT ||
				     seen->error->code == ERROR_WRITE_TIMEOUT ||
				     seen->error->code == ERROR_CAS_WRITE_UNKNOWN;
		monitor->unavailables += seen->error->code == ERROR_UNAVAILABLE;
	}
	if (elapsed < monitor->slow_ns)
		return;
	monitor->slow_requests++;
	follow_time(monitor);
	slow_log_write(monitor, seen, elapsed);
}

static void
record(struct query_monitor *monitor, struct stopwatch watch, const struct observation *seen,
       struct timing *timing, struct query_tally *tally)
{
	uint64_t elapsed =
		(watch.weight > 0 ? clock_refresh() : clock_monotonic_ns()) - watch.began;
	if (watch.weight > 0) {
		tally->samples += watch.weight;
		tally->sampled_ns += elapsed * watch.weight;
	}
	if (watch.weight > 0 && elapsed < QUICK_REQUEST) {
		add_quick(&timing->nanoseconds, timing);
		timing->quick_count = 0;
		timing->last_quick_ns = elapsed;
	}
	timing_add(timing, elapsed);
	note_outcome(monitor, seen, elapsed);
}

/* An outline costs a second pass over the text, so only samples get one. */
static struct query_tally *
tally_text(struct query_monitor *monitor, struct stopwatch watch, const struct observation *seen)
{
	struct query_tally *tally =
		watch.weight > 0 ? tally_of(monitor, seen) : &monitor->untallied;
	tally->count += watch.weight;
	return tally;
}

void
monitor_record(struct query_monitor *monitor, struct stopwatch watch,
	       const struct observation *seen)
{
	monitor_follow_schema(monitor);
	record(monitor, watch, seen, timing_of(monitor, seen), tally_text(monitor, watch, seen));
}

static enum request_kind
kind_of(const struct plan *plan)
{
	if (plan->syntax->kind > AST_BATCH || plan->table_count == 0 || plan->tables[0]->is_system)
		return REQUEST_OTHER;
	if (plan->syntax->kind != AST_SELECT)
		return REQUEST_WRITE;
	const struct select *select =
		container_of(plan->prepared.statement, struct select, statement);
	return select->restrictions.names_partitions ? REQUEST_READ : REQUEST_SCAN;
}

static struct observation
observe(const struct plan *plan, const struct request *request, const struct error *error)
{
	return (struct observation){request, error, plan->table_count > 0 ? plan->tables[0] : NULL,
				    kind_of(plan),
				    slice_is_null(plan->text) ? plan->borrowed_text : plan->text};
}

static struct query_tally *
tally_plan(struct query_monitor *monitor, struct stopwatch watch, struct plan *plan,
	   const struct request *request)
{
	if (plan->monitor_epoch != monitor->epoch) {
		struct observation seen = observe(plan, request, NULL);
		if (slice_is_null(plan->text))
			return tally_text(monitor, watch, &seen);
		plan->timing = timing_of(monitor, &seen);
		plan->tally = tally_of(monitor, &seen);
		plan->monitor_epoch = monitor->epoch;
	}
	plan->tally->count++;
	return plan->tally;
}

static bool
is_from_a_client(const struct observation *seen)
{
	return seen->request->client_address.len > 0 && !slice_is_null(seen->text);
}

void
monitor_record_plan(struct query_monitor *monitor, struct stopwatch watch, struct plan *plan,
		    const struct request *request, const struct error *error)
{
	struct observation seen = observe(plan, request, error);
	if (!is_from_a_client(&seen))
		return;
	monitor_follow_schema(monitor);
	record(monitor, watch, &seen, timing_of(monitor, &seen),
	       tally_plan(monitor, watch, plan, request));
}

void
monitor_record_batch(struct query_monitor *monitor, struct stopwatch watch,
		     const struct batch_entry *entries, size_t count, const struct request *request,
		     const struct error *error)
{
	if (count == 0)
		return;
	struct observation seen = observe(plan_of(entries[0].prepared), request, error);
	if (!is_from_a_client(&seen))
		return;
	seen.batch_size = count;
	monitor_follow_schema(monitor);
	record(monitor, watch, &seen, timing_of(monitor, &seen), &monitor->untallied);
	for (size_t i = 0; i < count; i++) {
		tally_plan(monitor, watch, plan_of(entries[i].prepared), request);
		fiber_maybe_yield();
	}
}
