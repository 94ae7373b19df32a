#include "runtime/scheduler.h"
#include "runtime/tls/session.h"

static const struct backend *
backend(void)
{
	return this_core()->backend;
}

struct error *
listener_open(struct arena *arena, struct address address, struct listener **listener)
{
	int result = backend()->listen(address, listener);
	if (result < 0)
		return error_os(arena, -result, "cannot listen on %s",
				address_format(address).text);
	return NULL;
}

struct address
listener_address(const struct listener *listener)
{
	return listener->address;
}

struct socket *
listener_accept(struct listener *listener)
{
	return backend()->accept(listener);
}

void
listener_shutdown(struct listener *listener)
{
	backend()->shutdown_listener(listener);
}

void
listener_close(struct listener *listener)
{
	if (listener != NULL)
		backend()->close_listener(listener);
}

struct error *
socket_connect(struct arena *arena, const struct address *source, struct address target,
	       uint64_t deadline, struct socket **socket)
{
	int result = backend()->connect(source, target, deadline, socket);
	if (result < 0)
		return error_os(arena, -result, "cannot connect to %s",
				address_format(target).text);
	return NULL;
}

struct address
socket_peer_address(const struct socket *socket)
{
	return socket->peer;
}

static struct error *
socket_error(struct arena *arena, const struct socket *socket, int os_error, const char *action)
{
	struct address_text peer = address_format(socket->peer);
	struct error *error = error_os(arena, os_error, "cannot %s %s", action, peer.text);
	if (socket->tls != NULL && tls_session_failure(socket) != NULL)
		error->message = arena_printf(arena, "TLS with %s failed: %s", peer.text,
					      tls_session_failure(socket));
	return error;
}

static inline int64_t
receive_some(struct socket *socket, void *out, size_t capacity, uint64_t deadline)
{
	return unlikely(socket->tls != NULL) ? tls_session_receive(socket, out, capacity, deadline)
					     : backend()->receive(socket, out, capacity, deadline);
}

static inline int64_t
send_some(struct socket *socket, struct slice bytes)
{
	return unlikely(socket->tls != NULL) ? tls_session_send(socket, bytes)
					     : backend()->send(socket, bytes);
}

struct error *
socket_read(struct socket *socket, struct arena *arena, void *out, size_t capacity,
	    uint64_t deadline, size_t *count)
{
	ASSERT(capacity > 0);
	int64_t result = receive_some(socket, out, capacity, MAX(deadline, 1));
	/* A request's timestamp must not be from before it was sent. */
	clock_refresh();
	*count = (size_t)MAX(result, 0);
	return result < 0 ? socket_error(arena, socket, (int)-result, "read from") : NULL;
}

struct error *
socket_read_exactly(struct socket *socket, struct arena *arena, void *out, size_t length,
		    uint64_t deadline)
{
	for (size_t done = 0, count; done < length; done += count) {
		TRY(socket_read(socket, arena, (uint8_t *)out + done, length - done, deadline,
				&count));
		if (count == 0)
			return socket_error(arena, socket, ECONNRESET, "read from");
	}
	return NULL;
}

struct error *
socket_write(struct socket *socket, struct arena *arena, struct slice bytes, uint64_t deadline)
{
	while (bytes.len > 0) {
		int64_t result = send_some(socket, bytes);
		if (result < 0)
			return socket_error(arena, socket, (int)-result, "write to");
		bytes = slice_skip(bytes, (size_t)result);
		if (bytes.len > 0 && !backend()->wait_writable(socket, deadline))
			return socket_error(arena, socket, ETIMEDOUT, "write to");
	}
	return NULL;
}

size_t
socket_try_write(struct socket *socket, struct slice bytes)
{
	int64_t result = bytes.len > 0 ? send_some(socket, bytes) : 0;
	socket->is_broken |= result < 0;
	return (size_t)MAX(result, 0);
}

bool
socket_try_read(struct socket *socket, void *out, size_t capacity, size_t *count)
{
	ASSERT(capacity > 0);
	int64_t result = receive_some(socket, out, capacity, 0);
	clock_refresh();
	*count = (size_t)MAX(result, 0);
	return result > 0 || result == -EAGAIN;
}

size_t
socket_unread_bytes(struct socket *socket)
{
	return backend()->unread_bytes(socket) +
	       (socket->tls ? tls_session_unread_bytes(socket) : 0);
}

void
socket_widen(struct socket *socket, size_t bytes)
{
	if (backend()->widen_socket != NULL)
		backend()->widen_socket(socket, bytes);
}

void
socket_alert_when(struct socket *socket, enum socket_direction direction,
		  struct socket_alert *alert)
{
	if (unlikely(socket->tls != NULL))
		tls_session_alert(socket, direction, alert);
	else
		backend()->alert(socket, direction, alert);
}

bool
socket_is_broken(const struct socket *socket)
{
	return socket->is_broken;
}

void
socket_disown(struct socket *socket)
{
	if (socket->tls != NULL)
		tls_session_disown(socket);
	backend()->disown_socket(socket);
}

void
socket_shutdown(struct socket *socket)
{
	if (socket->tls != NULL)
		tls_session_shutdown(socket);
	backend()->shutdown_socket(socket);
}

void
socket_close(struct socket *socket)
{
	if (socket == NULL)
		return;
	if (socket->tls != NULL)
		tls_session_close(socket);
	backend()->close_socket(socket);
}

void
socket_release(struct socket **socket)
{
	socket_close(*socket);
}
