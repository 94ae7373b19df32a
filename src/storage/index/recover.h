/* recover.h: a shard's index files, at its start. */
#pragma once

struct shard_files;

/** Attach those of a listed SSTable and a declared index, and delete the rest. Yields. */
void index_files_recover(struct shard_files *shard);
