/* remote.h: the snapshots of any members, this node included. All of these yield. */
#pragma once
#include "cluster/cluster.h"
#include "cluster/node_vec.h"
#include "replica/snapshots/catalog.h"
#include "replica/snapshots/snapshots.h"

enum {
	VERB_SNAPSHOTS = 48,
	SNAPSHOT_READ_BYTES_MAX = 1 << 20,
};

/** Answer the requests below. On shard 0; does not yield. */
void snapshots_serve(struct replica *replica);

/** The members that are up and may hold the only copy of a row, and in @down, unless it is NULL,
 * the others. */
node_vec snapshot_holders(const struct cluster *cluster, struct arena *arena, node_vec *down);

/* These ask all of @nodes at once, and wait for all. An error names its node. */

MUST_USE struct error *snapshots_take_on(struct cluster *cluster, struct arena *arena,
					 node_vec nodes, const struct snapshot_order *order);
MUST_USE struct error *snapshots_clear_on(struct cluster *cluster, struct arena *arena,
					  node_vec nodes, const struct snapshot_filter *filter,
					  uint64_t *count);
/** The finished ones with @tag, and all automatic ones if it @wants_automatic. A list for each
 * node.
 */
MUST_USE struct error *snapshots_list_on(struct cluster *cluster, struct arena *arena,
					 node_vec nodes, const char *tag, bool wants_automatic,
					 snapshot_vec **lists);

/** Wait a few seconds at most for the live members' automatic snapshots. On any shard. */
void snapshots_await_automatic(struct cluster *cluster, struct arena *arena);

struct snapshot_place {
	const char *tag;
	struct uuid table;
	uint64_t salt;
	uint64_t offset;
};

/** SNAPSHOT_READ_BYTES_MAX of a file, or what is left of it. */
MUST_USE struct error *snapshot_read_from(struct cluster *cluster, struct arena *arena,
					  node_id node, const struct snapshot_place *place,
					  struct slice *bytes);
