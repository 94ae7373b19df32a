#include "native/warden.h"

#include "native/connection.h"
#include "query/access/login.h"
#include "query/service.h"
#include "runtime/runtime.h"
#include "runtime/tls.h"

#define PERIOD SECOND
#define PERIOD_WHEN_FULL (50 * MILLISECOND)
#define STALL_TIMEOUT (60 * SECOND)
#define STALL_TIMEOUT_WHEN_FULL (250 * MILLISECOND)
#define SURPLUS_TIMEOUT SECOND
#define HANDSHAKE_TIMEOUT (20 * SECOND)
#define LOGIN_TIMEOUT (60 * SECOND)
#define IDLE_TIME (5 * SECOND) /* After which a connection gives up its buffers. */

static uint64_t
time_since(uint64_t then)
{
	return clock_monotonic_ns() - then;
}

/* For how long it has held memory that only its client, or other clients, can free. */
static uint64_t
stall_time(const struct connection *connection, bool is_full)
{
	uint64_t sending = connection->unsent.len > 0 ? time_since(connection->sending_since) : 0;
	uint64_t receiving = 0;
	if (connection->state == CONNECTION_AWAITING_ROOM)
		receiving = time_since(connection->state_since);
	else if (connection->receiving_bytes > 0)
		receiving = is_full ? 0 : time_since(connection->receiving_since);
	else if (is_full && connection->state == CONNECTION_AWAITING_INPUT &&
		 connection->buffer_bytes > 0 && connection->response_bytes == 0)
		receiving = time_since(connection->state_since);
	return MAX(sending, receiving);
}

static void
drop(struct connection *connection)
{
	static const struct error no_room = {
		ERROR_OVERLOADED, "No room to receive a request of this size; retry it later"};
	log_debug("dropping the stalled client %s", address_format(connection->peer).text);
	connection->shard->dropped_total++;
	if (connection->state == CONNECTION_AWAITING_ROOM)
		connection_refuse(connection, wire_decoder_awaited_header(&connection->decoder),
				  &no_room);
	connection_shutdown(connection);
	connection_shrink(connection);
}

static bool
has_outstayed(const struct connection *connection)
{
	uint64_t age = time_since(connection->opened_at);
	return (connection->surplus && age >= SURPLUS_TIMEOUT) ||
	       (socket_is_in_handshake(connection->socket) && age >= HANDSHAKE_TIMEOUT) ||
	       (connection->stage != STAGE_READY && age >= LOGIN_TIMEOUT &&
		access_requires_login(connection->shard->service->access));
}

static void
inspect(struct connection *connection, bool was_full)
{
	/* Once it is full, room is made for a while to come. */
	bool is_full = was_full && shard_is_crowded(connection->shard, CROWDING_TIGHT);
	if (connection->buffer_bytes > 0 &&
	    (is_full || time_since(connection->state_since) >= IDLE_TIME))
		connection_shrink(connection);
	if (connection->broken)
		return;
	if (stall_time(connection, false) >= STALL_TIMEOUT ||
	    (is_full && stall_time(connection, true) >= STALL_TIMEOUT_WHEN_FULL))
		drop(connection);
	else if (has_outstayed(connection))
		connection_shutdown(connection);
}

void
warden_run(void *arg)
{
	struct native_shard *shard = arg;
	uint64_t counted_at = clock_monotonic_ns(), run = 0, refused = 0;
	while (!shard->closing) {
		if (time_since(counted_at) >= PERIOD) {
			shard->is_swamped =
				shard->overloads_total - refused > shard->requests_total - run;
			counted_at = clock_monotonic_ns();
			run = shard->requests_total;
			refused = shard->overloads_total;
		}
		bool is_full = shard_is_crowded(shard, CROWDING_FULL);
		list_for_each(link, &shard->connections)
			inspect(container_of(link, struct connection, link), is_full);
		wait_queue_wake_all(&shard->room_freed);
		if (is_full)
			fiber_sleep(PERIOD_WHEN_FULL);
		else
			wait_queue_wait_until(&shard->warden_wanted, deadline_after(PERIOD));
	}
}
