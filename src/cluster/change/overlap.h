/*
 * overlap.h: which replicas of a changing set must take part in copying it. Each function takes a
 * flag for each of set->nodes, and holds both over all data centres and in each.
 */
#pragma once
#include "cluster/placement.h"

/** Whether every quorum of the old replicas has one of @sources: RF - quorum + 1 of them do. */
bool overlap_has_sources(const struct placement *placement, const struct replica_set *set,
			 const bool *sources);
/**
 * Whether, once @targets have merged those sources, every newcomer and a quorum of the new replicas
 * hold all that a quorum of the old ones took.
 */
bool overlap_has_targets(const struct placement *placement, const struct replica_set *set,
			 const bool *targets);
