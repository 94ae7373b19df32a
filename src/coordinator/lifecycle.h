/*
 * lifecycle.h: starting and stopping a shard's coordinator.
 *
 * Each step is finished on every shard before the next begins:
 *   replica_open, replica_link + coordinator_new, coordinator_start, (requests),
 *   coordinator_stop, (the cluster's messaging stops), coordinator_free + replica_close.
 */
#pragma once
#include "base/error.h"

struct coordinator;
struct replica;

struct coordinator_config {
	uint32_t read_request_timeout_ms;
	uint32_t range_request_timeout_ms;
	uint32_t write_request_timeout_ms;
	uint32_t counter_write_request_timeout_ms;
	uint32_t cas_contention_timeout_ms; /* How long a transaction waits for its turn. */
	bool hinted_handoff_enabled;
	uint64_t max_hint_window_ms; /* A node that has been down longer gets no more hints. */
	uint64_t max_hints_bytes;    /* For this shard. */
	bool auto_repair;
	bool skips_view_checks; /* For tests, in which they would hide a fault of the updates. */
	uint64_t repair_interval_ms;	  /* The least time between a table's rounds. */
	uint64_t repair_bytes_per_second; /* For the node. */
	uint64_t repair_step_bytes;
	uint64_t stream_bytes_per_second; /* Likewise; 0 for no limit. */
	size_t stream_block_bytes;	  /* 0 sizes them from the memory. */
};

#define COORDINATOR_CONFIG_DEFAULT                                                                 \
	((struct coordinator_config){.read_request_timeout_ms = 5000,                              \
				     .range_request_timeout_ms = 10000,                            \
				     .write_request_timeout_ms = 2000,                             \
				     .counter_write_request_timeout_ms = 5000,                     \
				     .cas_contention_timeout_ms = 5000,                            \
				     .hinted_handoff_enabled = true,                               \
				     .max_hint_window_ms = 3 * 3600 * 1000,                        \
				     .max_hints_bytes = 4 * GIB,                                   \
				     .auto_repair = true,                                          \
				     .repair_interval_ms = 5000,                                   \
				     .repair_bytes_per_second = 64 * MIB,                          \
				     .repair_step_bytes = 2 * MIB})

struct coordinator *coordinator_new(struct replica *replica,
				    const struct coordinator_config *config);
/**
 * Begin to replay hints and batches, and to repair. A node on its own first finishes its batches.
 * Borrows @shards, the node's coordinators. Yields.
 */
MUST_USE struct error *coordinator_start(struct coordinator *coordinator, struct arena *arena,
					 struct coordinator *const *shards);
/** After the last request. Waits for background work, and hints unanswered writes. Yields. */
void coordinator_stop(struct coordinator *coordinator);
void coordinator_free(struct coordinator *coordinator);

/** Turn the keeping of new hints on or off, as nodetool's enablehandoff and disablehandoff do. */
void coordinator_set_handoff(struct coordinator *coordinator, bool enabled);
