/* membership.h: founding a cluster, joining one and letting others join. Core 0 only. */
#pragma once
#include "cluster/local.h"

/** A node that is waiting to join. Zeroed, nobody is. */
struct joiner {
	bool is_waiting;
	bool is_interrupted;
	bool is_told_to_found;
	bool has_met_cluster; /* In the last round of the seeds. */
	bool has_founded;
	struct event woken;
	struct wait_queue round_ended;
	struct link *link; /* To the seed that is being asked. */
};

/** Whether the configuration fits the cluster that this node already belongs to, if any. */
MUST_USE struct error *membership_check(const struct local_node *node, struct arena *arena);
/**
 * Until the node stops, record a new address of its own, and finish entries left open. An error if
 * a copy of this node runs at the address on record. Yields.
 */
MUST_USE struct error *membership_start_upkeep(struct local_node *node, struct arena *arena);

MAKES_ERROR struct error *error_removed(struct arena *arena);

/** Act on a stranger's request to join, and append the cluster's state to @reply. Yields. */
MUST_USE struct error *membership_admit(struct local_node *node, struct arena *arena,
					struct reader *request, struct buffer *reply);
/** That request, from this node. */
void membership_put_request(const struct local_node *node, struct buffer *out);
/** This node as its configuration describes it, without tokens. */
struct member membership_self(const struct local_node *node);
