/* write.h: sending mutations to their replicas, each partition on its own. */
#pragma once
#include "coordinator/state.h"

/**
 * Set @request's mutations from @bytes, as mutations_write() made them, and its tables from
 * @state. Those of dropped tables are left out.
 */
MUST_USE struct error *write_parse(const struct cluster_state *state, struct arena *arena,
				   struct slice bytes, struct write_request *request);

/** Unavailable unless every partition of @request has enough live replicas. */
MUST_USE struct error *write_check(struct coordinator *coordinator, struct arena *arena,
				   const struct write_request *request);
/**
 * Write to the live replicas, however few, and wait for the consistency level. Mutations of one
 * partition key in one keyspace go in one log record. Yields.
 */
MUST_USE struct error *write_apply(struct coordinator *coordinator, struct arena *arena,
				   const struct write_request *request);
