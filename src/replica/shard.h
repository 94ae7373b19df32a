/* shard.h: the inside of a replica, for replica/ and coordinator/. */
#pragma once
#include <stdatomic.h>

#include "cluster/cluster.h"
#include "replica/batch_log.h"
#include "replica/key_cache.h"
#include "replica/replica.h"
#include "replica/snapshots/snapshots.h"
#include "replica/views/outbox.h"
#include "runtime/runtime.h"

/** A table's Paxos ballots, which outlast a TRUNCATE. floors.h explains the first two. */
struct ballots {
	int64_t closed;
	int64_t settled;
	int64_t latest;		    /* In this shard's state, */
	bool is_surveyed;	    /* also in what it had at the start. */
	int64_t checked;	    /* This shard has done its part towards settling up to here. */
	uint64_t checked_placement; /* Moving ranges may bring more. */
	int64_t reclaimed;	    /* Its files have no state up to here. */
};

struct replica_table {
	const struct table *table;
	const struct table *paxos; /* NULL for a counter table. */
	struct ballots ballots;
	bool has_views;
	const struct table *ledger; /* NULL unless it is a view. */
	uint64_t built_generation;  /* The view is built here if this is its own. */
};

struct replica {
	struct cluster *cluster;
	struct store *store;
	struct replica **shards;
	size_t memory_bytes;
	char *directory;
	struct cluster_listener listener;

	const struct schema *schema;
	struct replica_table *tables; /* One for each of the schema's. */
	struct hash_map tables_by_id;
	const struct table *hint_table;
	struct batch_log batches;
	struct view_outbox outbox;
	struct snapshots snapshots;

	struct key_cache acceptors;
	struct key_cache counter_shares;
	size_t spare_workers; /* See parallel.h. */

	/* See epoch.h and floors.h. */
	struct list open_work; /* Oldest first. */
	VEC(uint64_t) epoch_floors;
	struct event floors_known;
	struct mutex raising_floors;
	const struct table *rebuilding; /* It may yet drop what it shows of this one; or NULL. */

	/* Large results of this shard that the shards which asked have yet to pick up. */
	_Atomic size_t uncollected_bytes;

	uint64_t purge_horizon;
	uint64_t sampled_sequence; /* The store's, at sampled_at. */
	uint64_t sampled_at;

	/* Shard 0's serves the node: the one word that all shards write. */
	_Atomic int64_t *last_timestamp;
};

/** NULL if there is none. Valid until the caller yields. */
static inline const struct replica_table *
replica_find_table(const struct replica *replica, struct uuid id)
{
	return hash_map_get(&replica->tables_by_id, uuid_slice(&id));
}

/** Likewise. */
static inline struct ballots *
replica_ballots(struct replica *replica, struct uuid id)
{
	struct replica_table *table = hash_map_get(&replica->tables_by_id, uuid_slice(&id));
	return table != NULL ? &table->ballots : NULL;
}

/** Void the Paxos state up to each table's settled ballot. */
void replica_renew_tables(struct replica *replica);

MAKES_ERROR struct error *replica_table_gone(struct arena *arena);

static inline unsigned
replica_shard_of(const struct replica *replica, struct slice partition)
{
	unsigned shards = core_count();
	return shards == 1 ? 0 : partition_shard(replica->cluster->partitioner, partition, shards);
}

static inline bool
replica_owns(const struct replica *replica, struct slice partition)
{
	return replica_shard_of(replica, partition) == core_index();
}

typedef struct error *replica_task_fn(struct replica *replica, struct arena *arena, void *context);

/**
 * Run @task with the replica of @shard, once that has this shard's schema. It borrows @arena, so
 * no other fiber may be using that. ESTALE if @shard knows of a later placement. Yields.
 */
MUST_USE struct error *replica_run_on(struct replica *replica, unsigned shard, struct arena *arena,
				      replica_task_fn *task, void *context);
/** store_read() by way of replica_run_on(). */
MUST_USE struct error *replica_read_on(struct replica *replica, unsigned shard, struct arena *arena,
				       const struct read_command *command,
				       struct read_result *result);
/** store_write() likewise. */
MUST_USE struct error *replica_write_on(struct replica *replica, unsigned shard,
					struct arena *arena, const struct mutation *mutations,
					size_t count);

/** The wall clock in microseconds, but later than any that this node has given or observed. */
int64_t replica_timestamp(struct replica *replica);

/** How far ahead of this node's clock a timestamp may be and still be taken for the present. */
#define CLOCK_SKEW_MAX_US 1000000

/** Keep later timestamps above @timestamp, unless it is further ahead than that. */
void replica_observe_timestamp(struct replica *replica, int64_t timestamp);

/** Let the store purge what no replica, hint or batch can bring back. Call it often. */
void replica_advance_purge_horizon(struct replica *replica);
