/* state.h: the inside of one shard's repair. */
#pragma once
#include "coordinator/repair/repair.h"
#include "coordinator/state.h"
#include "replica/repair/answers.h"
#include "storage/arrivals.h"

/** For one request on behalf of `manto repair`. */
#define OPERATOR_TIMEOUT (600 * SECOND)

struct repair_statistics {
	struct repair_totals totals;
	uint64_t rounds;
	uint64_t confirmations;
	uint64_t ranges_healed;
};

/** The member that the last attempt to confirm stopped at. */
struct hold_up {
	int node;
	char reason[160];
};

struct repair {
	struct coordinator *coordinator;
	struct replica *replica;
	struct cluster *cluster;
	uint64_t interval;
	uint64_t step_bytes;
	struct repair_statistics statistics;
	bool has_started;

	struct mutex stepping;	     /* Held for a step, and to add or remove records. */
	struct hash_map records;     /* By table id; see records.h. */
	const struct schema *schema; /* That they follow. */
	struct buffer saved;	     /* Their file, as last written. */
	int failed_peer;	     /* That of repair_call()'s last error. */
	struct mutex settling;
	unsigned heal_failures; /* In a row. */
	uint64_t next_heal_at;
	struct list calls; /* Under way. */

	/* On core 0. */
	struct mutex confirming;
	struct event is_hurried; /* Ends the delay of a confirmation. */
	struct hold_up hold_up;
	uint64_t step_timeout;
};

static inline bool
repair_is_stopping(const struct repair *repair)
{
	return repair->coordinator->stopping.is_set;
}

/** False if the node began to stop meanwhile. Yields. */
static inline bool
repair_rest(struct repair *repair, uint64_t duration)
{
	return !event_wait_until(&repair->coordinator->stopping, deadline_after(duration));
}

MAKES_ERROR struct error *repair_stopped(struct arena *arena);

/** messaging_call(), but it also ends when this node stops or that one is down. Yields. */
MUST_USE struct error *repair_call_until(struct repair *repair, struct arena *arena,
					 struct destination to, unsigned verb, struct slice payload,
					 uint64_t deadline, struct slice *reply);
/** The same, with time for a step. */
MUST_USE struct error *repair_call(struct repair *repair, struct arena *arena,
				   struct destination to, unsigned verb, struct slice payload,
				   struct slice *reply);

typedef struct error *repair_task_fn(struct repair *repair, struct arena *arena, void *context);
/** Run @task on all shards at once, when they have this one's schema. Yields. */
MUST_USE struct error *repair_on_shards(struct repair *repair, struct arena *arena,
					repair_task_fn *task, void *context);

/**
 * For a handler that the node must wait for before it stops sending writes:
 * SCOPED(repair_leave) struct repair *repair = NULL; TRY(repair_enter(context, arena, &repair));
 */
MUST_USE struct error *repair_enter(struct repair *repair, struct arena *arena,
				    struct repair **entered);
void repair_leave(struct repair **entered);

void repair_totals_add(struct repair_totals *sum, const struct repair_totals *more);
