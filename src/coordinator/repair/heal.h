/* heal.h: rebuilding the ranges that damaged files have lost, from the other replicas. */
#pragma once
#include "coordinator/repair/state.h"

/** Try it for each of this shard's tables that has damage, unless it failed just now. Yields. */
void heal_damage(struct repair *repair);
