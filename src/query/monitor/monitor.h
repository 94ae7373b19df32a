/*
 * monitor.h: how many requests a shard has coordinated, of what outline, and how long they took.
 *
 * Every request is timed by the scheduler's clock, which costs nothing but is too coarse for one
 * that never waits. So some are samples, for which the clock is read afresh, and a quick request
 * that is none counts as long as the last quick sample of its table and kind.
 */
#pragma once
#include "base/distribution.h"
#include "base/hash_map.h"
#include "query/plan.h"
#include "runtime/clock.h"

#define QUICK_REQUEST (100 * MICROSECOND)

enum request_kind {
	REQUEST_READ, /* Of the partitions that it names. */
	REQUEST_SCAN,
	REQUEST_WRITE,
	REQUEST_OTHER, /* On the schema, on roles or on system tables. */
	REQUEST_KINDS,
};

const char *request_kind_name(enum request_kind kind);

struct timing {
	uint64_t quick_count; /* Since the last quick sample, and not yet in the distribution. */
	uint64_t last_quick_ns;
	struct distribution nanoseconds;
};

void timing_merge(struct distribution *into, const struct timing *timing);

struct table_timings {
	struct uuid table;
	struct timing *by_kind[REQUEST_OTHER]; /* NULL before the first. */
};

/** The statements on a table that differ only in their values. */
struct query_tally {
	struct slice key; /* The table's id, then the outline. */
	struct uuid table;
	const char *outline;
	enum request_kind kind;
	uint64_t count;
	uint64_t count_when_swept;
	uint64_t samples;
	uint64_t sampled_ns;
};

struct query_monitor {
	uint32_t until_sample;
	uint64_t epoch;	  /* Rises when timings or tallies go, since plans point at them. */
	uint64_t slow_ns; /* UINT64_MAX if nothing is. */

	struct cluster *cluster;
	uint64_t schema_position;
	struct hash_map tables;
	struct timing elsewhere[REQUEST_KINDS]; /* On no table, or on one that is gone. */
	struct hash_map tallies;
	struct query_tally untallied;
	uint64_t next_sweep_at;

	uint64_t second_ends_at;
	uint32_t samples_this_second;
	uint32_t gap; /* What until_sample was set to. */
	uint32_t logged_this_second;
	uint64_t unlogged;

	uint64_t slow_requests;
	uint64_t timeouts;
	uint64_t unavailables;
};

struct query_monitor *query_monitor_new(struct cluster *cluster);
void query_monitor_free(struct query_monitor *monitor);
/** Requests that take longer are logged. 0, as at first, for none. */
void monitor_set_slow_timeout(struct query_monitor *monitor, uint64_t milliseconds);
/** Forget dropped tables. */
void monitor_follow_schema(struct query_monitor *monitor);

struct stopwatch {
	uint64_t began;
	uint32_t weight; /* How many requests it stands for; 0 unless it is a sample. */
};

struct stopwatch monitor_begin_sample(struct query_monitor *monitor);

static inline struct stopwatch
monitor_begin(struct query_monitor *monitor)
{
	if (unlikely(monitor->until_sample-- == 0))
		return monitor_begin_sample(monitor);
	return (struct stopwatch){clock_monotonic_ns()};
}

/** A request that has ended. */
struct observation {
	const struct request *request;
	const struct error *error; /* May be NULL. */
	const struct table *table; /* Likewise. */
	enum request_kind kind;
	struct slice text;
	size_t batch_size; /* If not 0, the rest is about the first statement of a batch. */
};

void monitor_record(struct query_monitor *monitor, struct stopwatch watch,
		    const struct observation *seen);
/** The same for CQL. They pass over the server's own statements and those of the Data API. */
void monitor_record_plan(struct query_monitor *monitor, struct stopwatch watch, struct plan *plan,
			 const struct request *request, const struct error *error);
void monitor_record_batch(struct query_monitor *monitor, struct stopwatch watch,
			  const struct batch_entry *entries, size_t count,
			  const struct request *request, const struct error *error);

static inline void
timing_add(struct timing *timing, uint64_t elapsed)
{
	if (elapsed < QUICK_REQUEST)
		timing->quick_count++;
	else
		distribution_add(&timing->nanoseconds, elapsed, 1);
}

/** For a request that succeeded, in few instructions. If false, call monitor_record_plan(). */
static inline bool
monitor_record_quickly(struct query_monitor *monitor, struct stopwatch watch, struct plan *plan)
{
	uint64_t elapsed = clock_monotonic_ns() - watch.began;
	if (unlikely(plan->monitor_epoch != monitor->epoch || watch.weight != 0 ||
		     elapsed >= monitor->slow_ns))
		return false;
	plan->tally->count++;
	timing_add(plan->timing, elapsed);
	return true;
}
