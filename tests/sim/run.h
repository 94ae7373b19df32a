/* run.h: one seed's world: its shape, its machines and how it reports. */
#pragma once
#include <inttypes.h>

#include "cli/node.h"
#include "runtime/sim/sim.h"

#define NEVER UINT64_MAX
/* Clients rest until the next beat, and faults aim at it, so that they meet. */
#define BEAT (500 * MILLISECOND)
/* Unless a run has wild clocks, no two of them differ by more. */
#define CLOCK_DIFFERENCE_MAX (200 * MILLISECOND)

enum {
	MACHINES_MAX = 14,
	SPARE_MACHINES = 4,
	SESSIONS_MAX = 10,
	DATACENTERS_MAX = 2,
};

enum machine_state {
	MACHINE_DOWN,
	MACHINE_STARTING,
	MACHINE_SERVING,
	MACHINE_STOPPING,
	MACHINE_LEAVING, /* Running, but for no clients any more. */
	MACHINE_SPARE,	 /* It has yet to be started. */
	MACHINE_GONE,
};

struct machine {
	struct run *run;
	unsigned number; /* From 1, as in its address. */
	struct sim_host *host;
	struct node_config config;
	struct node *node;
	enum machine_state state;
	uint64_t life; /* Goes up when its process has ended. */
	uint64_t crashes_seen;
	unsigned next_shards; /* For its next start, or 0 for as many as before. */
	uint64_t starts_at;   /* While it is down. */
	unsigned shards;
	unsigned served_shards; /* At its last start that succeeded. */
	bool is_kept_down;
	bool has_errand;     /* From the operator; it does not stop cleanly meanwhile. */
	bool may_be_removed; /* So a start that is refused for that is its end. */
	bool is_outcast;     /* It was removed, and is started again all the same. */
};

struct run {
	uint64_t seed;
	bool logs;
	struct sim *sim;
	struct arena arena;

	struct machine machines[MACHINES_MAX];
	unsigned machine_count;
	unsigned replicas[DATACENTERS_MAX]; /* Of the keyspace ks, while the ring is at rest. */
	bool began_with_two_datacenters;
	bool spans_datacenters;	     /* Whether ks does, or ever may have. */
	bool has_retired_datacenter; /* Or may have. */
	bool has_wild_clocks;
	struct sim_host *client_host;

	bool changes_ring;
	bool may_lose_nodes;
	bool puts_off_repair; /* Until the faults have ended, and keeps no hints. */
	struct address addresses[MACHINES_MAX]; /* The seeds of those that join later. */
	unsigned ring_changes;
	uint64_t ring_rests_since; /* NEVER from an order until every node has handed over. */
	unsigned nodes_lost;
	uint64_t node_lost_at; /* For the last time; 0 until then. */

	bool faults_have_ended;
	bool has_settled;    /* Since then all nodes have been up, with no data to move. */
	bool is_calm;	     /* No fault is in force, or will be. */
	uint64_t operations; /* Statements that succeeded. */
};

/** Whether it takes clients, or will when it is up. */
static inline bool
machine_is_in_use(const struct machine *machine)
{
	return machine->state < MACHINE_LEAVING && !machine->is_outcast;
}

/* Random choices. Tracing makes none, so a seed is the same with and without logs. */

static inline uint64_t
pick(struct run *run, uint64_t bound)
{
	return prng_below(sim_prng(run->sim), bound);
}

static inline bool
chance(struct run *run, uint64_t one_in)
{
	return pick(run, one_in) == 0;
}

/** Below @bound, and as likely to be of any of the @orders binary orders under it. */
static inline uint64_t
pick_scaled(struct run *run, uint64_t bound, unsigned orders)
{
	return pick(run, bound >> pick(run, orders));
}

#define pick_among(run, type, ...)                                                                 \
	((type[]){__VA_ARGS__})[pick(run, ARRAY_SIZE(((type[]){__VA_ARGS__})))]

static inline uint64_t
now(const struct run *run)
{
	return sim_now(run->sim);
}

static inline uint64_t
until_next_beat(const struct run *run)
{
	return BEAT - now(run) % BEAT;
}

static inline double
seconds(uint64_t time)
{
	return (double)time / SECOND;
}

static inline unsigned
replica_count(const struct run *run)
{
	return run->replicas[0] + run->replicas[1];
}

/** A line of the log, if one was asked for. */
PRINTF(2, 3) void trace(const struct run *run, const char *format, ...);
/** Report a broken promise, and end the process. */
__attribute__((noreturn)) PRINTF(2, 3) void fail(const struct run *run, const char *format, ...);
