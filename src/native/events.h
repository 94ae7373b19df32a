/* events.h: tells the clients that registered of changes to the schema and the cluster. */
#pragma once
#include "native/shard.h"

/** Follow the cluster on @shard's core until cluster_unlisten(&shard->listener). */
void events_start(struct native_shard *shard);
