/* lifecycle.c: starting and stopping a shard's repair. */
#include "coordinator/repair/confirm.h"
#include "coordinator/repair/heal.h"
#include "coordinator/repair/request.h"
#include "coordinator/repair/rounds.h"
#include "coordinator/repair/settle.h"
#include "replica/message.h"

#define FLOORS_RETRY (50 * MILLISECOND)
#define FLOORS_TIMEOUT SECOND

enum {
	MEMORY_SHARE_DIVISOR = 32
};

/* The reply is empty if this node does not know them either. */
static struct error *
handle_floors(void *context, struct arena *arena,
	      __attribute__((unused)) const struct message *message, struct buffer *reply)
{
	const struct replica *replica = context;
	if (replica->floors_known.is_set) {
		struct floors floors = floors_collect(replica, arena);
		floors_write(reply, &floors);
	}
	return NULL;
}

/* Any member that knows them will do, as a floor counts only once every member has it. */
static struct error *
fetch_floors(struct repair *repair, struct arena *arena)
{
	struct cluster *cluster = repair->cluster;
	struct floors floors = {0};
	struct error *silence = NULL;
	for (size_t i = 0; i < cluster->state->ring->member_count; i++) {
		if (i == cluster->self ||
		    cluster_member(cluster, (node_id)i)->state == MEMBER_REMOVED)
			continue;
		struct slice reply;
		struct error *error = repair_call_until(
			repair, arena, (struct destination){(node_id)i}, VERB_FLOORS, SLICE_EMPTY,
			deadline_after(FLOORS_TIMEOUT), &reply);
		silence = silence ?: error;
		if (error != NULL || reply.len == 0)
			continue;
		struct reader in = reader_of(reply);
		floors = floors_read(&in, arena);
		silence = reader_finished(&in) ? NULL : message_malformed(arena);
		break;
	}
	return silence ?: floors_raise(repair->replica, arena, &floors);
}

static void
learn_floors(void *arg)
{
	struct repair *repair = arg;
	do {
		SCOPED(arena_free) struct arena arena = {0};
		if (fetch_floors(repair, &arena) == NULL)
			return;
	} while (repair_rest(repair, FLOORS_RETRY));
}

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
	messaging_register(cluster, VERB_FLOORS, 0, handle_floors, repair->replica);
	messaging_register(cluster, VERB_REPAIR_ON_REQUEST, HANDLER_NEEDS_PLACEMENT,
			   request_handle_step, repair);
	messaging_register(cluster, VERB_CONFIRM_ON_REQUEST, 0, request_handle_confirm, repair);
	return repair;
}

void
repair_start(struct repair *repair)
{
	ledger_load(repair);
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
	ledger_free(repair);
	free(repair);
}
