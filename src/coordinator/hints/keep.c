/* keep.c: storing hints for the writes that replicas missed. */
#include "coordinator/delivery.h"
#include "coordinator/hints.h"
#include "coordinator/hints/stored.h"
#include "replica/internal_table.h"

enum {
	GROUP_BYTES = 256 << 10 /* Of hints in one log record. */
};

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
		count_hint_bytes(coordinator, hint->node, (int64_t)hint->size);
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
		count_hint_bytes(coordinator, hint->node, -(int64_t)hint->size);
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
