/* connection.h: one client. A fiber reads its requests; responses leave in batches. */
#pragma once
#include "native/shard.h"
#include "native/wire/decoder.h"
#include "native/wire/encoder.h"
#include "runtime/net.h"

/** With more unsent than this, a connection's requests are not read. */
#define CONNECTION_BACKLOG_BYTES (256 * KIB)

#define CONNECTION_OPTIONS_BYTES_MAX (4 * KIB)

struct connection {
	struct list link;
	struct native_shard *shard;
	struct socket *socket;
	struct address peer;
	bool surplus; /* Past the limit on connections: it is told so, and closed. */

	uint8_t version; /* 0 until STARTUP is accepted. */
	unsigned event_types;
	char *keyspace;
	struct buffer options; /* STARTUP's string map; empty if it was too long to keep. */
	uint64_t requests_total;

	struct wire_decoder decoder;
	size_t receiving_bytes; /* Taken from the shard's semaphore. */
	uint64_t receiving_deadline;
	uint64_t admission_deadline; /* For the requests of the last read; 0 until one waits. */
	size_t requests_in_flight;
	struct wait_queue progress; /* A request ended, or responses left. */

	struct wire_encoder encoder;
	struct core_hook flush;
	struct slice
		unsent; /* What the writer fiber is sending; it runs only while there is some. */
	size_t response_bytes;
	bool broken;
};

/** Serve @socket until either side ends the connection, and close it. Yields. */
void connection_serve(struct native_shard *shard, struct socket *socket, bool surplus);
/** Send what the socket takes at once, drop the rest, and end the connection. */
void connection_shutdown(struct connection *connection);

/** Start a response or an event. Append its body to encoder.envelopes, then send it. */
static inline size_t
connection_begin(struct connection *connection, const struct envelope *request, enum opcode opcode,
		 uint8_t flags)
{
	struct envelope header = {request->version, true, flags, opcode, request->stream};
	return wire_encoder_begin(&connection->encoder, &header);
}

void connection_send(struct connection *connection, size_t body_at);
