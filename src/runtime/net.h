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
struct address socket_local_address(const struct socket *socket);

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

/** Give it up to the next core that uses it. No fiber may be waiting on it. Yields. */
void socket_disown(struct socket *socket);
/** End both directions, after what was written, and wake the reader and the writer. */
void socket_shutdown(struct socket *socket);
/** No fiber may be waiting on it. Never yields. NULL is ignored. */
void socket_close(struct socket *socket);
/** For SCOPED. */
void socket_release(struct socket **socket);
