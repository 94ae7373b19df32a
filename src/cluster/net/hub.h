/* hub.h: one shard's connections, requests and handlers. Private to cluster/. */
#pragma once
#include "cluster/local.h"
#include "cluster/messaging.h"
#include "cluster/net/link.h"
#include "runtime/budget.h"

/** How much may wait in one connection, or be in one shard's handlers, before more is refused. */
static inline size_t
backlog_max_bytes(void)
{
	return MIN(MAX(budget_limit() / 16, 4 * MIB), 32 * MIB);
}

struct handler {
	message_handler_fn *run;
	void *context;
	unsigned flags;
};

typedef VEC(struct channel *) channel_vec;

struct messaging {
	struct cluster *cluster;

	/* Going out. */
	VEC(channel_vec) channels;	/* By node, then by its shard. */
	VEC(struct outgoing *) awaited; /* By the low bits of their ids; NULL where free. */
	VEC(uint32_t) free_places;
	uint64_t requests_sent;
	size_t deliveries; /* To this node, and under way. */
	struct delivery *idle_deliveries;
	struct fiber *sweeper;
	struct wait_group sweeping;
	uint64_t next_sweep;
	bool is_closing;

	/* Coming in. */
	struct handler handlers[VERB_COUNT];
	struct list inbound;
	struct job *idle_jobs;
	struct wait_group jobs;
	size_t job_bytes;
	struct wait_queue job_finished;
	bool is_shedding;
	uint64_t requests_shed;
};

struct messaging *messaging_new(struct cluster *cluster);
/** With the shard's stopping flag set: end every connection, and wait for the handlers. Yields. */
void messaging_stop(struct messaging *messaging);
/** Yields. */
void messaging_free(struct messaging *messaging);

/** End the connections that the shard's new state, unlike @before, does not allow. */
void messaging_cut_off(struct messaging *messaging, const struct cluster_state *before);

/** Hand a reply to whoever waits for request @id, if anyone still does. */
void messaging_complete(struct messaging *messaging, uint64_t id, struct slice reply,
			const struct error *error);
/** Before that: add the @steps that @node took for it to the sender's trace. */
void messaging_take_steps(struct messaging *messaging, uint64_t id, node_id node,
			  struct slice steps);
/** Fail, a moment later, the requests that went through @channel. */
void messaging_fail_channel(struct messaging *messaging, const struct channel *channel,
			    int os_error);

/** Open @link to a shard of @peer. *@reply is what follows the version in its answer. Yields. */
MUST_USE struct error *say_hello(const struct cluster *cluster, struct arena *arena,
				 struct link *link, enum frame_kind kind, const struct member *peer,
				 uint16_t shard, struct reader *reply);
/** The link to a shard of a peer, which connects in the background. */
struct link *channel_open(struct messaging *messaging, struct destination to,
			  struct channel **channel);
/** Drop the connections to @node that were made before it started for the @generation'th time. */
void channels_reset(struct messaging *messaging, node_id node, uint64_t generation);

/** Send a request to a shard of this node. False if too many are under way. */
bool loopback_send(struct messaging *messaging, unsigned shard, const struct frame *frame,
		   uint64_t deadline);
void loopback_free(struct messaging *messaging);

/** Run a request's handler, once this shard is fit to. Sets @steps if it is traced. Yields. */
MUST_USE struct error *inbound_dispatch(struct messaging *messaging, struct arena *arena,
					const struct frame *frame, const struct message *message,
					struct buffer *reply, struct slice *steps);
/** Serve a peer that has been welcomed, until it goes. Takes over @socket. Does not yield. */
void inbound_adopt(struct messaging *messaging, struct socket *socket, const struct hello *hello);
/** Yields. */
void inbound_stop(struct messaging *messaging);
