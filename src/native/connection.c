#include "native/connection.h"

#include "native/response.h"
#include "runtime/budget.h"
#include "runtime/runtime.h"

#define SEND_STEP_BYTES (256 * KIB)
#define IDLE_CONNECTION_BYTES KIB /* With its socket and its STARTUP options. */

static size_t
resident_size(const struct buffer *buffer)
{
	/* A large buffer has doubled, and its end is untouched. */
	return MIN(buffer->capacity, buffer->len + CONNECTION_BACKLOG_BYTES);
}

static void
set_buffer_bytes(struct connection *connection, size_t bytes)
{
	struct native_shard *shard = connection->shard;
	shard->buffer_bytes += MIN(bytes, shard->budget_bytes) -
			       MIN(connection->buffer_bytes, shard->budget_bytes);
	budget_add(MEMORY_CONNECTIONS, (ptrdiff_t)(bytes - connection->buffer_bytes));
	connection->buffer_bytes = bytes;
	budget_add(MEMORY_REQUESTS,
		   (ptrdiff_t)(shard->request_bytes - shard->declared_request_bytes));
	shard->declared_request_bytes = shard->request_bytes;
}

void
connection_count_memory(struct connection *connection)
{
	const struct wire_decoder *decoder = &connection->decoder;
	size_t input = decoder->received.capacity + decoder->plain.capacity + decoder->pieces.len;
	set_buffer_bytes(connection, input - MIN(input, connection->receiving_bytes) +
					     resident_size(&connection->encoder.envelopes) +
					     resident_size(&connection->encoder.sealed));
}

void
connection_shrink(struct connection *connection)
{
	if (connection->state != CONNECTION_IN_TURN)
		wire_decoder_shrink(&connection->decoder);
	if (connection->response_bytes == 0)
		wire_encoder_free(&connection->encoder);
	connection_count_memory(connection);
}

void
connection_enqueue(struct connection *connection)
{
	struct native_shard *shard = connection->shard;
	if (connection->state == CONNECTION_QUEUED || connection->state == CONNECTION_IN_TURN)
		return;
	/* A client that was held back for its own reasons has not waited for the shard. */
	if (connection->state != CONNECTION_AWAITING_INPUT)
		connection->dated_bytes = 0;
	connection->state = CONNECTION_QUEUED;
	/* An alert comes straight from the poll, which may have slept. */
	connection->state_since =
		shard->queue_length++ == 0 ? clock_refresh() : clock_monotonic_ns();
	list_remove(&connection->queue_link);
	list_push_back(&shard->queue, &connection->queue_link);
	wait_queue_wake_one(&shard->queue_filled);
}

static void
on_readable(struct socket_alert *alert)
{
	connection_enqueue(container_of(alert, struct connection, readable));
}

void
connection_send(struct connection *connection, size_t body_at)
{
	wire_encoder_end(&connection->encoder, body_at);
	size_t size = connection->encoder.envelopes.len - body_at + ENVELOPE_HEADER_BYTES;
	connection->response_bytes += size;
	connection->shard->response_bytes += size;
	if (!connection->flush.armed)
		core_hook_arm(&connection->flush);
}

void
connection_refuse(struct connection *connection, struct envelope request, const struct error *error)
{
	if (connection->version != 0)
		request.version = connection->version;
	request.version = MIN(MAX(request.version, PROTOCOL_VERSION_MIN), PROTOCOL_VERSION_MAX);
	size_t body_at = connection_begin(connection, &request, OPCODE_ERROR, 0);
	response_put_error(&connection->encoder.envelopes, request.version, error);
	connection_send(connection, body_at);
	shard_count_error(connection->shard, error);
}

static void
finish_sending(struct connection *connection)
{
	struct native_shard *shard = connection->shard;
	size_t collected = connection->encoder.envelopes.len;
	shard->response_bytes -= connection->response_bytes - collected;
	connection->response_bytes = collected;
	wire_encoder_trim(&connection->encoder);
	if (unlikely(shard_is_crowded(shard, CROWDING_SOME)))
		connection_shrink(connection);
	if (unlikely(!wait_queue_is_empty(&shard->room_freed)))
		wait_queue_wake_all(&shard->room_freed);
	if (unlikely(connection->state == CONNECTION_PAUSED))
		connection_enqueue(connection);
}

static void
on_writable(struct socket_alert *alert)
{
	struct connection *connection = container_of(alert, struct connection, writable);
	connection->awaits_writable = false;
	core_hook_arm(&connection->flush);
}

static void
break_off(struct connection *connection)
{
	connection->broken = true;
	socket_shutdown(connection->socket);
	connection_enqueue(connection);
	on_writable(&connection->writable);
}

static void
send_unsent(struct connection *connection)
{
	size_t sent = connection->broken ? connection->unsent.len
					 : socket_try_write(connection->socket, connection->unsent);
	connection->unsent = slice_skip(connection->unsent, sent);
	if (likely(connection->unsent.len == 0)) {
		finish_sending(connection);
		return;
	}
	if (socket_is_broken(connection->socket)) {
		break_off(connection);
		return;
	}
	connection->sent_in_step += sent;
	if (connection->sent_in_step >= SEND_STEP_BYTES) {
		connection->sent_in_step = 0;
		connection->sending_since = clock_monotonic_ns();
	}
	connection->awaits_writable = true;
	socket_alert_when(connection->socket, SOCKET_WRITING, &connection->writable);
}

void
connection_flush(struct connection *connection)
{
	if (unlikely(connection->unsent.len > 0) && !connection->awaits_writable)
		send_unsent(connection);
	if (connection->unsent.len == 0 && connection->encoder.envelopes.len > 0) {
		connection->unsent = wire_encoder_seal(&connection->encoder);
		connection->sending_since = clock_monotonic_ns();
		connection->sent_in_step = 0;
		send_unsent(connection);
	}
	connection_count_memory(connection);
}

static void
run_flush_hook(struct core_hook *hook)
{
	connection_flush(container_of(hook, struct connection, flush));
}

void
connection_shutdown(struct connection *connection)
{
	connection_flush(connection);
	break_off(connection);
	connection_flush(connection);
}

void
connection_open(struct native_shard *shard, struct socket *socket, bool surplus,
		unsigned farewell_core, struct core_message *farewell)
{
	struct connection *connection = xmalloc(sizeof(*connection));
	*connection = (struct connection){
		.shard = shard,
		.socket = socket,
		.peer = socket_peer_address(socket),
		.surplus = surplus,
		.farewell = farewell,
		.farewell_core = farewell_core,
		.state_since = clock_monotonic_ns(),
		.opened_at = clock_monotonic_ns(),
		.readable.run = on_readable,
		.decoder.body_bytes_max = surplus ? KIB : shard->request_bytes_max,
		.flush.run = run_flush_hook,
		.writable.run = on_writable,
	};
	list_init(&connection->queue_link);
	list_push_back(&shard->connections, &connection->link);
	shard->open_connections++;
	budget_add(MEMORY_CONNECTIONS, IDLE_CONNECTION_BYTES);
	socket_alert_when(socket, SOCKET_READING, &connection->readable);
}

void
connection_close(struct connection *connection)
{
	ASSERT(connection->requests_in_flight == 0 && connection->response_bytes == 0);
	set_buffer_bytes(connection, 0);
	budget_add(MEMORY_CONNECTIONS, -(ptrdiff_t)IDLE_CONNECTION_BYTES);
	connection->shard->open_connections--;
	list_remove(&connection->link);
	core_hook_disarm(&connection->flush);
	socket_close(connection->socket);
	core_post(connection->farewell_core, connection->farewell);
	wire_encoder_free(&connection->encoder);
	free(connection->keyspace);
	free((char *)connection->caller.name);
	buffer_free(&connection->options);
	free(connection);
}
