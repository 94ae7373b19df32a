/*
 * reserve.h: a little disk space that a shard keeps for itself. Unlinking an expired file takes a
 * new manifest, so without it a disk that had filled up would stay full. Both calls yield.
 */
#pragma once
#include "storage/files/state.h"

/** Make the reserve if @files has any file that will expire whole. A failure is left for later. */
void reserve_keep_for(const struct table_files *files);
/** Give the reserve up. False if there was none. */
bool reserve_spend(struct shard_files *shard);
