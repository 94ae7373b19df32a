/* survey.h: what all of a node's monitors have seen. @services is by shard. These yield. */
#pragma once
#include "query/monitor/monitor.h"

struct latencies {
	struct distribution nanoseconds[REQUEST_KINDS];
};

/** Of @table, or of the whole node if that is NULL. */
void survey_latencies(struct query_service *const *services, const struct uuid *table,
		      struct latencies *latencies);

/** Add what the running shard, which has @service, has seen of @table. Does not yield. */
void survey_add_table(const struct query_service *service, const struct uuid *table,
		      struct latencies *latencies);

typedef VEC(struct query_tally *) query_tallies;

/** Copies, the most frequent first. */
query_tallies survey_tallies(struct query_service *const *services, struct arena *arena);
