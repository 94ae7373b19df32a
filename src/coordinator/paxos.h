/* paxos.h: lightweight transactions and SERIAL reads. */
#pragma once
#include "coordinator/state.h"

/** Read one partition, after settling any transaction that is open on it. Yields. */
MUST_USE struct error *paxos_read(struct coordinator *coordinator, struct arena *arena,
				  const struct table *table, const struct read_command *command,
				  enum consistency consistency, struct read_result *result);
/** Leave every replica with the partition's last value committed, and none open. Yields. */
MUST_USE struct error *paxos_settle(struct coordinator *coordinator, struct arena *arena,
				    const struct table *table, struct slice partition);
