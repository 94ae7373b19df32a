/*
 * A hint is a partition of the hint table. Its key is the replica's node id, a timestamp and the
 * id of the run that stored it, so one replica's hints lie together and in order. Its value is
 * sized(token), then the message.
 */
#include "coordinator/hints.h"

#include "coordinator/delivery.h"
#include "coordinator/write.h"
#include "replica/internal_table.h"
#include "replica/parallel.h"
#include "replica/paxos.h"

#define HANDOFF_INTERVAL (200 * MILLISECOND)
#define HANDOFF_RETRY (2 * SECOND)

enum {
	KEY_TIMESTAMP_AT = sizeof(node_id),
	KEY_RUN_AT = KEY_TIMESTAMP_AT + sizeof(int64_t),
	KEY_BYTES = KEY_RUN_AT + sizeof(uint64_t),
	GROUP_BYTES = 256 << 10, /* Of hints in one log record. */
};

typedef VEC(struct mutation) mutation_vec;

static uint64_t
hint_size(struct slice value)
{
	return KEY_BYTES + value.len;
}

static void
count_bytes(struct coordinator *coordinator, node_id node, int64_t change)
{
	struct peer_record *peer = coordinator_peer(coordinator, node);
	change = MAX(change, -(int64_t)peer->hint_bytes);
	peer->hint_bytes += (uint64_t)change;
	coordinator->statistics.hint_bytes += (uint64_t)change;
}

static bool
is_leaving(const struct cluster *cluster)
{
	return cluster_member(cluster, cluster->self)->state == MEMBER_LEAVING;
}

static bool
takes_hint(struct coordinator *coordinator, node_id node, uint64_t size)
{
	const struct coordinator_config *config = &coordinator->config;
	const struct cluster *cluster = coordinator->cluster;
	const struct peer *peer = &cluster->peers[node];
	uint64_t down_for = peer->alive ? 0 : clock_monotonic_ns() - peer->down_since_ns;
	/* A node on its own purges tombstones, so it must keep nothing that could come late. */
	return config->hinted_handoff_enabled && cluster->state->ring->member_count > 1 &&
	       !is_leaving(cluster) && down_for / MILLISECOND <= config->max_hint_window_ms &&
	       coordinator->statistics.hint_bytes + size <= config->max_hints_bytes;
}

struct hint {
	node_id node;
	uint64_t size;
};

struct hint_group {
	struct arena *arena;
	mutation_vec mutations;
	VEC(struct hint) hints;
	size_t bytes;
};

/* Returns whether any hint was taken. */
static bool
add_hints(struct hint_group *group, const struct delivery *delivery)
{
	struct coordinator *coordinator = delivery->coordinator;
	struct buffer value = buffer_in(group->arena);
	buffer_put_sized(&value, delivery->token);
	buffer_put(&value, delivery->message);
	uint64_t size = hint_size(buffer_slice(&value));
	size_t before = group->hints.count;
	group->bytes += size;
	for (size_t i = 0; i < delivery->leg_count; i++) {
		node_id node = delivery->legs[i].target.node;
		if (delivery->legs[i].state != LEG_MISSED)
			continue;
		if (!takes_hint(coordinator, node, group->bytes)) {
			RARE_PATH("hint: not kept");
			coordinator->statistics.hints_dropped++;
			continue;
		}
		struct cell cell = {.timestamp = replica_timestamp(coordinator->replica),
				    .path = SLICE_EMPTY,
				    .value = buffer_slice(&value)};
		uint8_t *key = arena_alloc(group->arena, KEY_BYTES);
		store_be16(key, node);
		store_be64(key + KEY_TIMESTAMP_AT, (uint64_t)cell.timestamp);
		store_be64(key + KEY_RUN_AT, coordinator->run_id);
		vec_push(group->arena, &group->mutations,
			 internal_row_put(group->arena, coordinator->replica->hint_table,
					  slice_of(key, KEY_BYTES), &cell, 1));
		vec_push(group->arena, &group->hints, (struct hint){node, size});
		if (group->hints.count > before + 1)
			group->bytes += size;
	}
	return group->hints.count > before;
}

static bool
store_group(struct coordinator *coordinator, const struct hint_group *group)
{
	if (group->hints.count == 0)
		return false;
	/* Counted first, so that a handoff never delivers a hint that is not in the count. */
	vec_for_each(hint, &group->hints)
		count_bytes(coordinator, hint->node, (int64_t)hint->size);
	struct error *error = store_write(coordinator->store, group->arena, group->mutations.items,
					  group->mutations.count);
	if (error == NULL) {
		RARE_PATH("hint: stored");
		coordinator->statistics.hints_stored += group->hints.count;
		return true;
	}
	log_debug("Cannot store %zu hints: %s", group->hints.count, error->message);
	coordinator->statistics.hints_dropped += group->hints.count;
	vec_for_each(hint, &group->hints)
		count_bytes(coordinator, hint->node, -(int64_t)hint->size);
	return false;
}

static void
write_group(struct coordinator *coordinator, struct arena *arena)
{
	struct hint_group group = {arena};
	VEC(struct delivery *) hinted = {0};
	while (!list_is_empty(&coordinator->unhinted) && group.bytes < GROUP_BYTES) {
		struct delivery *delivery =
			container_of(coordinator->unhinted.next, struct delivery, link);
		list_remove(&delivery->link);
		if (add_hints(&group, delivery))
			vec_push(arena, &hinted, delivery);
		else
			delivery_finish(delivery, false);
	}
	bool stored = store_group(coordinator, &group);
	vec_for_each(delivery, &hinted)
		delivery_finish(*delivery, stored);
}

void
hints_write(void *arg)
{
	struct coordinator *coordinator = arg;
	SCOPED(arena_free) struct arena arena = {0};
	while (!coordinator->drained) {
		if (list_is_empty(&coordinator->unhinted))
			wait_queue_wait(&coordinator->hint_writer);
		write_group(coordinator, &arena);
		arena_reset(&arena);
	}
}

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
		count_bytes(coordinator, (node_id)i, (int64_t)bytes[i]);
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
	bool is_replica = false;
	for (size_t i = 0; i < set->count + set->pending_count; i++)
		is_replica |= set->nodes[i] == node;
	return set->count > 0 && (!is_replica || cannot_wait_for(cluster, node));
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
	count_bytes(coordinator, node, -(int64_t)bytes);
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
			  address_format_host(cluster_member(cluster, node)->address).text,
			  error->message);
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
