/* recover.h: finding a shard's files when it starts. */
#pragma once
#include "storage/files/state.h"

/** Fill the new @shard from its directory, and delete strays. Yields. */
MUST_USE struct error *shard_files_recover(struct shard_files *shard, struct arena *arena);
