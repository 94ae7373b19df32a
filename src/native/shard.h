/* shard.h: what the connections of one shard share, and the limits on them. */
#pragma once
#include "cluster/cluster.h"
#include "query/system/clients.h"
#include "runtime/sync.h"

struct native_shard {
	struct query_service *service;
	struct list connections;
	struct client_source clients;
	struct cluster_listener listener;
	struct exchange *idle_exchanges;
	bool stopping; /* Requests are refused. */
	bool closing;  /* The fibers end. */
	struct wait_queue warden_wanted;
	struct wait_group fibers;

	struct list queue; /* Connections that wait for their turn, oldest first. */
	size_t queue_length;
	struct wait_queue queue_filled;
	struct list awaiting_room;    /* Connections whose large request may not be read yet. */
	struct wait_queue room_freed; /* A request ended, or responses left. */
	bool is_swamped;	      /* Most requests of the last second were refused. */

	size_t request_bytes_max; /* Of one. */
	size_t requests_max;	  /* In flight. */
	size_t budget_bytes;	  /* For requests in flight, and again for connections' buffers. */
	size_t receiving_room;	  /* Left for large requests that are still arriving. */
	size_t buffer_bytes;	  /* No connection counts for more than one budget. */
	size_t declared_request_bytes; /* To the core's budget. */

	uint64_t open_connections;
	uint64_t requests_in_flight;
	uint64_t request_bytes;
	uint64_t response_bytes;
	uint64_t requests_total;
	uint64_t errors_total;
	uint64_t overloads_total;
	uint64_t dropped_total;
};

/** The more that connections hold, the less each may. */
enum crowding {
	CROWDING_NONE,
	CROWDING_SOME,	 /* No connection keeps an empty buffer. */
	CROWDING_TIGHT,	 /* Reads are small, and a client that is behind is not read. */
	CROWDING_FULL,	 /* No request starts, and stalled clients are dropped. */
	CROWDING_SEVERE, /* Large results are not sent. */
};

static inline bool
shard_is_crowded(const struct native_shard *shard, enum crowding level)
{
	static const size_t quarters_of_budget[] = {0, 1, 4, 8, 16};
	return shard->buffer_bytes * 4 > shard->budget_bytes * quarters_of_budget[level];
}

static inline void
shard_count_error(struct native_shard *shard, const struct error *error)
{
	shard->errors_total++;
	shard->overloads_total += error->code == ERROR_OVERLOADED;
}
