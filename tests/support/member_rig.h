/* member_rig.h: simulated hosts that run cluster/ alone, with no storage or queries above it. */
#pragma once
#include "cluster/cluster.h"
#include "support/simulate.h"

enum {
	RIG_SHARDS_MAX = 4
};

struct rig_member {
	struct sim_host *host;
	struct cluster_config config;
	struct address seed;
	struct cluster *shards[RIG_SHARDS_MAX];
	struct cluster_listener listener; /* On shard 0. */

	bool is_open;
	bool has_started; /* Or has failed to. */
	bool is_ready;
	char failure[512];
	uint64_t stored_bytes; /* What it claims to hold of every table. */
	bool is_copying;       /* It claims not to have finished its part of any transition. */
	unsigned member_events[MEMBER_EVENT_DOWN + 1];
	unsigned schema_events;
};

/** On a new host. With a NULL @seed it will found a cluster. */
void rig_add(struct rig_member *member, struct sim *sim, unsigned shards,
	     const struct rig_member *seed);
/** Spawn its program. */
void rig_launch(struct rig_member *member);
/** Launch it and run until it is ready or has failed; returns which. */
bool rig_start(struct rig_member *member);
void rig_stop(struct rig_member *member);
void rig_power_cut(struct rig_member *member);

/* These run in a fiber on the member's host, and yield. */

/** CREATE or ALTER KEYSPACE ks with SimpleStrategy. */
MUST_USE struct error *rig_put_keyspace(struct cluster *cluster, struct arena *arena,
					const char *replication_factor);
/** CREATE TABLE ks.@name, with a random id. Already exists if it does. */
MUST_USE struct error *rig_create_table(struct cluster *cluster, struct arena *arena,
					const char *name, struct uuid *id);
