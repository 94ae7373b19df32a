/* admin.h: the endpoints behind nodetool's verbs. They run on core 0, answer in JSON, and yield. */
#pragma once
#include "runtime/http_server.h"

/** A node goes through them in order, but is starting again for a while after it has joined. */
enum node_mode {
	NODE_STARTING,
	NODE_JOINING,
	NODE_NORMAL,
	NODE_DRAINING,
	NODE_DRAINED,
};

/** What the endpoints see of their node. */
struct admin_target {
	enum node_mode mode;
	uint64_t started_at;
	size_t memory_bytes;
	/* By shard. The last two are there from NODE_NORMAL on. */
	struct cluster *const *clusters;
	struct replica *const *replicas;
	struct coordinator *const *coordinators;
	struct error *(*drain)(struct admin_target *target, struct arena *arena);
};

const char *node_mode_name(enum node_mode mode);

typedef struct error *admin_endpoint(struct admin_target *target, struct http_exchange *exchange);

/* admin_node.c */
admin_endpoint admin_health;
admin_endpoint admin_metrics;
admin_endpoint admin_info;
admin_endpoint admin_init;
admin_endpoint admin_drain;
admin_endpoint admin_enable_handoff;
admin_endpoint admin_disable_handoff;

/* admin_ring.c */
admin_endpoint admin_status;
admin_endpoint admin_ring;
admin_endpoint admin_describe_cluster;
admin_endpoint admin_get_endpoints;

/* admin_tables.c */
admin_endpoint admin_table_statistics;
admin_endpoint admin_flush;
admin_endpoint admin_compact;
/** What this node stores of all tables, in memory and in files. Yields. */
uint64_t admin_load_bytes(struct admin_target *target, struct arena *arena);
