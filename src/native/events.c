#include "native/events.h"

#include "native/connection.h"
#include "native/message.h"
#include "native/response.h"
#include "native/wire/notation.h"
#include "query/service.h"

/* Events cannot be refused, so a client that is this far behind must reconnect and catch up. */
#define EVENT_BACKLOG_BYTES (4 * MIB)

static void
publish(struct native_shard *shard, enum event_type type, struct slice details)
{
	list_for_each(link, &shard->connections) {
		struct connection *connection = container_of(link, struct connection, link);
		if (!(connection->event_types & 1U << type))
			continue;
		struct envelope header = {.version = connection->version, .stream = EVENT_STREAM};
		size_t body_at = connection_begin(connection, &header, OPCODE_EVENT, 0);
		wire_put_string(&connection->encoder.envelopes, event_type_name(type));
		buffer_put(&connection->encoder.envelopes, details);
		connection_send(connection, body_at);
		if (connection->response_bytes > MAX(EVENT_BACKLOG_BYTES, shard->budget_bytes))
			connection_shutdown(connection);
	}
}

static void
on_schema(struct cluster_listener *listener, const struct schema_difference *difference)
{
	SCOPED(buffer_free) struct buffer details = {0};
	response_put_schema_change(&details, difference->change, difference->target,
				   difference->keyspace, difference->name);
	publish(container_of(listener, struct native_shard, listener), EVENT_SCHEMA_CHANGE,
		buffer_slice(&details));
}

static void
on_member(struct cluster_listener *listener, enum member_event event, node_id node)
{
	static const struct {
		enum event_type type;
		const char *change;
	} forms[] = {
		[MEMBER_EVENT_JOINED] = {EVENT_TOPOLOGY_CHANGE, "NEW_NODE"},
		[MEMBER_EVENT_REMOVED] = {EVENT_TOPOLOGY_CHANGE, "REMOVED_NODE"},
		[MEMBER_EVENT_UP] = {EVENT_STATUS_CHANGE, "UP"},
		[MEMBER_EVENT_DOWN] = {EVENT_STATUS_CHANGE, "DOWN"},
	};
	struct native_shard *shard = container_of(listener, struct native_shard, listener);
	const struct member *member = cluster_member(shard->service->cluster, node);
	/* Drivers know only of the nodes in the ring. */
	if (forms[event].type == EVENT_STATUS_CHANGE && member->state != MEMBER_NORMAL)
		return;
	SCOPED(buffer_free) struct buffer details = {0};
	wire_put_string(&details, forms[event].change);
	buffer_put_u8(&details, (uint8_t)member->address.length);
	buffer_put(&details, address_bytes(&member->address));
	buffer_put_be32(&details, member->native_port);
	publish(shard, forms[event].type, buffer_slice(&details));
}

/* Left open, they would fail every request. Closed, a driver that has a password logs in. */
static void
on_state(struct cluster_listener *listener, const struct cluster_state *before,
	 const struct cluster_state *after)
{
	if (before->schema->protection.level != PROTECTION_NONE ||
	    after->schema->protection.level == PROTECTION_NONE)
		return;
	struct native_shard *shard = container_of(listener, struct native_shard, listener);
	list_for_each(link, &shard->connections)
		connection_shutdown(container_of(link, struct connection, link));
}

void
events_start(struct native_shard *shard)
{
	shard->listener.on_state = on_state;
	shard->listener.on_schema = on_schema;
	shard->listener.on_member = on_member;
	cluster_listen(shard->service->cluster, &shard->listener);
}
