/*
 * keepsakes.h: rows that a replica misses just before a change, and that nobody reads or writes
 * until it has ended. Then a quorum must show them (hazard 28). These yield.
 */
#pragma once
#include "sim/operator/shift.h"

void keepsakes_leave(struct shift *shift);
/** Through @reader, which uses its own copy, if it serves. It may be NULL. */
void keepsakes_check(struct shift *shift, struct machine *reader);
