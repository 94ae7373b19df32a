#include "coordinator/lifecycle.h"

#include "coordinator/backup/barrier.h"
#include "coordinator/batch.h"
#include "coordinator/delivery.h"
#include "coordinator/hints.h"
#include "coordinator/moving/mover.h"
#include "coordinator/repair/repair.h"
#include "coordinator/views/views.h"

#define TICK (100 * MILLISECOND)

static void
add_counters(const struct coordinator_statistics *statistics)
{
	struct counters *counters = core_counters();
	counters_add(counters, "digest_mismatches", COUNTER_TOTAL, &statistics->digest_mismatches);
	counters_add(counters, "read_repairs", COUNTER_TOTAL, &statistics->read_repairs);
	counters_add(counters, "speculative_reads", COUNTER_TOTAL, &statistics->speculative_reads);
	counters_add(counters, "hints_stored", COUNTER_TOTAL, &statistics->hints_stored);
	counters_add(counters, "hints_delivered", COUNTER_TOTAL, &statistics->hints_delivered);
	counters_add(counters, "hints_dropped", COUNTER_TOTAL, &statistics->hints_dropped);
	counters_add(counters, "hint_bytes", COUNTER_GAUGE, &statistics->hint_bytes);
	counters_add(counters, "batches_replayed", COUNTER_TOTAL, &statistics->batches_replayed);
	counters_add(counters, "paxos_contentions", COUNTER_TOTAL, &statistics->paxos_contentions);
	counters_add(counters, "streamed_bytes", COUNTER_TOTAL, &statistics->streamed_bytes);
	counters_add(counters, "ranges_cleaned", COUNTER_TOTAL, &statistics->ranges_cleaned);
	counters_add(counters, "view_updates", COUNTER_TOTAL, &statistics->view_updates);
	counters_add(counters, "view_update_failures", COUNTER_TOTAL,
		     &statistics->view_update_failures);
	counters_add(counters, "view_rows_checked", COUNTER_TOTAL, &statistics->view_rows_checked);
	counters_add(counters, "view_rows_mended", COUNTER_TOTAL, &statistics->view_rows_mended);
	counters_add(counters, "view_rows_restamped", COUNTER_TOTAL,
		     &statistics->view_rows_restamped);
}

struct coordinator *
coordinator_new(struct replica *replica, const struct coordinator_config *config)
{
	struct coordinator *coordinator = xcalloc(1, sizeof(*coordinator));
	coordinator->cluster = replica->cluster;
	coordinator->store = replica->store;
	coordinator->replica = replica;
	coordinator->config = *config;
	random_bytes(&coordinator->run_id, sizeof(coordinator->run_id));
	reply_room_init(&coordinator->reply_room);
	deliveries_init(coordinator);
	coordinator->repair = repair_new(coordinator);
	coordinator->view_checker = view_checker_new(coordinator);
	add_counters(&coordinator->statistics);
	return coordinator;
}

static void
tick(void *arg)
{
	struct coordinator *coordinator = arg;
	while (!coordinator->drained) {
		replica_advance_purge_horizon(coordinator->replica);
		deliveries_expire(coordinator);
		/*
		 * A replica that was slow gets no reads, so only forgetting gives it another try.
		 */
		vec_for_each(peer, &coordinator->peers)
			peer->read_latency_ns -= peer->read_latency_ns / 16;
		wait_queue_wait_until(&coordinator->ticker, deadline_after(TICK));
	}
}

struct error *
coordinator_start(struct coordinator *coordinator, struct arena *arena,
		  struct coordinator *const *shards)
{
	coordinator->shards = shards;
	wait_group_spawn(&coordinator->helpers, FIBER_FOREGROUND, tick, coordinator);
	wait_group_spawn(&coordinator->helpers, FIBER_FOREGROUND, hints_write, coordinator);
	views_start(coordinator);
	snapshots_start(coordinator->replica);
	if (core_index() == 0)
		barrier_serve(coordinator);
	if (coordinator->cluster->state->ring->member_count == 1) {
		/* A full disk must not keep the node from starting: the replayer tries again. */
		struct error *error = batches_replay_due(coordinator, arena);
		if (error != NULL)
			log_warn("Cannot finish a logged batch yet: %s", error->message);
	}
	wait_group_spawn(&coordinator->replayers, FIBER_BACKGROUND, hints_hand_off, coordinator);
	wait_group_spawn(&coordinator->replayers, FIBER_BACKGROUND, batches_replay, coordinator);
	mover_start(coordinator);
	repair_start(coordinator->repair);
	view_checker_start(coordinator->view_checker);
	return NULL;
}

void
coordinator_stop(struct coordinator *coordinator)
{
	event_set(&coordinator->stopping);
	outbox_stop(&coordinator->replica->outbox);
	mover_interrupt(coordinator);
	repair_wake(coordinator->repair);
	snapshots_stop(coordinator->replica);
	wait_group_wait(&coordinator->replayers);
	wait_group_wait(&coordinator->deliveries);
	coordinator->drained = true;
	wait_queue_wake_all(&coordinator->hint_writer);
	wait_queue_wake_all(&coordinator->ticker);
	wait_group_wait(&coordinator->helpers);
}

void
coordinator_free(struct coordinator *coordinator)
{
	counters_remove(core_counters(), &coordinator->statistics, sizeof(coordinator->statistics));
	mover_free(coordinator);
	deliveries_destroy(coordinator);
	view_checker_free(coordinator->view_checker);
	repair_free(coordinator->repair);
	hash_map_free(&coordinator->open_convoys);
	vec_free(&coordinator->peers);
	free(coordinator);
}

void
coordinator_set_handoff(struct coordinator *coordinator, bool enabled)
{
	coordinator->config.hinted_handoff_enabled = enabled;
}
