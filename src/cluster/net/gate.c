#include "cluster/net/gate.h"

#include "cluster/log/log.h"
#include "cluster/membership.h"
#include "cluster/net/hub.h"
#include "runtime/tls.h"

#define OPENING_TIMEOUT (5 * SECOND)
#define CATCH_UP_TIMEOUT (100 * MILLISECOND)

enum {
	VISITORS_MIN = 32,
	VISITORS_MAX = 1024,
	REFUSALS_LOGGED_PER_SECOND = 10,
};

struct gate {
	struct local_node *node;
	struct listener *listener;
	struct list visitors;
	size_t visitor_count;
	uint64_t refusals;
	uint64_t logged_second;
	unsigned logged_in_second;
	struct arena arena;
	struct slice plain_refusal;
};

/* A connection that has not been let through yet. */
struct visitor {
	struct gate *gate;
	struct socket *socket;
	struct hello hello;
	struct list link;
};

static void
note_refusal(struct gate *gate, struct socket *socket, const char *reason)
{
	gate->refusals++;
	uint64_t second = clock_monotonic_ns() / SECOND;
	if (second != gate->logged_second)
		gate->logged_in_second = 0;
	gate->logged_second = second;
	if (gate->logged_in_second++ < REFUSALS_LOGGED_PER_SECOND && !gate->node->stopping.is_set)
		log_warn("dropped a connection from %s on the port between nodes: %s",
			 address_format(socket_peer_address(socket)).text, reason);
}

static struct error *
take_state_from(struct local_node *node, struct arena *arena, const struct hello *hello)
{
	if (node->stopping.is_set)
		return error_stopping(arena);
	SCOPED(link_close) struct link link = {0};
	struct reader reply = {0};
	TRY(say_hello(node->cluster, arena, &link, FRAME_STATE,
		      &(struct member){hello->sender_host, .address = hello->sender_address}, 0,
		      &reply));
	return metadata_log_restore(node->log, arena, reader_bytes(&reply, reader_left(&reply)));
}

/* The sender joined or moved, and the members that this node could ask may all be gone. */
static struct error *
learn_of_sender(struct local_node *node, struct arena *arena, const struct hello *hello,
		uint64_t position)
{
	struct cluster *cluster = node->cluster;
	if (cluster_wait_for(cluster, arena, position, deadline_after(CATCH_UP_TIMEOUT)) == NULL)
		return NULL;
	RARE_PATH("messaging: state taken from an unknown member");
	return take_state_from(node, arena, hello);
}

/* NULL if it is unknown here. Valid until the caller yields. */
static const struct member *
sender_of(const struct local_node *node, const struct hello *hello)
{
	const struct ring *ring = node->cluster->state->ring;
	bool is_known = hello->sender < ring->member_count &&
			uuid_equal(ring->members[hello->sender].host_id, hello->sender_host);
	return is_known ? &ring->members[hello->sender] : NULL;
}

/* EIDRM tells the sender that it is out for good. */
static struct error *
check_sender(struct local_node *node, struct arena *arena, const struct hello *hello,
	     const struct frame *opening)
{
	const struct cluster *cluster = node->cluster;
	const struct member *sender = sender_of(node, hello);
	if (hello->incarnation > cluster->state->incarnation &&
	    (sender == NULL || !member_is_cut_off(sender)))
		TRY(take_state_from(node, arena, hello));
	else if (hello->incarnation == cluster->state->incarnation &&
		 (sender == NULL || !address_equal(sender->address, hello->sender_address)))
		TRY(learn_of_sender(node, arena, hello, opening->position));

	sender = sender_of(node, hello);
	bool is_older = hello->incarnation < cluster->state->incarnation;
	if (sender != NULL ? member_is_cut_off(sender) : is_older)
		return error_os(arena,
				hello->incarnation > cluster->state->incarnation ? EPERM : EIDRM,
				"it was removed from this cluster");
	if (sender == NULL)
		return error_os(arena, EPERM, "it is not a member of this cluster");
	/* A survivor that missed the recovery may ask for the state, and nothing else. */
	if (hello->incarnation != cluster->state->incarnation &&
	    !(is_older && opening->kind == FRAME_STATE))
		return error_os(arena, EPERM, "it belongs to another incarnation of this cluster");
	return NULL;
}

static struct error *
check_hello(struct local_node *node, struct arena *arena, const struct hello *hello,
	    const struct frame *opening)
{
	struct cluster *cluster = node->cluster;
	if (!uuid_equal(hello->cluster_id, cluster->state->cluster_id))
		return error_os(arena, EPERM, "it belongs to another cluster");
	if (!uuid_equal(hello->receiver_host, node->host_id)) {
		struct error *error =
			error_os(arena, EPERM, "it wants another node, which had this address");
		/* That is to be expected while this node takes the other's place. */
		if (cluster_member(cluster, cluster->self)->state == MEMBER_JOINING)
			error->code = ERROR_BOOTSTRAPPING;
		return error;
	}
	/* A node that looks for a copy of itself at its former address may still listen there. */
	if (uuid_equal(hello->sender_host, node->host_id) &&
	    address_equal(hello->sender_address, node->config.broadcast))
		return error_new(arena, ERROR_BOOTSTRAPPING, "it is this node itself");
	TRY(check_sender(node, arena, hello, opening));
	if (hello->receiver_shard >= core_count())
		return error_os(arena, ESTALE, "this node now has %u shards", core_count());
	/* The shard that it wants may be a moment behind this one. */
	metadata_log_settle(node->log);
	return NULL;
}

static struct error *
consider(struct visitor *visitor, struct arena *arena, const struct frame *opening,
	 struct buffer *reply)
{
	struct local_node *node = visitor->gate->node;
	struct reader in = reader_of(opening->payload);
	uint8_t version = wire_choose_version(&in);
	if (version == 0)
		return error_new(arena, ERROR_CONFIG,
				 "no wire version in common: this node speaks %d to %d",
				 WIRE_VERSION_MIN, WIRE_VERSION_MAX);
	if (node->cluster->state->position == 0)
		return error_new(arena, ERROR_BOOTSTRAPPING, "this node is in no cluster yet");
	buffer_put_u8(reply, version);
	if (opening->kind == FRAME_JOIN)
		return membership_admit(node, arena, &in, reply);
	visitor->hello = hello_read(&in);
	if ((opening->kind != FRAME_HELLO && opening->kind != FRAME_STATE) || in.failed)
		return error_corrupt(arena, "its first frame is malformed");
	TRY(check_hello(node, arena, &visitor->hello, opening));
	if (opening->kind == FRAME_STATE)
		cluster_state_write(reply, node->log->state);
	else
		buffer_put_varint(reply, node->generation);
	return NULL;
}

static struct error *
interview(struct visitor *visitor, struct arena *arena, bool *is_member)
{
	struct frame opening;
	TRY(link_read_opening(visitor->socket, arena, deadline_after(OPENING_TIMEOUT), &opening));
	struct buffer reply = buffer_in(arena);
	struct error *refusal = consider(visitor, arena, &opening, &reply);
	TRY(link_answer_opening(visitor->socket, arena, refusal, buffer_slice(&reply)));
	*is_member = refusal == NULL && opening.kind == FRAME_HELLO;
	return refusal;
}

static void
adopt_on_shard(void *arg)
{
	struct visitor *visitor = arg;
	inbound_adopt(visitor->gate->node->shards[core_index()]->messaging, visitor->socket,
		      &visitor->hello);
}

static void
receive(void *arg)
{
	struct visitor *visitor = arg;
	SCOPED(arena_free) struct arena arena = {0};
	bool is_member = false;
	struct error *error = interview(visitor, &arena, &is_member);
	list_remove(&visitor->link);
	visitor->gate->visitor_count--;
	/* Nodes that wait for `manto init` ask each other all the time. */
	if (error != NULL && error->code != ERROR_BOOTSTRAPPING)
		note_refusal(visitor->gate, visitor->socket, error->message);
	if (is_member && !visitor->gate->node->stopping.is_set) {
		socket_disown(visitor->socket);
		core_call(visitor->hello.receiver_shard, adopt_on_shard, visitor);
	} else {
		socket_close(visitor->socket);
	}
	free(visitor);
}

static size_t
visitors_max(const struct gate *gate)
{
	if (gate->node->config.tls == NULL)
		return VISITORS_MAX;
	return MIN(MAX(budget_limit() / 16 / TLS_CONNECTION_BYTES_MAX, VISITORS_MIN), VISITORS_MAX);
}

static void
accept_visitors(void *arg)
{
	struct gate *gate = arg;
	for (struct socket *socket; (socket = listener_accept(gate->listener)) != NULL;) {
		if (gate->visitor_count >= visitors_max(gate) || gate->node->stopping.is_set) {
			note_refusal(gate, socket, "too many others have yet to say who they are");
			socket_close(socket);
			continue;
		}
		socket_accept_tls(socket, gate->node->config.tls, gate->plain_refusal);
		struct visitor *visitor = xcalloc(1, sizeof(*visitor));
		*visitor = (struct visitor){gate, socket};
		list_push_back(&gate->visitors, &visitor->link);
		gate->visitor_count++;
		wait_group_spawn(&gate->node->fibers, FIBER_FOREGROUND, receive, visitor);
	}
	listener_close(gate->listener);
	gate->listener = NULL;
}

struct error *
gate_open(struct local_node *node, struct arena *arena, struct gate **result)
{
	struct listener *listener;
	TRY(listener_open(arena, node->config.listen, &listener));
	struct gate *gate = *result = xcalloc(1, sizeof(*gate));
	*gate = (struct gate){node, listener};
	list_init(&gate->visitors);
	static const struct error needs_tls = {ERROR_CONFIG, "its cluster needs TLS between nodes"};
	gate->plain_refusal = link_refusal(&gate->arena, &needs_tls);
	counters_add(core_counters(), "internode_connections_refused", COUNTER_TOTAL,
		     &gate->refusals);
	wait_group_spawn(&node->fibers, FIBER_FOREGROUND, accept_visitors, gate);
	return NULL;
}

void
gate_shut(struct gate *gate)
{
	listener_shutdown(gate->listener);
	list_for_each(link, &gate->visitors)
		socket_shutdown(container_of(link, struct visitor, link)->socket);
}

void
gate_free(struct gate *gate)
{
	if (gate == NULL)
		return;
	counters_remove(core_counters(), gate, sizeof(*gate));
	arena_free(&gate->arena);
	free(gate);
}
