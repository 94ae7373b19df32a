#include "native/connection.h"

#include "native/exchange.h"
#include "native/response.h"
#include "native/wire/compression.h"
#include "runtime/runtime.h"

#define LARGE_REQUEST_BYTES (132 * KIB) /* More than any frame. */
#define ADMISSION_TIMEOUT (2 * SECOND)
#define RECEIVE_TIMEOUT (60 * SECOND)
#define SEND_TIMEOUT (60 * SECOND)
#define SEND_STEP_BYTES MIB
#define SURPLUS_TIMEOUT SECOND

enum {
	CONNECTION_REQUESTS_MAX = 1024
};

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

static void
finish_sending(struct connection *connection)
{
	size_t collected = connection->encoder.envelopes.len;
	connection->shard->response_bytes -= connection->response_bytes - collected;
	connection->response_bytes = collected;
	wire_encoder_trim(&connection->encoder);
	if (!wait_queue_is_empty(&connection->progress))
		wait_queue_wake_all(&connection->progress);
}

/* The writer fiber, for a client that is behind. A slow one is fine; a stalled one is dropped. */
static void
send_unsent(void *arg)
{
	struct connection *connection = arg;
	SCOPED(arena_free) struct arena arena = {0};
	while (connection->unsent.len > 0 && !connection->broken) {
		struct slice step = connection->unsent;
		step.len = MIN(step.len, SEND_STEP_BYTES);
		struct error *error = socket_write(connection->socket, &arena, step,
						   deadline_after(SEND_TIMEOUT));
		connection->unsent = slice_skip(connection->unsent, step.len);
		if (error != NULL) {
			log_debug("dropping a client: %s", error->message);
			connection->broken = true;
			socket_shutdown(connection->socket);
		}
	}
	connection->unsent = SLICE_NULL;
	finish_sending(connection);
	core_hook_arm(&connection->flush);
}

static void
flush(struct connection *connection)
{
	if (connection->unsent.len > 0 || connection->encoder.envelopes.len == 0)
		return;
	struct slice bytes = wire_encoder_seal(&connection->encoder);
	size_t sent = connection->broken ? bytes.len : socket_try_write(connection->socket, bytes);
	connection->unsent = slice_skip(bytes, sent);
	if (connection->unsent.len == 0)
		finish_sending(connection);
	else
		fiber_start(send_unsent, connection);
}

static void
run_flush_hook(struct core_hook *hook)
{
	flush(container_of(hook, struct connection, flush));
}

void
connection_shutdown(struct connection *connection)
{
	flush(connection);
	connection->broken = true;
	socket_shutdown(connection->socket);
}

/* Answer a request that is not run, in a version that the client can be expected to read. */
static void
refuse(struct connection *connection, struct envelope request, const struct error *error)
{
	if (connection->version != 0)
		request.version = connection->version;
	request.version = MIN(MAX(request.version, PROTOCOL_VERSION_MIN), PROTOCOL_VERSION_MAX);
	size_t body_at = connection_begin(connection, &request, OPCODE_ERROR, 0);
	response_put_error(&connection->encoder.envelopes, request.version, error);
	connection_send(connection, body_at);
	connection->shard->errors_total++;
	connection->shard->overloads_total += error->code == ERROR_OVERLOADED;
}

static bool
shard_has_room(const struct native_shard *shard)
{
	return shard->requests_in_flight < shard->requests_max &&
	       shard->request_bytes < shard->budget_bytes;
}

/* The requests that arrived together share one wait, so that a queue of them is shed quickly. */
static struct error *
admit(struct connection *connection, struct arena *arena)
{
	struct native_shard *shard = connection->shard;
	while (unlikely(!shard_has_room(shard))) {
		if (connection->admission_deadline == 0)
			connection->admission_deadline = deadline_after(ADMISSION_TIMEOUT);
		if (clock_monotonic_ns() >= connection->admission_deadline)
			return error_new(
				arena, ERROR_OVERLOADED,
				"Server is currently in an overloaded state and cannot accept "
				"more requests. This one was not run; retry it later");
		wait_queue_wait_until(&shard->request_ended, connection->admission_deadline);
	}
	if (unlikely(shard->stopping))
		return error_new(arena, ERROR_OVERLOADED, "Server is shutting down");
	return NULL;
}

static void
stop_receiving(struct connection *connection)
{
	if (unlikely(connection->receiving_bytes > 0)) {
		semaphore_release(&connection->shard->receiving, connection->receiving_bytes);
		connection->receiving_bytes = 0;
		connection->receiving_deadline = NO_DEADLINE;
	}
}

/* A large request takes its memory before it is read, and may not hold it for ever. */
static struct error *
reserve_receiving(struct connection *connection, struct arena *arena)
{
	size_t size = wire_decoder_awaited_bytes(&connection->decoder);
	if (likely(size <= LARGE_REQUEST_BYTES || connection->receiving_bytes > 0))
		return NULL;
	if (!semaphore_acquire_until(&connection->shard->receiving, size,
				     deadline_after(RECEIVE_TIMEOUT)))
		return error_new(arena, ERROR_OVERLOADED,
				 "No room to receive a request of %zu bytes; retry it later", size);
	connection->receiving_bytes = size;
	connection->receiving_deadline = deadline_after(RECEIVE_TIMEOUT);
	return NULL;
}

/* False at the end of the stream. */
static bool
receive(struct connection *connection, struct arena *arena)
{
	/* With nothing more to come, the client need not wait for the other connections' turn. */
	if (connection->requests_in_flight == 0)
		flush(connection);
	size_t capacity, count;
	uint8_t *space = wire_decoder_space(&connection->decoder, &capacity);
	struct error *error = socket_read(connection->socket, arena, space, capacity,
					  connection->receiving_deadline, &count);
	if (error != NULL) {
		log_debug("dropping a client: %s", error->message);
		return false;
	}
	wire_decoder_received(&connection->decoder, count);
	connection->admission_deadline = 0;
	return count > 0;
}

static void
handle(struct connection *connection, struct arena *arena, const struct envelope *envelope,
       enum wire_decoded decoded)
{
	struct error *error = decoded == WIRE_OVERSIZED
				      ? envelope_too_big(arena, envelope->body.len,
							 connection->shard->request_bytes_max)
				      : admit(connection, arena);
	if (likely(error == NULL)) {
		exchange_start(connection, envelope);
	} else {
		refuse(connection, *envelope, error);
		arena_reset(arena);
	}
	stop_receiving(connection);
}

/* Returns when the stream ends, or with what makes it impossible to go on. */
static struct error *
read_requests(struct connection *connection, struct arena *arena, struct envelope *envelope)
{
	while (!connection->broken) {
		if (unlikely(connection->requests_in_flight >= CONNECTION_REQUESTS_MAX ||
			     connection->response_bytes > CONNECTION_BACKLOG_BYTES)) {
			wait_queue_wait(&connection->progress);
			continue;
		}
		enum wire_decoded decoded;
		TRY(wire_decoder_next(&connection->decoder, arena, envelope, &decoded));
		if (decoded == WIRE_NEED_MORE) {
			TRY(reserve_receiving(connection, arena));
			if (!receive(connection, arena))
				break;
		} else if (unlikely(connection->surplus)) {
			return error_new(arena, ERROR_OVERLOADED,
					 "Too many connections; close some, or raise "
					 "native_transport_max_concurrent_connections");
		} else {
			handle(connection, arena, envelope, decoded);
		}
		fiber_maybe_yield();
	}
	return NULL;
}

void
connection_serve(struct native_shard *shard, struct socket *socket, bool surplus)
{
	struct connection connection = {
		.shard = shard,
		.socket = socket,
		.peer = socket_peer_address(socket),
		.surplus = surplus,
		.decoder.body_bytes_max = surplus ? KIB : shard->request_bytes_max,
		.receiving_deadline = surplus ? deadline_after(SURPLUS_TIMEOUT) : NO_DEADLINE,
		.flush.run = run_flush_hook,
	};
	list_push_back(&shard->connections, &connection.link);
	shard->open_connections++;

	SCOPED(arena_free) struct arena arena = {0};
	struct envelope envelope;
	struct error *error = read_requests(&connection, &arena, &envelope);
	connection.event_types = 0;
	if (error != NULL)
		refuse(&connection, envelope, error);
	wire_decoder_free(&connection.decoder);
	stop_receiving(&connection);
	while (connection.requests_in_flight > 0 || connection.response_bytes > 0)
		wait_queue_wait(&connection.progress);

	shard->open_connections--;
	list_remove(&connection.link);
	core_hook_disarm(&connection.flush);
	socket_close(socket);
	wire_encoder_free(&connection.encoder);
	free(connection.keyspace);
	buffer_free(&connection.options);
}
