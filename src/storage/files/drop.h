/* drop.h: deleting a table's files, in a way that needs no free space. */
#pragma once
#include "storage/files/state.h"

/** Delete and free @files, which the shard no longer lists, in the background. */
void table_files_delete(struct table_files *files);
/** Begin on those that were handed over before the shard started. */
void shard_files_resume_deleting(struct shard_files *shard);
