/* copies.h: comparing what the replicas store, without the hashes that repair goes by. */
#pragma once
#include "sim/run.h"

/**
 * NULL if all replicas of @machine's ranges of a table of ks have the same live cells, and
 * otherwise a difference. Only when the run is calm. Yields.
 */
const char *copies_compare(struct machine *machine, const char *table);
