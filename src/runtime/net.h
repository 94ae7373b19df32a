/* net.h: TCP for fibers. Errors name the peer and carry os_error (ETIMEDOUT, ECONNRESET ...). */
#pragma once
#include "base/error.h"
#include "runtime/address.h"
#include "runtime/clock.h"

/** Belongs to the core that opened it. */
struct listener;

/** EADDRINUSE if anyone else listens there. Port 0 picks a free one. */
MUST_USE struct error *listener_open(struct arena *arena, struct address address,
				     struct listener **listener);
struct address listener_address(const struct listener *listener);
/** The next connection, or NULL after listener_shutdown(). Rides out errors. Yields. */
struct socket *listener_accept(struct listener *listener);
/** Wake the fiber in listener_accept() and accept no more. */
void listener_shutdown(struct listener *listener);
/** No fiber may be in listener_accept(). NULL is ignored. */
void listener_close(struct listener *listener);

/**
 * One fiber may read while another writes. An accepted socket belongs to the first core that
 * reads, writes or shuts it down, so it can be handed over in a message. Nagle's algorithm is off.
 */
struct socket;

/** @source (its port is ignored) may be NULL. Yields. */
MUST_USE struct error *socket_connect(struct arena *arena, const struct address *source,
				      struct address target, uint64_t deadline,
				      struct socket **socket);
struct address socket_peer_address(const struct socket *socket);

/** Wait for some bytes. *@count is 0 at the end of the stream or after a shutdown. Yields. */
MUST_USE struct error *socket_read(struct socket *socket, struct arena *arena, void *out,
				   size_t capacity, uint64_t deadline, size_t *count);
/** Exactly @length bytes; an earlier end is ECONNRESET. Yields. */
MUST_USE struct error *socket_read_exactly(struct socket *socket, struct arena *arena, void *out,
					   size_t length, uint64_t deadline);
/** All of @bytes. After an error, some may have been sent. Yields while the peer is behind. */
MUST_USE struct error *socket_write(struct socket *socket, struct arena *arena, struct slice bytes,
				    uint64_t deadline);
/**
 * Send what fits now, and return how much that was. Never yields, so hooks may use it. A broken
 * connection takes nothing; socket_write() then tells why.
 */
MUST_USE size_t socket_try_write(struct socket *socket, struct slice bytes);

/** Take what has arrived, if anything. False at the end or after an error. Never yields. */
MUST_USE bool socket_try_read(struct socket *socket, void *out, size_t capacity, size_t *count);
/** How much has arrived and is yet to be read. */
size_t socket_unread_bytes(struct socket *socket);
/** Ask that up to @bytes may arrive unread. It may have no effect, and never narrows. */
void socket_widen(struct socket *socket, size_t bytes);

enum socket_direction {
	SOCKET_READING,
	SOCKET_WRITING,
};

/** Stands in for a waiting fiber, where there are too many sockets to give each a stack. */
struct socket_alert {
	void (*run)(struct socket_alert *alert); /* Only takes note, wakes fibers or arms hooks. */
};

/**
 * Run @alert once, maybe at once, when it is worth trying to read, or to write again after
 * socket_try_write() took less than all. Closing the socket cancels it.
 */
void socket_alert_when(struct socket *socket, enum socket_direction direction,
		       struct socket_alert *alert);
/** Whether a write has found the connection broken. */
bool socket_is_broken(const struct socket *socket);

/** Give it up to the next core that uses it. No fiber may be waiting on it. Yields. */
void socket_disown(struct socket *socket);
/** End both directions, after what was written, and wake the reader and the writer. */
void socket_shutdown(struct socket *socket);
/** No fiber may be waiting on it. Never yields. NULL is ignored. */
void socket_close(struct socket *socket);
/** For SCOPED. */
void socket_release(struct socket **socket);
