/* local.h: what the parts of cluster/ share within one node. Nothing outside includes it. */
#pragma once
#include "cluster/cluster.h"
#include "runtime/runtime.h"

/** All go to a member's shard 0. The numbers are on the wire. */
enum cluster_verb {
	VERB_GOSSIP = 1,
	VERB_LOG_VOTE,
	VERB_LOG_LEARN,
	VERB_LOG_FETCH,
	VERB_FIND_DATA,
	VERB_COPY_PROGRESS,
};

/** Belongs to core 0. Other cores read only what is fixed by cluster_open(). */
struct local_node {
	/* Fixed. */
	struct arena arena;
	struct cluster_config config;
	struct cluster **shards;
	struct uuid host_id;
	uint64_t generation; /* How often this node has started. */

	struct cluster *cluster; /* Shard 0's. */
	struct metadata_log *log;
	struct gossip *gossip;
	struct gate *gate;
	struct joiner *joiner;
	struct mutex proposing;
	uint64_t won_position; /* Of this process's latest entry. Never stored. */
	bool is_expelled;      /* A peer has said that this node is no member any more. */
	struct mutex shutting_down;
	struct event stopping;
	struct wait_group fibers;
};

struct cluster_shard {
	struct local_node *node;
	const struct cluster_state *announced; /* The last that drivers have heard of. */
	uint64_t heard_position;	       /* The highest that a peer has mentioned. */
	struct wait_queue advanced;
	size_t earlier_holds; /* On placements before the present one. */
	struct wait_queue drained;
	bool asking_to_catch_up;
	bool stopping;
	struct wait_group fibers;
};

struct cluster *shard_new(struct local_node *node);
void shard_free(struct cluster *cluster);
/** Make @state this shard's, and tell on_state listeners. Takes a reference. */
void shard_install(struct cluster *cluster, const struct cluster_state *state);
/** Tell the other listeners what has been installed since the last call. */
void shard_announce(struct cluster *cluster);
void shard_tell_member_event(struct cluster *cluster, enum member_event event, node_id node);
/**
 * Note that @node, which may be unknown here, has the log up to @position. Catches up if behind.
 */
void shard_hear_position(struct cluster *cluster, size_t node, uint64_t position);
/** Note that the cluster has cut this node off, and tell the listeners. Core 0 only. */
void node_note_expulsion(struct local_node *node);
/** What the listeners say that every shard of this node stores of a table, or of all. Yields. */
uint64_t node_stored_bytes(struct local_node *node, const struct uuid *table);

MAKES_ERROR struct error *error_stopping(struct arena *arena);
