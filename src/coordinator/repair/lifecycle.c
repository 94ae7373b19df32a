/* lifecycle.c: starting and stopping a shard's repair. */
#include "coordinator/repair/confirm.h"
#include "coordinator/repair/heal.h"
#include "coordinator/repair/job.h"
#include "coordinator/repair/learn_floors.h"
#include "coordinator/repair/rounds.h"
#include "coordinator/repair/settle.h"

enum {
	MEMORY_SHARE_DIVISOR = 32
};

static void
look_after_files(void *arg)
{
	struct repair *repair = arg;
	while (repair_rest(repair, MIN(repair->interval, SECOND))) {
		heal_damage(repair);
		settle_reclaim(repair);
	}
}

static void
add_counters(const struct repair_statistics *statistics)
{
	struct counters *counters = core_counters();
	const struct repair_totals *totals = &statistics->totals;
	counters_add(counters, "repair_rounds", COUNTER_TOTAL, &statistics->rounds);
	counters_add(counters, "repair_compared_bytes", COUNTER_TOTAL, &totals->compared_bytes);
	counters_add(counters, "repair_differing_rows", COUNTER_TOTAL, &totals->differing_rows);
	counters_add(counters, "repair_sent_bytes", COUNTER_TOTAL, &totals->sent_bytes);
	counters_add(counters, "repair_ranges_healed", COUNTER_TOTAL, &statistics->ranges_healed);
	counters_add(counters, "purge_confirmations", COUNTER_TOTAL, &statistics->confirmations);
}

struct repair *
repair_new(struct coordinator *coordinator)
{
	const struct coordinator_config *config = &coordinator->config;
	struct cluster *cluster = coordinator->cluster;
	struct repair *repair = xmalloc(sizeof(*repair));
	*repair = (struct repair){
		.coordinator = coordinator,
		.replica = coordinator->replica,
		.cluster = cluster,
		.interval = config->repair_interval_ms * MILLISECOND,
		.step_bytes = MIN(config->repair_step_bytes,
				  coordinator->replica->memory_bytes / MEMORY_SHARE_DIVISOR),
		.hold_up.node = NO_NODE,
	};
	list_init(&repair->calls);
	add_counters(&repair->statistics);
	messaging_register(cluster, VERB_CONFIRM, 0, stage_handle, repair);
	messaging_register(cluster, VERB_FLOORS, 0, floors_handle_request, repair->replica);
	messaging_register(cluster, VERB_REPAIR_ON_REQUEST, HANDLER_NEEDS_PLACEMENT,
			   job_handle_step, repair);
	messaging_register(cluster, VERB_CONFIRM_ON_REQUEST, 0, confirm_handle_request, repair);
	return repair;
}

void
repair_start(struct repair *repair)
{
	records_load(repair);
	repair->has_started = true;
	struct wait_group *fibers = &repair->coordinator->replayers;
	wait_group_spawn(fibers, FIBER_BACKGROUND, rounds_run, repair);
	wait_group_spawn(fibers, FIBER_BACKGROUND, look_after_files, repair);
	if (core_index() != 0)
		return;
	if (!repair->replica->floors_known.is_set)
		wait_group_spawn(fibers, FIBER_FOREGROUND, learn_floors, repair);
	if (repair->coordinator->config.auto_repair)
		wait_group_spawn(fibers, FIBER_BACKGROUND, confirm_when_due, repair);
}

void
repair_free(struct repair *repair)
{
	counters_remove(core_counters(), &repair->statistics, sizeof(repair->statistics));
	records_free(repair);
	free(repair);
}
