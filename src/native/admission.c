#include "native/admission.h"

#include "runtime/budget.h"

#define PATIENCE (2 * SECOND)
/* With a standing queue, every request that ran would have waited for all the patience there is. */
#define PATIENCE_WHEN_SWAMPED (250 * MILLISECOND)
#define LARGE_INPUT_BYTES (132 * KIB) /* More than any frame. */
#define LARGE_INPUT_BYTES_WHEN_TIGHT (4 * KIB)

enum {
	/* These run whatever the process holds, so that a node is never locked out. */
	REQUESTS_WHEN_EXHAUSTED = 32,
};

/* Short, since a swamped node sends it many times for each result. */
#define REFUSAL_TEXT "Too busy; not run"
#define REFUSAL_BYTES                                                                              \
	(ENVELOPE_HEADER_BYTES + sizeof(int32_t) + sizeof(int16_t) + sizeof(REFUSAL_TEXT) - 1)

static const struct error overloaded = {ERROR_OVERLOADED, REFUSAL_TEXT};
static const struct error stopping = {ERROR_OVERLOADED, "Server is shutting down"};

static uint64_t
deadline_for(const struct native_shard *shard, uint64_t arrived_at)
{
	return arrived_at + (shard->is_swamped ? PATIENCE_WHEN_SWAMPED : PATIENCE);
}

bool
admission_is_too_late(const struct native_shard *shard, uint64_t arrived_at)
{
	return clock_monotonic_ns() >= deadline_for(shard, arrived_at);
}

static bool
has_room(const struct native_shard *shard)
{
	return shard->requests_in_flight < shard->requests_max &&
	       shard->request_bytes < shard->budget_bytes &&
	       !shard_is_crowded(shard, CROWDING_FULL) &&
	       (shard->requests_in_flight < REQUESTS_WHEN_EXHAUSTED || !budget_is_exhausted());
}

/* A driver takes a refused handshake or heartbeat for a dead node, and they cost nothing. */
static bool
is_upkeep(uint8_t opcode)
{
	return opcode == OPCODE_STARTUP || opcode == OPCODE_OPTIONS || opcode == OPCODE_REGISTER;
}

/*
 * At ten times its capacity, a shard refuses nine requests for each that it runs. So the others at
 * hand get a copy of the first refusal, and only their headers are looked at.
 */
static NOINLINE void
shed(struct connection *connection, const struct envelope *request)
{
	struct buffer *out = &connection->encoder.envelopes;
	size_t first_at = out->len;
	connection_refuse(connection, *request, &overloaded);
	uint8_t refusal[REFUSAL_BYTES];
	ASSERT(out->len - first_at == sizeof(refusal));
	memcpy(refusal, out->data + first_at, sizeof(refusal));

	struct slice ahead = wire_decoder_ahead(&connection->decoder);
	size_t passed = 0, count = 0;
	for (; ahead.len - passed >= ENVELOPE_HEADER_BYTES; count++) {
		const uint8_t *header = ahead.ptr + passed;
		size_t size =
			ENVELOPE_HEADER_BYTES + (size_t)load_be32(header + ENVELOPE_LENGTH_AT);
		if (size > ahead.len - passed || header[0] != request->version ||
		    is_upkeep(header[ENVELOPE_OPCODE_AT]))
			break;
		uint8_t *copy =
			memcpy(buffer_extend(out, sizeof(refusal)), refusal, sizeof(refusal));
		memcpy(copy + ENVELOPE_STREAM_AT, header + ENVELOPE_STREAM_AT, sizeof(int16_t));
		passed += size;
	}
	wire_decoder_skip(&connection->decoder, passed);
	connection->response_bytes += count * sizeof(refusal);
	connection->shard->response_bytes += count * sizeof(refusal);
	connection->shard->errors_total += count;
	connection->shard->overloads_total += count;
}

bool
admit_request(struct connection *connection, const struct envelope *request, uint64_t arrived_at)
{
	struct native_shard *shard = connection->shard;
	for (;;) {
		if (unlikely(shard->stopping)) {
			connection_refuse(connection, *request, &stopping);
			return false;
		}
		bool is_late = admission_is_too_late(shard, arrived_at);
		if (likely(!is_late && has_room(shard)) || is_upkeep(request->opcode))
			return true;
		if (is_late) {
			shed(connection, request);
			return false;
		}
		if (shard_is_crowded(shard, CROWDING_FULL))
			wait_queue_wake_all(&shard->warden_wanted);
		wait_queue_wait_until(&shard->room_freed, deadline_for(shard, arrived_at));
	}
}

static bool
take_receiving_room(struct connection *connection)
{
	size_t size = wire_decoder_awaited_bytes(&connection->decoder);
	if (size > connection->shard->receiving_room)
		return false;
	connection->shard->receiving_room -= size;
	connection->receiving_bytes = size;
	connection->receiving_since = clock_monotonic_ns();
	budget_add(MEMORY_REQUESTS, (ptrdiff_t)size);
	return true;
}

void
release_large_input(struct connection *connection)
{
	struct native_shard *shard = connection->shard;
	shard->receiving_room += connection->receiving_bytes;
	budget_add(MEMORY_REQUESTS, -(ptrdiff_t)connection->receiving_bytes);
	connection->receiving_bytes = 0;
	for (struct connection *next;
	     (next = list_first(&shard->awaiting_room, struct connection, queue_link)) != NULL &&
	     take_receiving_room(next);)
		connection_enqueue(next);
}

bool
admit_large_input(struct connection *connection)
{
	struct native_shard *shard = connection->shard;
	size_t size = wire_decoder_awaited_bytes(&connection->decoder);
	if (unlikely(connection->receiving_bytes > 0)) {
		if (size > 0 && size <= connection->receiving_bytes)
			return true;
		release_large_input(connection);
	}
	if (likely(size <= LARGE_INPUT_BYTES_WHEN_TIGHT) ||
	    (size <= LARGE_INPUT_BYTES && !shard_is_crowded(shard, CROWDING_TIGHT)))
		return true;
	return list_is_empty(&shard->awaiting_room) && take_receiving_room(connection);
}
