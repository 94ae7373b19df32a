/* service.h: what statements run against. One for each shard. */
#pragma once
#include "runtime/sync.h"

struct client_source;

struct query_service {
	struct cluster *cluster;
	struct coordinator *coordinator;
	struct system_tables *system_tables;
	struct prepared_cache *prepared;
	struct query_monitor *monitor;
	struct row_growth *growth;
	struct access *access; /* Borrowed, and set before any request. */
	struct query_service *const *shards;
	struct semaphore large_reads;	     /* Places for SELECTs that may hold megabytes. */
	const struct client_source *clients; /* Set by the CQL port while it is open. */
	uint64_t last_uuid_ticks;	     /* Keeps now() in order. */
};

/** Borrows the three. @memory_bytes bounds its prepared statements, and again its large reads. */
struct query_service *query_service_new(struct cluster *cluster, struct coordinator *coordinator,
					struct system_tables *system_tables, size_t memory_bytes);
/** Tell each shard's service of all the node's, indexed by shard, before any request. Borrows. */
void query_service_link(struct query_service *service, struct query_service *const *shards);
void query_service_free(struct query_service *service);
