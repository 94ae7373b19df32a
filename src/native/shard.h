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
	bool stopping;

	size_t request_bytes_max;   /* Of one. */
	size_t requests_max;	    /* In flight. */
	size_t budget_bytes;	    /* For requests in flight, and again for unsent responses. */
	struct semaphore receiving; /* Bytes of large requests that are still arriving. */
	struct wait_queue request_ended;

	uint64_t open_connections;
	uint64_t requests_in_flight;
	uint64_t request_bytes;
	uint64_t response_bytes;
	uint64_t requests_total;
	uint64_t errors_total;
	uint64_t overloads_total;
};
