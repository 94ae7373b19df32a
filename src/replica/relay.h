/*
 * relay.h: sending a write to another data centre once, for one replica there to pass on.
 *
 * That replica answers the request. Each of the others tells the coordinator itself, with a
 * VERB_RELAY_ANSWER: the ticket, and a byte that is 1 if the write is durable.
 */
#pragma once
#include "replica/message.h"

struct replica;

struct relay {
	uint64_t ticket;
	node_id coordinator;
	uint16_t coordinator_shard;
	struct slice token;
	const node_id *others;
	size_t other_count;
	struct slice message;
	uint64_t epoch; /* The coordinator's. */
};

/** The payload of a VERB_RELAY. */
void relay_write(struct buffer *out, const struct relay *relay);
/** The message_handler_fn for VERB_RELAY, with the replica as its context. */
MUST_USE struct error *relay_handle(void *context, struct arena *arena,
				    const struct message *message, struct buffer *reply);
