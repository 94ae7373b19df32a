/*
 * counters.c: a counter lies between the increments that were acknowledged and those that may have
 * counted, and starts again after a DELETE (hazard 14).
 */
#include "sim/workload.h"

enum {
	SHARED = 2, /* Then one for each session, which alone uses it, and may delete it. */
	COUNTERS = SHARED + SESSIONS_MAX,
};

struct counter_bounds {
	int64_t least;
	int64_t most;
	int64_t in_doubt; /* These may count at any time, so a DELETE may miss them. */
};

static void
create(struct session *session, __attribute__((unused)) void *state)
{
	session_run(session, CONSISTENCY_ONE,
		    "CREATE TABLE ks.counters (k int PRIMARY KEY, n counter)");
}

static void
increment(struct session *session, struct counter_bounds *bounds, int key)
{
	bounds->most++;
	enum outcome outcome = session_run(session, CONSISTENCY_QUORUM,
					   "UPDATE ks.counters SET n = n + 1 WHERE k = %d", key)
				       .outcome;
	bounds->least += outcome == OUTCOME_DONE;
	bounds->most -= outcome == OUTCOME_REFUSED;
	bounds->in_doubt += outcome == OUTCOME_UNKNOWN;
}

static void
delete_counter(struct session *session, struct counter_bounds *bounds, int key)
{
	enum outcome outcome = session_run(session, CONSISTENCY_QUORUM,
					   "DELETE FROM ks.counters WHERE k = %d", key)
				       .outcome;
	if (outcome != OUTCOME_REFUSED)
		bounds->least = 0;
	if (outcome == OUTCOME_DONE)
		bounds->most = bounds->in_doubt;
}

static void
check(struct session *session, const struct counter_bounds *bounds, int key,
      enum consistency consistency)
{
	int64_t least = bounds->least;
	struct answer answer =
		session_run(session, consistency, "SELECT n FROM ks.counters WHERE k = %d", key);
	if (answer.outcome != OUTCOME_DONE)
		return;
	sim_tally(session->run->sim, "checked: a counter");
	int64_t value = answer_integer(&answer, 0, "n");
	if (value < least || value > bounds->most)
		fail(session->run,
		     "counters: counter %d is %" PRId64 ", not from %" PRId64 " to %" PRId64, key,
		     value, least, bounds->most);
}

static void
step(struct session *session, void *state)
{
	struct run *run = session->run;
	int key = chance(run, 2) ? (int)pick(run, SHARED) : SHARED + (int)session->index;
	struct counter_bounds *bounds = (struct counter_bounds *)state + key;
	if (chance(run, 3))
		check(session, bounds, key, CONSISTENCY_QUORUM);
	else if (key >= SHARED && chance(run, 5))
		delete_counter(session, bounds, key);
	else
		increment(session, bounds, key);
}

static void
finish(struct session *session, void *state)
{
	for (int key = 0; key < COUNTERS; key++)
		check(session, (struct counter_bounds *)state + key, key, CONSISTENCY_ALL);
}

const struct workload counters_workload = {
	COUNTERS * sizeof(struct counter_bounds), 4, false, create, step, finish};
