/*
 * socket.h: one end of a simulated TCP connection. What is sent queues at the receiver, stamped
 * with its time of arrival. Private to the simulated back end.
 */
#pragma once
#include "runtime/sim/courier.h"
#include "runtime/sim/world.h"

enum segment_kind {
	SEGMENT_DATA,
	SEGMENT_END,
	SEGMENT_RESET,
};

struct sim_socket {
	struct socket base;
	struct list link; /* In the host's sockets. */
	struct list backlog_link;
	struct sim_host *host;
	struct sim_host *peer_host;
	struct sim_socket *peer; /* NULL once that end is gone. */
	struct core *owner;
	struct list inbound;
	size_t inbound_bytes;
	bool shut_down;
	bool reset_is_coming;
	struct fiber *reader;
	struct fiber *writer;
	struct sentry *sentries[2]; /* By direction. */
	struct courier *courier;    /* Of what it sends, if that is framed. */
};

/** It has no peer yet. */
struct sim_socket *sim_socket_new(struct sim_host *host, struct sim_host *peer_host,
				  struct address peer);
/** With @silently, the peer is not told, and loses what is still on its way. */
void sim_socket_destroy(struct sim_socket *socket, bool silently);
/** Have its reader and its writer look again. */
void sim_socket_wake(struct sim_socket *socket);
/** Put a segment on its way to @to. */
void sim_socket_deliver(struct sim_socket *to, enum segment_kind kind, struct slice bytes);
/** Drop the first segment that arrives after @time, and all behind it. */
void sim_socket_drop_inbound_after(struct sim_socket *socket, uint64_t time);
