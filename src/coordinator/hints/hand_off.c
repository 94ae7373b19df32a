/* hand_off.c: sending stored hints to their replicas, or to those that have taken their place. */
#include "coordinator/delivery.h"
#include "coordinator/hints.h"
#include "coordinator/hints/stored.h"
#include "coordinator/write.h"
#include "replica/internal_table.h"
#include "replica/parallel.h"
#include "replica/paxos.h"

#define HANDOFF_INTERVAL (200 * MILLISECOND)
#define HANDOFF_RETRY (2 * SECOND)

static struct error *
count_earlier_hints(struct coordinator *coordinator, struct arena *arena)
{
	uint64_t *bytes = arena_array(arena, uint64_t, MEMBERS_MAX);
	SCOPED(internal_scan_end)
	struct internal_scan scan = {coordinator->store, coordinator->replica->hint_table,
				     KEY_RANGE_ALL};
	while (!scan.finished && !coordinator->stopping.is_set) {
		TRY(internal_scan_next(&scan, arena));
		vec_for_each(row, &scan.page) {
			const uint8_t *key = row->partition.ptr;
			if (row->partition.len == KEY_BYTES &&
			    load_be16(key) < coordinator->cluster->state->ring->member_count &&
			    load_be64(key + KEY_RUN_AT) != coordinator->run_id)
				bytes[load_be16(key)] += hint_size(row->cells[0].value);
		}
		fiber_maybe_yield();
	}
	for (size_t i = 0; i < coordinator->cluster->state->ring->member_count; i++)
		count_hint_bytes(coordinator, (node_id)i, (int64_t)bytes[i]);
	coordinator->knows_all_hints = scan.finished;
	return NULL;
}

struct handoff {
	struct coordinator *coordinator;
	node_id node;
	const struct internal_row *page;
	bool *settled; /* For each of the page's hints. */
};

/* Its node may never be back, or this one may be gone by then. */
static bool
cannot_wait_for(const struct cluster *cluster, node_id node)
{
	return cluster_member(cluster, node)->state == MEMBER_REMOVED ||
	       (is_leaving(cluster) && !cluster->peers[node].alive);
}

/* Whether a hint for @node had better go to all that are now the replicas of @token. */
static bool
has_moved(const struct cluster *cluster, const struct table *table, struct slice token,
	  node_id node)
{
	const struct replica_set *set =
		placement_replicas(cluster_state_placement(cluster->state, table), token);
	return set->count > 0 && (!replica_set_has(set, node) || cannot_wait_for(cluster, node));
}

/* A hint may be the only copy of its write, and a former owner must get nothing new. */
static struct error *
deliver(struct coordinator *coordinator, struct arena *arena, node_id node, struct slice token,
	struct slice message)
{
	struct cluster *cluster = coordinator->cluster;
	SCOPED(cluster_state_release)
	const struct cluster_state *state = cluster_state_ref(cluster->state);
	struct write_request request = {.consistency = CONSISTENCY_ANY};
	if (message.len > 0 && message.ptr[0] == REPLICA_WRITE)
		TRY(write_parse(state, arena, slice_skip(message, 1), &request));
	if (request.count > 0 && has_moved(cluster, request.tables[0], token, node)) {
		coordinator->hints_forwarded++;
		return write_apply(coordinator, arena, &request);
	}
	struct paxos_key key;
	const struct table *table = paxos_commit_key(message, &key)
					    ? schema_table_by_id(state->schema, key.table)
					    : NULL;
	if (table != NULL && has_moved(cluster, table, token, node)) {
		coordinator->hints_forwarded++;
		return delivery_send(coordinator, arena,
				     &(struct write_order){table, key.partition, message,
							   CONSISTENCY_ANY, "CAS"});
	}
	if (cannot_wait_for(cluster, node))
		return replica_table_gone(arena);
	struct slice reply;
	return messaging_call(
		cluster, arena, destination_of(cluster, node, token), VERB_REPLICA, message,
		deadline_after_ms(coordinator->config.write_request_timeout_ms), &reply);
}

static struct error *
send_hint(void *context, struct arena *arena, size_t index)
{
	struct handoff *handoff = context;
	struct coordinator *coordinator = handoff->coordinator;
	struct reader in = reader_of(handoff->page[index].cells[0].value);
	struct slice token = reader_sized(&in);
	struct error *error = deliver(coordinator, arena, handoff->node, token,
				      reader_bytes(&in, reader_left(&in)));
	if (error != NULL && error->code != ERROR_INVALID)
		return error;
	bool delivered = error == NULL;
	RARE_PATH("hint: handed off");
	coordinator->statistics.hints_delivered += delivered;
	coordinator->statistics.hints_dropped += !delivered;
	handoff->settled[index] = true;
	return NULL;
}

static struct error *
hand_off_page(struct coordinator *coordinator, struct arena *arena, node_id node,
	      const struct internal_row *page, size_t count)
{
	struct handoff handoff = {coordinator, node, page, arena_array(arena, bool, count)};
	struct error *error = parallel_run(coordinator->replica, arena, count, send_hint, &handoff);
	mutation_vec deletions = {0};
	uint64_t bytes = 0;
	for (size_t i = 0; i < count; i++) {
		if (!handoff.settled[i])
			continue;
		vec_push(arena, &deletions,
			 internal_row_delete(arena, coordinator->replica->hint_table,
					     page[i].partition, page[i].cells[0].timestamp));
		bytes += hint_size(page[i].cells[0].value);
	}
	if (deletions.count > 0)
		TRY(store_write(coordinator->store, arena, deletions.items, deletions.count));
	count_hint_bytes(coordinator, node, -(int64_t)bytes);
	return error;
}

static struct error *
hand_off(struct coordinator *coordinator, struct arena *arena, node_id node)
{
	uint64_t epoch = replica_oldest_epoch(coordinator->replica);
	uint8_t first[sizeof(node)], last[sizeof(node)];
	store_be16(first, node);
	store_be16(last, node + 1);
	SCOPED(internal_scan_end)
	struct internal_scan scan = {
		coordinator->store,
		coordinator->replica->hint_table,
		{slice_of(first, sizeof(first)), slice_of(last, sizeof(last))}};
	while (!scan.finished && !coordinator->stopping.is_set) {
		SCOPED(work_end) struct work work;
		work_begin(coordinator->replica, &work);
		arena_reset(arena);
		TRY(internal_scan_next(&scan, arena));
		TRY(hand_off_page(coordinator, arena, node, scan.page.items, scan.page.count));
	}
	if (scan.finished)
		coordinator_peer(coordinator, node)->handed_epoch = epoch;
	return NULL;
}

static void
look_after(struct coordinator *coordinator, struct arena *arena, node_id node)
{
	struct cluster *cluster = coordinator->cluster;
	struct peer_record *peer = coordinator_peer(coordinator, node);
	if (!cluster->peers[node].alive && !cannot_wait_for(cluster, node))
		return;
	if (peer->hint_bytes == 0 || clock_monotonic_ns() < peer->next_handoff)
		return;
	struct error *error = hand_off(coordinator, arena, node);
	if (error != NULL) {
		RARE_PATH("hint: handoff interrupted");
		log_debug("Cannot hand hints to %s yet: %s",
			  cluster_member_name(cluster, node).text, error->message);
		coordinator_peer(coordinator, node)->next_handoff = deadline_after(HANDOFF_RETRY);
	}
	arena_reset(arena);
}

void
hints_hand_off(void *arg)
{
	struct coordinator *coordinator = arg;
	SCOPED(arena_free) struct arena arena = {0};
	for (bool is_first = true; !coordinator->knows_all_hints; is_first = false) {
		struct error *error = count_earlier_hints(coordinator, &arena);
		if (error != NULL && is_first)
			log_error("Cannot read the stored hints: %s", error->message);
		arena_reset(&arena);
		if (event_wait_until(&coordinator->stopping,
				     deadline_after(error ? HANDOFF_RETRY : 0)))
			return;
	}
	while (!event_wait_until(&coordinator->stopping, deadline_after(HANDOFF_INTERVAL)))
		for (size_t i = 0; i < coordinator->cluster->state->ring->member_count; i++)
			look_after(coordinator, &arena, (node_id)i);
}

uint64_t
hints_bytes_for(const struct coordinator *coordinator, size_t node)
{
	return node < coordinator->peers.count ? coordinator->peers.items[node].hint_bytes : 0;
}

bool
hints_are_delivered_to(const struct coordinator *coordinator, node_id node, uint64_t epoch)
{
	return coordinator->knows_all_hints &&
	       (node >= coordinator->peers.count ||
		coordinator->peers.items[node].hint_bytes == 0 ||
		coordinator->peers.items[node].handed_epoch >= epoch);
}

bool
hints_are_delivered(const struct coordinator *coordinator, uint64_t epoch)
{
	for (size_t node = 0; node < coordinator->peers.count; node++)
		if (!hints_are_delivered_to(coordinator, (node_id)node, epoch))
			return false;
	return coordinator->knows_all_hints;
}
