/* repairs.h: an operator who runs `manto repair --full`. */
#pragma once
#include "sim/run.h"

/** Until the faults end, on any node and table, and at times with other options. Does not yield. */
void repairs_begin(struct run *run);
/**
 * Once the run is calm and its workloads are done: take rows from a node, as an old copy of its
 * directory would, repair it, and fail unless its ranges are the same on every replica. Yields.
 */
void repairs_check(struct run *run);
