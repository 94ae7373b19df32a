/* offline.h: work on a shard's SSTables while no store has them open. Nothing is compacted. */
#pragma once
#include "storage/integrity/integrity.h"

/** Belongs to the core that opened it. */
struct offline_shard;

struct offline_config {
	const char *directory;
	size_t memory_bytes;
	size_t file_bytes;
	/* The table's definition for the running core, with a reference; made up if it has none. */
	const struct table *(*define)(void *context, struct uuid id, uint64_t generation);
	void *context;
};

/** Yields. */
MUST_USE struct error *offline_shard_open(struct arena *arena, const struct offline_config *config,
					  struct offline_shard **shard);
/** For SCOPED(); the shard may be NULL. Yields. */
void offline_shard_close(struct offline_shard **shard);
uint64_t offline_shard_bytes(const struct offline_shard *shard);
/** store_inspect() for all of its tables. Yields. */
MUST_USE struct error *offline_shard_inspect(struct offline_shard *shard, struct arena *arena,
					     struct inspection *inspection);
/** Make later writes come after @sequence, by noting it in @table's manifest. Yields. */
MUST_USE struct error *offline_shard_raise_sequence(struct offline_shard *shard,
						    struct arena *arena, const struct table *table,
						    uint64_t sequence);

struct redistribution {
	struct offline_shard **targets; /* By core. */
	unsigned (*shard_of)(void *context, const struct table *table, struct slice partition);
	void *context;
	uint64_t sequence;	   /* Of the new files. */
	struct progress *progress; /* In bytes of the sources. */
	const _Atomic bool *cancelled;
};

/**
 * Move all of @source to the targets, a file at a time. Each step is durable in its targets before
 * the source lets go of it, so a crash only repeats one. Cores may do this side by side. Yields.
 */
MUST_USE struct error *offline_shard_redistribute(struct offline_shard *source, struct arena *arena,
						  const struct redistribution *plan);
