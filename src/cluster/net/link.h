/* link.h: frames over one socket, read by one fiber and written once per batch. */
#pragma once
#include "cluster/cluster.h"
#include "cluster/net/wire.h"
#include "runtime/runtime.h"

/** Zeroed, it has no socket yet, and queues what it is given until link_start(). */
struct link {
	struct socket *socket;
	uint64_t seed;
	bool is_started;
	bool is_shut;

	struct buffer input;
	size_t consumed;

	struct buffer queued;
	struct buffer sending; /* What the socket would not take at once. A fiber is at it. */
	struct core_hook hook;
	struct wait_group writer;
};

/**
 * Connect, send the opening frame and wait for the reply, which lasts until the next read. Yields.
 */
MUST_USE struct error *link_dial(struct link *link, struct arena *arena,
				 const struct cluster_config *self, struct address target,
				 const struct frame *opening, uint64_t reply_deadline,
				 struct frame *reply);
/** The other side of that: read the opening frame, and nothing past it, into @arena. Yields. */
MUST_USE struct error *link_read_opening(struct socket *socket, struct arena *arena,
					 uint64_t deadline, struct frame *opening);
/** The answer that refuses an opening with @error. */
struct slice link_refusal(struct arena *arena, const struct error *error);
/** Answer it with @reply, or with @error if there is one. Yields. */
MUST_USE struct error *link_answer_opening(struct socket *socket, struct arena *arena,
					   const struct error *error, struct slice reply);

/** The opening is over: frames flow, checked with seed. */
void link_start(struct link *link);
/** Copies the payload. Dropped once the link is shut. */
void link_put(struct link *link, const struct frame *frame);
/** The next frame, which lasts until the next call. EBADMSG for garbage. Yields. */
MUST_USE struct error *link_read(struct link *link, struct arena *arena, struct frame *frame);

static inline size_t
link_backlog(const struct link *link)
{
	return link->queued.len + link->sending.len;
}

/** Fail the reader, and whatever is to come. */
void link_shut(struct link *link);
/** Shut it and free what it holds, once nobody reads. Yields. */
void link_close(struct link *link);
