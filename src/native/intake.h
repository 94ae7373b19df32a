/* intake.h: one fiber that gives a shard's connections their turns, and starts their requests. */
#pragma once
#include "native/shard.h"

/** The fiber's function; it ends once the shard is closing. */
void intake_run(void *shard);
