/* replica.h: one shard's part of the cluster's data, kept in step with the schema. */
#pragma once
#include "storage/store.h"

struct cluster;
struct replica;
struct snapshot_config;

/** Open the store with the tables that @cluster, this shard's, has now. @snapshots may be NULL.
 * Yields. */
MUST_USE struct error *replica_open(struct arena *arena, struct cluster *cluster,
				    const struct store_config *config,
				    const struct snapshot_config *snapshots,
				    struct replica **replica);
/**
 * Once every shard's replica is open, tell each of all of them, indexed by shard. It then answers
 * other nodes.
 */
void replica_link(struct replica *replica, struct replica *const *shards);
/** After every shard's coordinator and the cluster's messaging have stopped. Yields. */
void replica_close(struct replica *replica);

/** The table of hints, which every store has. The caller holds its one reference. */
const struct table *replica_hint_table_new(void);

/** For flushes, compactions and statistics. */
struct store *replica_store(struct replica *replica);
