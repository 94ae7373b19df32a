#include "coordinator/repair/heal.h"

#include "coordinator/repair/request.h"
#include "storage/integrity/rebuild.h"

enum {
	RETRY_INTERVALS_MAX = 12
};

struct healing {
	struct repair *repair;
	const struct table *table;
	uint64_t refills_at; /* 0 until the first range is known. */
};

/* A write that is about to be dropped here may yet reach a peer, and be acknowledged for both. */
static struct error *
refill(void *context, struct arena *arena, struct key_range keys)
{
	struct healing *healing = context;
	const struct coordinator_config *config = &healing->repair->coordinator->config;
	if (healing->refills_at == 0)
		healing->refills_at = deadline_after_ms(
			healing->table->is_counter ? config->counter_write_request_timeout_ms
						   : config->write_request_timeout_ms);
	return request_copies(healing->repair, arena, healing->table, keys, healing->refills_at);
}

static bool
has_peers(const struct repair *repair, const struct table *table)
{
	const struct cluster_state *state = repair->cluster->state;
	const struct placement *placement = cluster_state_placement(state, table);
	return placement != NULL && (placement->replication_factor > 1 || placement->is_changing) &&
	       state->ring->member_count > 1;
}

static bool
heal_table(struct repair *repair, const struct table *table)
{
	SCOPED(arena_free) struct arena arena = {0};
	struct rebuild_request request = {refill, &(struct healing){repair, table}};
	repair->replica->rebuilding = table;
	struct error *error = store_rebuild(repair->replica->store, &arena, table->id, &request);
	repair->replica->rebuilding = NULL;
	if (error != NULL) {
		log_write(repair->heal_failures == 0 ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
			  "cannot rebuild the damaged part of %s.%s yet: %s", table->keyspace,
			  table->name, error->message);
		return false;
	}
	if (request.range_count > 0) {
		RARE_PATH("repair: damaged range rebuilt");
		log_info("rebuilt %zu damaged ranges of %s.%s from the other replicas",
			 request.range_count, table->keyspace, table->name);
	}
	repair->statistics.ranges_healed += request.range_count;
	return true;
}

void
heal_damage(struct repair *repair)
{
	if (clock_monotonic_ns() < repair->next_heal_at)
		return;
	SCOPED(schema_release) const struct schema *schema = schema_ref(repair->replica->schema);
	bool is_whole = true;
	for (size_t i = 0; i < schema->table_count && !repair_is_stopping(repair); i++) {
		const struct table *table = schema->tables[i];
		if (store_has_damage(repair->replica->store, table->id) && has_peers(repair, table))
			is_whole &= heal_table(repair, table);
	}
	repair->heal_failures = is_whole ? 0 : MIN(repair->heal_failures + 1, RETRY_INTERVALS_MAX);
	repair->next_heal_at = deadline_after(repair->heal_failures * repair->interval);
}
