/* compactionstats.h: the compactions of all shards. */
#pragma once
#include "http/chosen_tables.h"
#include "storage/statistics/shape.h"

/** Those under way, in @arena. Their ids are made unique in the node. Yields. */
compaction_reports admin_list_compactions(const struct admin_target *target, struct arena *arena);
