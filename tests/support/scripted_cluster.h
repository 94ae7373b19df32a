/* scripted_cluster.h: whole nodes in the simulator, for tests that stage one fault at a time. */
#pragma once
#include "cli/node.h"
#include "query/query.h"
#include "support/simulate.h"

enum {
	SCRIPTED_NODES_MAX = 8
};

struct scripted_node {
	struct scripted_cluster *cluster;
	struct sim_host *host;
	struct node_config config;
	struct node *node; /* NULL while it is down. */
};

struct scripted_cluster {
	struct sim *sim;
	struct arena arena;
	struct address seed;
	struct scripted_node nodes[SCRIPTED_NODES_MAX];
	size_t count;
};

/**
 * A node for each letter of @datacenters, in the data centre named by that letter. The first has
 * @shards shards, and each of the others one more or, after three, one.
 */
struct scripted_cluster *scripted_begin(uint64_t seed, const char *datacenters, unsigned shards);
/** One more, which has yet to be started. */
struct scripted_node *scripted_add(struct scripted_cluster *cluster, char datacenter,
				   unsigned shards);
void scripted_end(struct scripted_cluster *cluster);

void scripted_start(struct scripted_node *node);
/** Likewise, but without waiting for it. */
void scripted_launch(struct scripted_node *node);
/** Cleanly; its peers know of it on return. */
void scripted_stop(struct scripted_node *node);
void scripted_power_cut(struct scripted_node *node);
/** Flush ks.t, spoil the first block of each of its files, and stop the node. */
void scripted_damage(struct scripted_node *node);
/** Hold back what the two send each other, or stop doing so. */
void scripted_block(struct scripted_node *a, struct scripted_node *b, bool blocked);

/** A statement that runs while the simulation does. It lasts as long as its cluster. */
struct scripted_query {
	struct scripted_node *node;
	enum consistency consistency;
	const char *text;
	bool done;
	struct error *error;
	/* Every page, as "1 2; 3 null". Values are shown as integers. */
	const char *rows;
};

PRINTF(3, 4)
struct scripted_query *scripted_send(struct scripted_node *node, enum consistency consistency,
				     const char *format, ...);
/** Run the simulation until @query is done. */
struct scripted_query *scripted_await(struct scripted_query *query);

#define scripted_error(...) (scripted_await(scripted_send(__VA_ARGS__))->error)
#define scripted_run(...) assert_ok(scripted_error(__VA_ARGS__))
#define assert_rows(expected, ...)                                                                 \
	do {                                                                                       \
		struct scripted_query *query_ = scripted_await(scripted_send(__VA_ARGS__));        \
		assert_ok(query_->error);                                                          \
		assert_string_equal(query_->rows, expected);                                       \
	} while (0)
