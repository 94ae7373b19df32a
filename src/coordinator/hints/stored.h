/*
 * stored.h: a hint in the hint table, where each is a partition. Private to hints/.
 *
 * Its key is the replica's node id, a timestamp and the id of the run that stored it, so one
 * replica's hints lie together and in order. Its value is sized(token), then the message.
 */
#pragma once
#include "coordinator/state.h"

enum {
	KEY_TIMESTAMP_AT = sizeof(node_id),
	KEY_RUN_AT = KEY_TIMESTAMP_AT + sizeof(int64_t),
	KEY_BYTES = KEY_RUN_AT + sizeof(uint64_t),
};

typedef VEC(struct mutation) mutation_vec;

static inline uint64_t
hint_size(struct slice value)
{
	return KEY_BYTES + value.len;
}

static inline void
count_hint_bytes(struct coordinator *coordinator, node_id node, int64_t change)
{
	struct peer_record *peer = coordinator_peer(coordinator, node);
	change = MAX(change, -(int64_t)peer->hint_bytes);
	peer->hint_bytes += (uint64_t)change;
	coordinator->statistics.hint_bytes += (uint64_t)change;
}

static inline bool
is_leaving(const struct cluster *cluster)
{
	return cluster_member(cluster, cluster->self)->state == MEMBER_LEAVING;
}
