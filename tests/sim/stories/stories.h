/*
 * stories.h: the scenario of short histories that random faults hardly ever produce. Each leaves
 * one safeguard alone between the nodes and a broken promise.
 */
#pragma once
#include "sim/run.h"

uint64_t stories_count(void);
/** Seeds take the stories in turn, and vary their details. Returns only if every check held. */
void stories_play(struct run *run);
