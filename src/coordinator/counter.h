/* counter.h: increments and deletes of counters. */
#pragma once
#include "coordinator/state.h"

/** coordinator_write() for counter tables. Yields. */
MUST_USE struct error *counter_write(struct coordinator *coordinator, struct arena *arena,
				     const struct write_request *request);
