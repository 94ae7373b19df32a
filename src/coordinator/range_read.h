/* range_read.h: a read of a key range, across the nodes that hold its parts. */
#pragma once
#include "coordinator/state.h"

/** coordinator_read() for a command with no partition. Yields. */
MUST_USE struct error *range_read(struct coordinator *coordinator, struct arena *arena,
				  const struct table *table, const struct read_command *command,
				  enum consistency consistency, struct read_result *result);
