/* resting.h: what lies behind storage/offline.h. */
#pragma once
#include "storage/offline.h"
#include "storage/tables/state.h"

struct resting_shard {
	struct resting_config config;
	struct shard_files *files;
};

/** The shard's files of that table, which are made if there are none. */
struct table_files *resting_shard_table(struct resting_shard *shard, struct table_key key);
