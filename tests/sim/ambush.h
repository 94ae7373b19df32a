/* ambush.h: killing a node at a chosen step of a change to the ring. */
#pragma once
#include "sim/run.h"

/** Watch the next few seconds for one step of a change of @kind. In a fiber of the clients' host.
 */
void ambush_lay(struct run *run, enum transition_kind kind);
