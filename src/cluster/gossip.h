/*
 * gossip.h: who is up, and with how many shards and how much data. Core 0 only.
 *
 * Four times a second a node swaps all that it has heard with a few others. A peer is alive while
 * it says that it is ready, its heartbeat keeps rising, and it can be reached from here.
 */
#pragma once
#include "cluster/local.h"

struct gossip *gossip_new(struct local_node *node);
/** Once the node is a member. Its fiber counts among the node's. */
void gossip_start(struct gossip *gossip);
/** Tell every peer at once, and wait a moment for their news. Yields. */
void gossip_set_ready(struct gossip *gossip, bool is_ready);
/** Pass what is known on to this node's shards and the live peers now, not at the next round.
 * Yields. */
void gossip_share(struct gossip *gossip);
/** Make its fiber notice that the node is stopping. */
void gossip_wake(struct gossip *gossip);
void gossip_free(struct gossip *gossip);
