#include "native/intake.h"

#include "native/admission.h"
#include "native/exchange.h"
#include "native/wire/compression.h"
#include "runtime/runtime.h"

/* The connections in line share this much for a turn each, so that a round is short. */
#define ROUND_BYTES (256 * KIB)
#define TURN_BYTES_MIN (4 * KIB)
#define ROUND_TIME (20 * MILLISECOND)
#define TURN_TIME_MIN (100 * MICROSECOND)
#define SLOW_DRAIN (100 * MILLISECOND)
#define TIGHT_BACKLOG_BYTES (16 * KIB)
#define SHEDDING_TURN_BYTES (256 * KIB)

enum {
	CONNECTION_REQUESTS_MAX = 1024
};

struct turn {
	struct connection *connection;
	struct arena *arena;
	struct envelope envelope;
	uint64_t arrived_at; /* The requests at hand arrived no later. */
	uint64_t ends_at;
	bool has_read;
	bool is_over;
	enum connection_state next_state;
};

static void
end_turn(struct turn *turn, enum connection_state next_state)
{
	turn->is_over = true;
	turn->next_state = next_state;
}

static bool
must_pause(struct connection *connection)
{
	if (unlikely(connection->requests_in_flight >= CONNECTION_REQUESTS_MAX))
		return true;
	if (likely(connection->response_bytes <= TIGHT_BACKLOG_BYTES &&
		   connection->unsent.len == 0))
		return false;
	if (connection->response_bytes <= CONNECTION_BACKLOG_BYTES &&
	    !shard_is_crowded(connection->shard, CROWDING_TIGHT))
		return false;
	connection_flush(connection);
	return connection->unsent.len > 0;
}

/* Refusing costs so little that it needs large reads, or system calls would be most of it. */
static size_t
turn_bytes(struct turn *turn)
{
	struct connection *connection = turn->connection;
	const struct native_shard *shard = connection->shard;
	connection->decoder.room_wanted = 0;
	if (unlikely(connection->receiving_bytes > 0))
		return SIZE_MAX;
	if (unlikely(shard_is_crowded(shard, CROWDING_TIGHT)))
		return TURN_BYTES_MIN;
	if (unlikely(admission_is_too_late(shard, turn->arrived_at)))
		return connection->decoder.room_wanted = SHEDDING_TURN_BYTES;
	return MAX(ROUND_BYTES / (shard->queue_length + 1), TURN_BYTES_MIN);
}

/*
 * What does not fit in the socket waits at the client, where we cannot tell its age or refuse it.
 */
static void
uncover_backlog(struct connection *connection)
{
	const struct native_shard *shard = connection->shard;
	size_t fair_share = 2 * shard->budget_bytes / (shard->queue_length + 1);
	socket_widen(connection->socket, MIN(4 * connection->dated_bytes, fair_share));
}

/*
 * Requests wait in the socket, where they take none of our memory. To know for how long, we note
 * how many bytes a read left behind, and when.
 */
static void
receive(struct turn *turn)
{
	struct connection *connection = turn->connection;
	bool is_dated = connection->dated_bytes > 0;
	if (is_dated)
		turn->arrived_at = connection->dated_at;
	size_t most = turn_bytes(turn), capacity, count;
	uint8_t *space = wire_decoder_space(&connection->decoder, &capacity);
	capacity = MIN(capacity, is_dated ? MIN(most, connection->dated_bytes) : most);
	connection->input_ended = !socket_try_read(connection->socket, space, capacity, &count);
	wire_decoder_received(&connection->decoder, count);
	turn->has_read = true;

	/* Under TLS, fewer bytes come out than were waiting. */
	if (is_dated)
		connection->dated_bytes = count < capacity ? 0 : connection->dated_bytes - count;
	if (count == capacity && connection->dated_bytes == 0) {
		connection->dated_bytes = socket_unread_bytes(connection->socket);
		if (is_dated && clock_monotonic_ns() - connection->dated_at >= SLOW_DRAIN)
			uncover_backlog(connection);
		connection->dated_at = clock_monotonic_ns();
	}
}

static void
handle(struct turn *turn, enum wire_decoded decoded)
{
	struct connection *connection = turn->connection;
	if (unlikely(decoded == WIRE_OVERSIZED))
		connection_refuse(connection, turn->envelope,
				  envelope_too_big(turn->arena, turn->envelope.body.len,
						   connection->shard->request_bytes_max));
	else if (likely(admit_request(connection, &turn->envelope, turn->arrived_at)))
		exchange_start(connection, &turn->envelope);
	if (unlikely(connection->receiving_bytes > 0))
		release_large_input(connection);
}

/* An error makes it impossible to go on. */
static struct error *
read_requests(struct turn *turn)
{
	struct connection *connection = turn->connection;
	while (!turn->is_over && !connection->broken && !connection->input_ended) {
		if (unlikely(must_pause(connection))) {
			end_turn(turn, CONNECTION_PAUSED);
			break;
		}
		enum wire_decoded decoded;
		TRY(wire_decoder_next(&connection->decoder, turn->arena, &turn->envelope,
				      &decoded));
		if (likely(decoded != WIRE_NEED_MORE)) {
			if (unlikely(connection->surplus))
				return error_new(turn->arena, ERROR_OVERLOADED,
						 "Too many connections; close some, or raise "
						 "native_transport_max_concurrent_connections");
			handle(turn, decoded);
			fiber_run_hastened();
			fiber_maybe_yield();
			if (unlikely(clock_monotonic_ns() >= turn->ends_at) &&
			    connection->shard->queue_length > 0) {
				connection->cut_short_arrival = turn->arrived_at;
				end_turn(turn, CONNECTION_AWAITING_INPUT);
			}
		} else if (unlikely(!admit_large_input(connection))) {
			end_turn(turn, CONNECTION_AWAITING_ROOM);
		} else if (turn->has_read) {
			end_turn(turn, CONNECTION_AWAITING_INPUT);
		} else {
			receive(turn);
		}
	}
	return NULL;
}

static void
wait_for_next_turn(struct connection *connection, enum connection_state state)
{
	struct native_shard *shard = connection->shard;
	connection->state = state;
	connection->state_since = clock_monotonic_ns();
	if (unlikely(shard_is_crowded(shard, CROWDING_SOME)))
		connection_shrink(connection);
	/* With nothing more to come, the client need not wait for the other connections' turn. */
	if (connection->requests_in_flight == 0)
		connection_flush(connection);
	else
		connection_count_memory(connection);
	if (unlikely(connection->cut_short_arrival != 0))
		connection_enqueue(connection);
	else if (connection->state == CONNECTION_AWAITING_INPUT)
		socket_alert_when(connection->socket, SOCKET_READING, &connection->readable);
	else if (connection->state == CONNECTION_AWAITING_ROOM)
		list_push_back(&shard->awaiting_room, &connection->queue_link);
}

static void
wind_down(struct connection *connection)
{
	connection->input_ended = true;
	connection->event_types = 0;
	connection->cut_short_arrival = 0;
	wire_decoder_free(&connection->decoder);
	release_large_input(connection);
	if (connection->requests_in_flight == 0 && connection->response_bytes == 0)
		connection_close(connection);
	else
		wait_for_next_turn(connection, CONNECTION_PAUSED);
}

static void
take_turn(struct connection *connection, struct arena *arena)
{
	uint64_t length = MAX(ROUND_TIME / (connection->shard->queue_length + 1), TURN_TIME_MIN);
	struct turn turn = {connection, arena,
			    .arrived_at = connection->cut_short_arrival ?: connection->state_since,
			    .ends_at = clock_monotonic_ns() + length};
	connection->cut_short_arrival = 0;
	connection->state = CONNECTION_IN_TURN;
	struct error *error = read_requests(&turn);
	if (unlikely(error != NULL))
		connection_refuse(connection, turn.envelope, error);
	if (likely(turn.is_over && !connection->broken))
		wait_for_next_turn(connection, turn.next_state);
	else
		wind_down(connection);
}

void
intake_run(void *arg)
{
	struct native_shard *shard = arg;
	SCOPED(arena_free) struct arena arena = {0};
	while (!shard->closing) {
		struct connection *next = list_first(&shard->queue, struct connection, queue_link);
		if (next == NULL) {
			wait_queue_wait(&shard->queue_filled);
			continue;
		}
		list_remove(&next->queue_link);
		shard->queue_length--;
		take_turn(next, &arena);
		if (unlikely(arena.bytes_held > 0))
			arena_free(&arena);
		fiber_maybe_yield();
	}
}
