/* shard.c: one shard's current state, and those who watch or wait for it. */
#include "cluster/local.h"
#include "cluster/log/log.h"
#include "cluster/net/hub.h"

struct cluster *
shard_new(struct local_node *node)
{
	struct cluster *cluster = xcalloc(1, sizeof(*cluster));
	cluster->state = cluster_state_new(node->config.partitioner);
	cluster->partitioner = node->config.partitioner;
	cluster->config = &node->config;
	list_init(&cluster->listeners);
	cluster->shard = xcalloc(1, sizeof(*cluster->shard));
	cluster->shard->node = node;
	cluster->shard->announced = cluster_state_ref(cluster->state);
	return cluster;
}

void
shard_free(struct cluster *cluster)
{
	cluster_state_unref(cluster->shard->announced);
	cluster_state_unref(cluster->state);
	free(cluster->peers);
	free(cluster->shard);
	free(cluster);
}

struct error *
error_stopping(struct arena *arena)
{
	return error_os(arena, ECONNREFUSED, "this node is starting or stopping");
}

void
cluster_listen(struct cluster *cluster, struct cluster_listener *listener)
{
	list_push_back(&cluster->listeners, &listener->link);
}

void
cluster_unlisten(struct cluster_listener *listener)
{
	list_remove(&listener->link);
}

static struct cluster_listener *
listener_of(struct list *link)
{
	return container_of(link, struct cluster_listener, link);
}

void
shard_install(struct cluster *cluster, const struct cluster_state *state)
{
	SCOPED(cluster_state_release) const struct cluster_state *before = cluster->state;
	size_t count = state->ring->member_count;
	if (count > before->ring->member_count)
		cluster->peers = xrealloc(cluster->peers, count * sizeof(struct peer));
	for (size_t node = before->ring->member_count; node < count; node++)
		cluster->peers[node] =
			(struct peer){.shard_count = 1, .down_since_ns = clock_monotonic_ns()};
	int self = ring_find_host(state->ring, cluster->shard->node->host_id);
	if (self >= 0)
		cluster->self = (node_id)self;
	struct peer *own = &cluster->peers[cluster->self];
	*own = (struct peer){true, (uint16_t)core_count(), state->position, own->load_bytes};

	cluster->state = cluster_state_ref(state);
	if (state->placement_position != before->placement_position) {
		cluster->shard->earlier_holds += cluster->holds;
		cluster->holds = 0;
		wait_queue_wake_all(&cluster->shard->drained);
	}
	if (state->ring != before->ring)
		messaging_cut_off(cluster->messaging, before);
	list_for_each(link, &cluster->listeners)
		if (listener_of(link)->on_state != NULL)
			listener_of(link)->on_state(listener_of(link), before, state);
	wait_queue_wake_all(&cluster->shard->advanced);
}

void
cluster_let_go_late(struct cluster *cluster)
{
	if (--cluster->shard->earlier_holds == 0)
		wait_queue_wake_all(&cluster->shard->drained);
}

struct error *
error_stale_placement(struct arena *arena)
{
	return error_os(arena, ESTALE, "the ring has changed");
}

struct error *
cluster_drain(struct cluster *cluster, struct arena *arena, uint64_t deadline)
{
	uint64_t position = cluster->state->placement_position;
	while (cluster->shard->earlier_holds > 0) {
		RARE_PATH("change: waited for earlier writes");
		if (!wait_queue_wait_until(&cluster->shard->drained, deadline))
			return error_os(arena, ETIMEDOUT, "earlier requests are still running");
		if (cluster->state->placement_position != position)
			return error_stale_placement(arena);
	}
	return NULL;
}

void
node_note_expulsion(struct local_node *node)
{
	if (node->is_expelled)
		return;
	RARE_PATH("membership: a removed node was turned away");
	node->is_expelled = true;
	shard_tell_member_event(node->cluster, MEMBER_EVENT_REMOVED, node->cluster->self);
	wait_queue_wake_all(&node->cluster->shard->advanced);
}

void
shard_tell_member_event(struct cluster *cluster, enum member_event event, node_id node)
{
	list_for_each(link, &cluster->listeners)
		if (listener_of(link)->on_member != NULL)
			listener_of(link)->on_member(listener_of(link), event, node);
}

static void
tell_difference(void *context, const struct schema_difference *difference)
{
	struct cluster *cluster = context;
	list_for_each(link, &cluster->listeners)
		if (listener_of(link)->on_schema != NULL)
			listener_of(link)->on_schema(listener_of(link), difference);
}

static bool
is_normal(const struct ring *ring, size_t node)
{
	return node < ring->member_count && ring->members[node].state == MEMBER_NORMAL;
}

void
shard_announce(struct cluster *cluster)
{
	SCOPED(cluster_state_release)
	const struct cluster_state *before = cluster->shard->announced;
	const struct cluster_state *after = cluster->state;
	cluster->shard->announced = cluster_state_ref(after);
	for (size_t node = 0; node < after->ring->member_count; node++)
		if (is_normal(before->ring, node) != is_normal(after->ring, node))
			shard_tell_member_event(cluster,
						is_normal(after->ring, node) ? MEMBER_EVENT_JOINED
									     : MEMBER_EVENT_REMOVED,
						(node_id)node);
	schema_compare(before->schema, after->schema, tell_difference, cluster);
}

struct catch_up_request {
	struct local_node *node;
	uint64_t position;
};

static void
want_on_core_0(void *arg)
{
	struct catch_up_request *request = arg;
	metadata_log_want(request->node->log, request->position);
}

static void
ask_to_catch_up(void *arg)
{
	struct cluster_shard *shard = arg;
	struct catch_up_request request = {shard->node};
	while (request.position < shard->heard_position) {
		request.position = shard->heard_position;
		core_call(0, want_on_core_0, &request);
	}
	shard->asking_to_catch_up = false;
}

void
shard_hear_position(struct cluster *cluster, size_t node, uint64_t position)
{
	struct cluster_shard *shard = cluster->shard;
	if (node < cluster->state->ring->member_count && position > cluster->peers[node].position)
		cluster->peers[node].position = position;
	if (likely(position <= shard->heard_position))
		return;
	shard->heard_position = position;
	if (position > cluster->state->position && !shard->asking_to_catch_up && !shard->stopping) {
		shard->asking_to_catch_up = true;
		wait_group_spawn(&shard->fibers, FIBER_FOREGROUND, ask_to_catch_up, shard);
	}
}

struct error *
cluster_wait_for(struct cluster *cluster, struct arena *arena, uint64_t position, uint64_t deadline)
{
	while (cluster->state->position < position) {
		if (cluster->shard->stopping)
			return error_stopping(arena);
		shard_hear_position(cluster, SIZE_MAX, position);
		if (!wait_queue_wait_until(&cluster->shard->advanced, deadline))
			return error_os(arena, ETIMEDOUT,
					"this node is still catching up with the schema and ring");
	}
	return NULL;
}

struct error *
cluster_refresh(struct cluster *cluster, struct arena *arena, uint64_t deadline)
{
	return cluster_wait_for(cluster, arena, cluster->shard->heard_position, deadline);
}

uint64_t
cluster_generation(const struct cluster *cluster)
{
	return cluster->shard->node->generation;
}

struct uuid
cluster_schema_version(const struct cluster *cluster, node_id node)
{
	const struct schema *schema = cluster->state->schema;
	uint64_t position = cluster->peers[node].position;
	if (position >= schema->position)
		return schema->version;
	/* Older versions are not kept. All that matters is that it differs from the latest. */
	uint8_t bytes[8];
	store_le64(bytes, position);
	return uuid_from_name(slice_of(bytes, sizeof(bytes)));
}

struct measurement {
	struct local_node *node;
	const struct uuid *table;
	uint64_t *bytes; /* By core. */
};

static void
measure_shard(void *arg)
{
	struct measurement *measurement = arg;
	struct cluster *cluster = measurement->node->shards[core_index()];
	const struct schema *schema = cluster->state->schema;
	const struct table *only =
		measurement->table ? schema_table_by_id(schema, *measurement->table) : NULL;
	const struct table *const *tables = measurement->table ? &only : schema->tables;
	size_t count = measurement->table ? only != NULL : schema->table_count;
	list_for_each(link, &cluster->listeners) {
		struct cluster_listener *listener = listener_of(link);
		for (size_t i = 0; listener->stored_bytes != NULL && i < count; i++)
			measurement->bytes[core_index()] +=
				listener->stored_bytes(listener, tables[i]);
	}
}

uint64_t
node_stored_bytes(struct local_node *node, const struct uuid *table)
{
	struct measurement measurement = {node, table, xcalloc(core_count(), sizeof(uint64_t))};
	core_call_all(measure_shard, &measurement);
	uint64_t sum = 0;
	for (unsigned core = 0; core < core_count(); core++)
		sum += measurement.bytes[core];
	free(measurement.bytes);
	return sum;
}
