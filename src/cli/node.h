/* node.h: the layers of one node, put together on a real or a simulated host. All on core 0. */
#pragma once
#include "cli/startup/layout.h"
#include "cluster/cluster.h"
#include "coordinator/lifecycle.h"
#include "http/admin.h"
#include "native/server.h"
#include "query/access/login.h"
#include "query/system/system_tables.h"
#include "replica/snapshots/snapshots.h"
#include "runtime/runtime.h"
#include "storage/store.h"

/** Sizes are for the whole node, which shares them out among its shards. */
struct node_config {
	const char *directory;
	size_t memory_bytes;
	bool scrubs_at_start;
	uint64_t slow_request_ms; /* 0 logs none. */
	/* The node fills in the directories, memory_bytes and native_port of these. */
	struct cluster_config cluster;
	struct store_config store;
	struct native_options native;
	struct coordinator_config coordinator;
	struct snapshot_config snapshots;
	struct access_config access;
	const struct setting_value *settings;
	size_t setting_count;
};

struct node {
	struct node_config config;
	struct arena arena;
	struct admin_target admin; /* Holds the mode. */

	/* By shard, and each only for that shard's fibers. */
	struct cluster **clusters;
	struct access **access;
	schema_history *histories; /* For automatic snapshots: from before any peer spoke. */
	struct replica **replicas;
	struct coordinator **coordinators;
	struct query_service **services;

	struct file *lock;
	struct layout layout; /* As it was found. */
	struct native_server *native;
	bool coordinators_started;
	_Atomic bool closing;
	struct departure *departure;
	struct mutex changing; /* Held while it starts, drains or closes. */
};

/** The defaults, on the usual ports of @address. Borrows @directory. */
struct node_config node_config_default(const char *directory, struct address address,
				       size_t memory_bytes);

/** Lock the directory and listen for peers. What @config points to outlives the node. Yields. */
MUST_USE struct error *node_open(struct arena *arena, const struct node_config *config,
				 struct node **node);
/** Join the cluster, recover the data and open the CQL port. After an error, close it. Yields. */
MUST_USE struct error *node_start(struct node *node, struct arena *arena);
/** Stop serving clients and peers, and flush every table. Yields. */
MUST_USE struct error *node_drain(struct node *node, struct arena *arena);
/** Answer the clients' requests that are under way, and take no more. Hold changing. Yields. */
void node_stop_clients(struct node *node);
/** The same for clients and peers. */
void node_stop_serving(struct node *node);
/** Stop and free it. A node_start() that waits for its cluster fails first. Yields. */
void node_close(struct node *node);
/** Ahead of closing, so that nothing waits for hours on `manto compact`. Yields. */
void node_stop_compacting(struct node *node);
/** Likewise for a long search of documents. Yields. */
void node_stop_data_api(struct node *node);
