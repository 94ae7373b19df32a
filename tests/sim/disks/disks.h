/* disks.h: the scenario that tries every disk call and every sector of one node's life in turn. */
#pragma once
#include "sim/run.h"

/** Play the life once, before any case. Returns how many cases there are. */
uint64_t disks_prepare(void);
/** The case for the run's seed. Any stretch of seeds is spread over all kinds. Once in a process.
 */
void disks_play(struct run *run);
