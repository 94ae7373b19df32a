/* warden.h: one fiber that drops a shard's stalled clients, and notices when it is swamped. */
#pragma once
#include "native/shard.h"

/** The fiber's function; it ends once the shard is closing. */
void warden_run(void *shard);
