/* startup.h: work on the data directory before the shards open it. All on core 0; all yield. */
#pragma once
#include "cli/startup/layout.h"
#include "cluster/cluster.h"
#include "storage/offline/offline.h"

struct startup {
	const char *directory;
	struct layout layout;
	struct cluster *const *clusters; /* By core. */
	struct store_config store;	 /* For each core, but for its directory. */
	const _Atomic bool *cancelled;
	const char *snapshot_directory;
};

/** On any core. */
MUST_USE struct error *startup_open_folder(struct startup *startup, struct arena *arena,
					   const char *path, struct offline_shard **shard);

/** Scrub every damaged SSTable, whatever the risk, and log what that loses. */
MUST_USE struct error *startup_scrub(struct startup *startup, struct arena *arena);

/**
 * Give the directory as many shards as there are cores, if it has another number. It survives a
 * crash at any point, and the next start may ask for any number again:
 *
 *   1. Each shard is recovered, flushed and verified. Nothing has changed if that fails.
 *   2. The shards' folders become old-N, and empty ones are made.
 *   3. The SSTables of every old folder are dealt out, and deleted as they are passed.
 *   4. The layout forgets the old folders, and they are removed.
 */
MUST_USE struct error *startup_reshard(struct startup *startup, struct arena *arena);
