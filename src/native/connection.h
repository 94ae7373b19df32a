/*
 * connection.h: one client. It has no fiber: the shard's intake reads it, and responses leave in
 * batches from a hook.
 */
#pragma once
#include "native/shard.h"
#include "native/wire/decoder.h"
#include "native/wire/encoder.h"
#include "query/access/caller.h"
#include "runtime/mailbox.h"
#include "runtime/net.h"

/** With more unsent than this, a connection's requests are not read. */
#define CONNECTION_BACKLOG_BYTES (256 * KIB)

#define CONNECTION_OPTIONS_BYTES_MAX (4 * KIB)

enum connection_state {
	CONNECTION_AWAITING_INPUT,
	CONNECTION_AWAITING_ROOM,
	CONNECTION_PAUSED, /* Until responses leave. */
	CONNECTION_QUEUED,
	CONNECTION_IN_TURN,
};

enum connection_stage {
	STAGE_AWAITING_STARTUP,
	STAGE_AWAITING_LOGIN,
	STAGE_CHECKING_LOGIN,
	STAGE_READY,
};

struct connection {
	struct list link;
	struct native_shard *shard;
	struct socket *socket;
	struct address peer;
	bool surplus; /* Past the limit on connections: it is told so, and closed. */
	uint64_t opened_at;
	struct core_message *farewell;
	unsigned farewell_core;

	enum connection_stage stage;
	struct caller caller; /* It owns the name. */
	uint8_t version;      /* 0 until STARTUP is accepted. */
	unsigned event_types;
	char *keyspace;
	struct buffer options; /* STARTUP's string map; empty if it was too long to keep. */
	uint64_t requests_total;

	enum connection_state state;
	uint64_t state_since;
	struct list queue_link;
	struct socket_alert readable;
	struct wire_decoder decoder;
	size_t receiving_bytes;	  /* Taken from the shard's receiving_room. */
	uint64_t receiving_since; /* When it took them. */
	/* The next dated_bytes in the socket had arrived by dated_at. */
	size_t dated_bytes;
	uint64_t dated_at;
	uint64_t cut_short_arrival; /* If set: its turn ended with requests at hand, this old. */
	size_t requests_in_flight;
	bool input_ended;

	struct wire_encoder encoder;
	struct core_hook flush;
	struct socket_alert writable;
	struct slice unsent; /* The rest of the sealed responses. */
	bool awaits_writable;
	size_t response_bytes;
	uint64_t sending_since; /* Starts again at each step of progress. */
	size_t sent_in_step;
	bool broken;

	size_t buffer_bytes; /* As last counted. */
};

/** Serve @socket until either side ends the connection. Then post @farewell to @farewell_core. */
void connection_open(struct native_shard *shard, struct socket *socket, bool surplus,
		     unsigned farewell_core, struct core_message *farewell);
/** In its turn, once nothing is in flight or unsent. */
void connection_close(struct connection *connection);
/** Send what the socket takes at once, drop the rest, and end the connection. */
void connection_shutdown(struct connection *connection);

/** Put it in line for a turn, unless it is there or has one. */
void connection_enqueue(struct connection *connection);
/** Free its buffers as far as their contents allow. Not in the middle of its turn. */
void connection_shrink(struct connection *connection);
/** Bring the shard's and the core's accounts up to date. */
void connection_count_memory(struct connection *connection);

/** Start a response or an event. Append its body to encoder.envelopes, then send it. */
static inline size_t
connection_begin(struct connection *connection, const struct envelope *request, enum opcode opcode,
		 uint8_t flags)
{
	struct envelope header = {request->version, true, flags, opcode, request->stream};
	return wire_encoder_begin(&connection->encoder, &header);
}

void connection_send(struct connection *connection, size_t body_at);
/** Answer a request that is not run, in a version that the client can be expected to read. */
void connection_refuse(struct connection *connection, struct envelope request,
		       const struct error *error);
/** Send what the socket takes now, without waiting for the hook. */
void connection_flush(struct connection *connection);
