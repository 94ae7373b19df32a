/* shard.h: what lies behind storage/offline/offline.h. */
#pragma once
#include "storage/files/state.h"
#include "storage/offline/offline.h"

struct offline_shard {
	struct offline_config config;
	struct shard_files *files;
};

/** The shard's files of that table, which are made if there are none. */
struct table_files *offline_shard_table(struct offline_shard *shard, struct table_key key);
