/*
 * messaging.h: requests from one shard to a shard of any member, this node included.
 *
 * Each shard has its own connections, and writes to each once per batch. Messages may be lost,
 * and are never repeated. A receiver first catches up with the sender's position in the log.
 *
 * The errors that messaging itself gives are told apart by os_error:
 *   ETIMEDOUT     no reply by the deadline; the handler may have run, or may yet
 *   ECONNRESET    the connection broke; likewise
 *   ECONNREFUSED  not sent, or the node is starting or stopping
 *   ENOBUFS       not sent or not handled: too much is queued (the code is Overloaded)
 *   ESTALE        not handled: placement or shards changed. Call cluster_refresh() and plan anew
 * A handler's error arrives with its code, message, os_error and the fields of a timeout.
 */
#pragma once
#include "cluster/cluster.h"

enum {
	VERB_FIRST_FREE = 16, /* Those below are cluster/'s own. The numbers are on the wire. */
	VERB_COUNT = 64,
	MESSAGE_MAX_BYTES = 64 << 20,
};

struct destination {
	node_id node;
	uint16_t shard;
	uint16_t shard_count; /* What shard was worked out from; 0 if it does not matter. */
};

/** The shard of @node that owns a partition or token. */
static inline struct destination
destination_of(const struct cluster *cluster, node_id node, struct slice partition)
{
	uint16_t shards = cluster->peers[node].shard_count;
	return (struct destination){
		node, (uint16_t)partition_shard(cluster->partitioner, partition, shards), shards};
}

struct message {
	node_id sender;
	uint64_t position;    /* The sender's, in the metadata log. */
	uint64_t deadline;    /* On this host's clock: when the sender gives up. */
	struct slice payload; /* In the handler's arena. Checksummed, but check it all the same. */
	uint64_t epoch;	      /* The sender's, when it was sent. */
};

/** Runs in its own fiber and may yield. @reply is empty at first and lives in @arena. */
typedef struct error *message_handler_fn(void *context, struct arena *arena,
					 const struct message *message, struct buffer *reply);

enum handler_flags {
	/* Refuse with ESTALE a sender that had not seen the latest placement, and hold that. */
	HANDLER_NEEDS_PLACEMENT = 1 << 0,
	/* Do not catch up with the sender first. */
	HANDLER_ANY_POSITION = 1 << 1,
};

/** On each shard. After cluster_stop() no handler runs. */
void messaging_register(struct cluster *cluster, unsigned verb, unsigned flags,
			message_handler_fn *handler, void *context);

/** Embed it and set on_reply. It stays in place until that is called or it is cancelled. */
struct outgoing {
	/*
	 * Called once, never from within messaging_request(), with the reply or an error. Both last
	 * only for the call. Must not yield. May send, and may free the request.
	 */
	void (*on_reply)(struct outgoing *request, struct slice reply, const struct error *error);

	uint64_t id;
	uint64_t deadline;
	struct channel *channel;
	int failure;
	uint64_t trace; /* The id of the sender's, or 0. It may end before the reply. */
};

/** Copies @payload. The deadline is kept to within 10 ms. Does not yield. */
void messaging_request(struct cluster *cluster, struct destination to, unsigned verb,
		       struct slice payload, uint64_t deadline, struct outgoing *request);
/** Forget a request whose on_reply has not been called. Harmless if it has. */
void messaging_cancel(struct cluster *cluster, struct outgoing *request);
/** One way: nobody hears what came of it. Does not yield. */
void messaging_send(struct cluster *cluster, struct destination to, unsigned verb,
		    struct slice payload, uint64_t deadline);
/** A request and its reply, in @arena. Yields. */
MUST_USE struct error *messaging_call(struct cluster *cluster, struct arena *arena,
				      struct destination to, unsigned verb, struct slice payload,
				      uint64_t deadline, struct slice *reply);
