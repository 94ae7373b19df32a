/* cluster.h: one shard's view of the cluster, and how it is changed. */
#pragma once
#include "base/error.h"
#include "base/list.h"
#include "cluster/state.h"

struct cluster_config {
	const char *directory; /* For the metadata log; made if missing. */
	const char *cluster_name;
	enum partitioner partitioner;
	struct address listen;	  /* With the port between nodes. */
	struct address broadcast; /* What peers and drivers are told; no address means listen. */
	uint16_t native_port;
	struct tls *tls; /* Borrowed; NULL for none. */
	bool dials_without_tls;
	/* With none, an empty node founds a cluster. Its own address among them is passed over. */
	const struct address *seeds;
	size_t seed_count;
	const char *datacenter;
	const char *rack;
	const char *snitch; /* The class name to show; see snitch.h. */
	/* For a node that has yet to enter the ring; either may be NULL. */
	const char *initial_tokens; /* With commas between them. */
	const char *replaces;	    /* The address or host id of a dead member. */
	/* 0 for the defaults. */
	unsigned num_tokens;
	double phi_convict_threshold;
	unsigned log_entries_kept; /* How many gather before a snapshot replaces them. */
};

/** What gossip says of a member. */
struct peer {
	bool alive; /* And ready for reads and writes. This node always is. */
	uint16_t shard_count;
	uint64_t position; /* It has applied the metadata log at least this far. */
	uint64_t load_bytes;
	uint64_t down_since_ns; /* Unless alive. No earlier than this node's start. */
};

struct cluster {
	const struct cluster_state *state; /* Replaced whenever the caller yields. */
	node_id self;
	struct peer *peers; /* One for each of state->ring->members. Moves when those grow. */
	uint64_t epoch; /* Sent with each request, so that a late one can be told. It only grows. */
	enum partitioner partitioner;
	const struct cluster_config *config;

	size_t holds; /* On the present placement; see cluster_hold(). */
	struct list listeners;
	struct messaging *messaging;
	struct cluster_shard *shard; /* The rest, which is private to cluster/. */
};

/*
 * A node's life, all on core 0 and with core 0's cluster: open, join, then open the stores and
 * register handlers on each shard, announce, enter the ring; at the end stop, take down what uses
 * it, close.
 */

/**
 * Recover the log and listen for peers. Fills @shards, one for each core. Copies @config. Yields.
 */
MUST_USE struct error *cluster_open(struct arena *arena, const struct cluster_config *config,
				    struct cluster **shards);
/**
 * Return once this node is a member: at once if it was one, or after founding a cluster or joining
 * one. Waits for a seed or for cluster_init(); fails if it is refused or stopped. Yields.
 */
MUST_USE struct error *cluster_join(struct cluster *cluster, struct arena *arena);
/** `manto init`: make a node that waits in cluster_join() found the cluster. Any shard. Yields. */
MUST_USE struct error *cluster_init(struct cluster *cluster, struct arena *arena);
/** Tell the peers that this node takes reads and writes, and learn which of them do. Yields. */
void cluster_announce(struct cluster *cluster);
/**
 * If this node is joining: wait for its turn, and until it has been given its ranges. Fails if it
 * is refused, cancelled, removed or interrupted. Yields.
 */
MUST_USE struct error *cluster_enter_ring(struct cluster *cluster, struct arena *arena);
/** Make cluster_join() and cluster_enter_ring() give up. */
void cluster_interrupt_joining(struct cluster *cluster);
/**
 * Say goodbye, fail the requests that are out and wait for the handlers. May be repeated. Yields.
 */
void cluster_stop(struct cluster *cluster);
/** Stop, and free every shard's cluster. Yields. */
void cluster_close(struct cluster *cluster);

static inline const struct member *
cluster_member(const struct cluster *cluster, node_id node)
{
	return &cluster->state->ring->members[node];
}

/** Its address without the port, for people. */
static inline struct address_text
cluster_member_name(const struct cluster *cluster, node_id node)
{
	return address_format_host(cluster_member(cluster, node)->address);
}

enum member_event {
	MEMBER_EVENT_JOINED,
	MEMBER_EVENT_REMOVED,
	MEMBER_EVENT_UP,
	MEMBER_EVENT_DOWN,
};

/** How far the copying for a transition has come. Zeroed, there was nothing to copy. */
struct copy_progress {
	bool is_unfinished;
	uint64_t parts; /* Each is a range of a table on a shard. */
	uint64_t parts_done;
	uint64_t bytes;	    /* Received, before compression. */
	char obstacle[256]; /* What it waits for, if anything. */
};

/** Embed it, and set the callbacks that you want. They run on its shard and must not yield. */
struct cluster_listener {
	/* cluster->state has just become @after, which is durable. No fiber has seen it yet. */
	void (*on_state)(struct cluster_listener *listener, const struct cluster_state *before,
			 const struct cluster_state *after);
	/* For drivers: these come once every shard of this node has the change. */
	void (*on_schema)(struct cluster_listener *listener,
			  const struct schema_difference *difference);
	void (*on_member)(struct cluster_listener *listener, enum member_event event, node_id node);
	/* The bytes that this shard stores of @table, in memory and in files. */
	uint64_t (*stored_bytes)(struct cluster_listener *listener, const struct table *table);
	/* Add to @sum this shard's part in the transition under way. */
	void (*copy_progress)(struct cluster_listener *listener, struct copy_progress *sum);
	struct list link;
};

void cluster_listen(struct cluster *cluster, struct cluster_listener *listener);
void cluster_unlisten(struct cluster_listener *listener);

/** Wait until this shard has the log up to @position, fetching it if need be. Yields if behind. */
MUST_USE struct error *cluster_wait_for(struct cluster *cluster, struct arena *arena,
					uint64_t position, uint64_t deadline);
/** The same for the highest position that a peer has mentioned: the cure for ESTALE. */
MUST_USE struct error *cluster_refresh(struct cluster *cluster, struct arena *arena,
				       uint64_t deadline);

/**
 * Work that rests on the present placement, such as a write on its way to the store, holds it until
 * it is done. Give the result to cluster_let_go().
 */
static inline uint64_t
cluster_hold(struct cluster *cluster)
{
	cluster->holds++;
	return cluster->state->placement_position;
}

void cluster_let_go_late(struct cluster *cluster);

static inline void
cluster_let_go(struct cluster *cluster, uint64_t hold)
{
	if (likely(hold == cluster->state->placement_position))
		cluster->holds--;
	else
		cluster_let_go_late(cluster);
}

/** Wait until nothing on this shard holds an earlier placement. ESTALE if it changes. Yields. */
MUST_USE struct error *cluster_drain(struct cluster *cluster, struct arena *arena,
				     uint64_t deadline);
MAKES_ERROR struct error *error_stale_placement(struct arena *arena);

/**
 * Check a statement against @schema and append its edits (schema/change.h), or none, to @change.
 */
typedef struct error *schema_change_fn(void *context, struct arena *arena,
				       const struct schema *schema, struct buffer *change);

/**
 * Call @decide, on this shard and with @arena, with the latest schema, and commit what it gives.
 * If another change gets in first it is called again: the last call is the one that counted, and
 * its error is returned. It must not yield, and copies what it keeps of the schema. Returns once
 * every shard here and on the live peers has the change. A change of replication that takes long to
 * move its data is left running, as the state's transition. Yields.
 */
MUST_USE struct error *cluster_change_schema(struct cluster *cluster, struct arena *arena,
					     schema_change_fn *decide, void *context);
/** Void all of the data of the table with this id. Succeeds once every member has. Yields. */
MUST_USE struct error *cluster_truncate(struct cluster *cluster, struct arena *arena,
					struct uuid table);

/** How often this node has started. */
uint64_t cluster_generation(const struct cluster *cluster);
/** The version of the schema that @node has, as far as is known here. */
struct uuid cluster_schema_version(const struct cluster *cluster, node_id node);
