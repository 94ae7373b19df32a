/* ambush.h: killing nodes at chosen steps of a change to the ring. */
#pragma once
#include "sim/run.h"

/** Watch the change of @kind that is being ordered. In a fiber of the clients' host. */
void ambush_lay(struct run *run, enum transition_kind kind);
