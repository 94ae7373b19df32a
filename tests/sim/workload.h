/* workload.h: one kind of traffic, with the checks on its answers. */
#pragma once
#include "sim/session.h"

/** The functions run in a session's fiber. @state is zeroed at first, and shared by all sessions.
 */
struct workload {
	size_t state_bytes;
	unsigned weight; /* Its usual share of the steps. */
	bool needs_bounded_skew;
	/** Make its tables, in the keyspace ks. May be NULL. */
	void (*create)(struct session *session, void *state);
	/** A statement or a few, amid faults and other sessions' steps. */
	void (*step)(struct session *session, void *state);
	/** The last checks, once all nodes are up and have had time to catch up. May be NULL. */
	void (*finish)(struct session *session, void *state);
};

extern const struct workload rows_workload;
extern const struct workload batches_workload;
extern const struct workload counters_workload;
extern const struct workload registers_workload;
extern const struct workload leases_workload;
extern const struct workload alternation_workload;
extern const struct workload ties_workload;
extern const struct workload creation_workload;
extern const struct workload churn_workload;
extern const struct workload indexes_workload;
extern const struct workload views_workload;
extern const struct workload deletions_workload;
