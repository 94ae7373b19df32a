/* state.h: the inside of a coordinator. */
#pragma once
#include "coordinator/coordinator.h"
#include "coordinator/latency.h"
#include "coordinator/lifecycle.h"
#include "coordinator/reply_room.h"
#include "replica/message.h"
#include "replica/shard.h"

/** What this shard has learned of a member. */
struct peer_record {
	uint64_t read_latency_ns; /* A moving average. */
	uint64_t hint_bytes;
	uint64_t next_handoff; /* No hints are sent to it before this. */
	uint64_t handed_epoch; /* It has had the hints from before this one. */
};

struct coordinator_statistics {
	uint64_t digest_mismatches;
	uint64_t read_repairs;
	uint64_t speculative_reads;
	uint64_t hints_stored;
	uint64_t hints_delivered;
	uint64_t hints_dropped;
	uint64_t hint_bytes;
	uint64_t batches_replayed;
	uint64_t paxos_contentions;
	uint64_t streamed_bytes;
	uint64_t ranges_cleaned;
	uint64_t view_updates;
	uint64_t view_update_failures;
	uint64_t view_rows_checked;
	uint64_t view_rows_mended;
	uint64_t view_rows_restamped;
};

struct coordinator {
	struct cluster *cluster;
	struct store *store;
	struct replica *replica;
	struct coordinator *const *shards;
	struct repair *repair;
	struct view_checker *view_checker;
	struct coordinator_config config;
	VEC(struct peer_record) peers;
	struct latency_histogram read_latency;
	struct reply_room reply_room;
	struct coordinator_statistics statistics;

	/* Writes that some replica has yet to answer; see delivery.h. */
	size_t delivery_bytes;
	struct wait_group deliveries;
	VEC(struct delivery *) spare_deliveries;
	struct list stragglers; /* Those whose senders have gone, oldest first. */
	struct list relayed;	/* Those that wait for replicas behind a relay. */
	struct hash_map relayed_by_ticket;
	uint64_t next_ticket;
	struct list unhinted; /* Those that replicas missed. */
	struct wait_queue hint_writer;
	bool knows_all_hints;	  /* Those of earlier runs have been counted. */
	uint64_t hints_forwarded; /* To other replicas than they were for. */
	uint64_t run_id;	  /* Tells this run's hints from earlier ones. */

	struct mover *mover;
	uint64_t hand_overs; /* How often it has begun to delete what it gave away. */
	/* The table whose strays it is deleting. Its views from after that position wait. */
	struct dropping {
		struct uuid table;
		uint64_t given_from;
	} dropping;
	uint64_t streams_resume_at; /* When transfers have earned what they have sent. */

	struct hash_map open_convoys;

	struct event stopping;
	bool drained; /* No delivery is left, and none will begin. */
	struct wait_queue ticker;
	struct wait_group replayers;
	struct wait_group helpers;
};

/** Valid until the caller yields. */
static inline struct peer_record *
coordinator_peer(struct coordinator *coordinator, node_id node)
{
	while (unlikely(coordinator->peers.count < coordinator->cluster->state->ring->member_count))
		vec_push(NULL, &coordinator->peers, (struct peer_record){0});
	return &coordinator->peers.items[node];
}

static inline uint64_t
deadline_after_ms(uint64_t milliseconds)
{
	return deadline_after(milliseconds * MILLISECOND);
}
