/* peer.h: bringing one replica up to what this shard has in some spans. */
#pragma once
#include "coordinator/repair/spans.h"
#include "coordinator/repair/state.h"

struct peer_repair {
	struct repair *repair;
	struct item_stream *items;
	node_id node;
	uint16_t shard_count; /* The peer's. */
	struct repair_totals *totals;
};

/** Those of the peer's shards that can own a partition of this node's @shard. */
struct shard_range {
	uint16_t first;
	uint16_t last;
};

struct shard_range overlapping_shards(unsigned shard, unsigned peer_shard_count);

/** Whether the peer has in @span just what this shard has. Yields. */
MUST_USE struct error *peer_matches(const struct peer_repair *peer, struct span span,
				    bool *matches);

/** Narrow @spans, which it leaves as they are, to those that the peer does not have. Yields. */
MUST_USE struct error *peer_find_differences(const struct peer_repair *peer, const span_vec *spans,
					     span_vec *differences);
/** Durably write what the stream shows in @spans to the peer. Yields. */
MUST_USE struct error *peer_send(const struct peer_repair *peer, const span_vec *spans);
