/* hints.h: writes kept for replicas that missed them, and handed over when those are back. */
#pragma once
#include "cluster/ring.h"

struct coordinator;

/* Both are fibers that take the coordinator. */

/** Store hints for the coordinator's unhinted deliveries, until it is drained. */
void hints_write(void *coordinator);
/** Send hints to the replicas that are up, until the coordinator is stopping. */
void hints_hand_off(void *coordinator);

/** What this shard keeps for the member @node. */
uint64_t hints_bytes_for(const struct coordinator *coordinator, size_t node);
/** Whether this shard has no hint left from work that began before @epoch, and has ended. */
bool hints_are_delivered(const struct coordinator *coordinator, uint64_t epoch);
/** The same for the hints of one member. */
bool hints_are_delivered_to(const struct coordinator *coordinator, node_id node, uint64_t epoch);
