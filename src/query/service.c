#include "query/service.h"

#include "query/modify/growth.h"
#include "query/monitor/monitor.h"
#include "query/prepared_cache.h"

#define LARGE_READ_BYTES (8 * MIB)
#define LARGE_READS_MIN 2

struct query_service *
query_service_new(struct cluster *cluster, struct coordinator *coordinator,
		  struct system_tables *system_tables, size_t memory_bytes)
{
	struct query_service *service = xmalloc(sizeof(*service));
	*service = (struct query_service){
		.cluster = cluster,
		.coordinator = coordinator,
		.system_tables = system_tables,
		.prepared = prepared_cache_new(memory_bytes),
		.monitor = query_monitor_new(cluster),
		.growth = row_growth_new(),
		.large_reads.available = MAX(memory_bytes / LARGE_READ_BYTES, LARGE_READS_MIN),
	};
	return service;
}

void
query_service_link(struct query_service *service, struct query_service *const *shards)
{
	service->shards = shards;
}

void
query_service_free(struct query_service *service)
{
	if (service == NULL)
		return;
	prepared_cache_free(service->prepared);
	query_monitor_free(service->monitor);
	row_growth_free(service->growth);
	free(service);
}
