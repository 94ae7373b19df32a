#include "runtime/tls/session.h"

#include <openssl/err.h>

#include "runtime/tls/handshake.h"

#define RECORD_BYTES (16 * KIB)
#define READ_BYTES_MAX (256 * KIB)
#define IDLE_SESSION_BYTES (20 * KIB)

static void
declare_memory(struct tls_session *session, size_t bytes)
{
	budget_add(MEMORY_CONNECTIONS, (ptrdiff_t)(bytes - session->declared_bytes));
	session->declared_bytes = bytes;
}

static void
count_memory(struct tls_session *session)
{
	size_t bytes = session->unsent.capacity;
	if (session->stage == TLS_HANDSHAKE)
		bytes = TLS_CONNECTION_BYTES_MAX;
	else if (session->stage == TLS_OPEN)
		bytes += IDLE_SESSION_BYTES + (SSL_has_pending(session->ssl) ? RECORD_BYTES : 0);
	declare_memory(session, bytes);
}

static size_t
decrypt_records(struct tls_session *session, uint8_t *out, size_t capacity)
{
	/*
	 * OpenSSL goes on until it has data, which a peer that only updates its keys never sends.
	 */
	session->read_allowance = 2 * (MIN(capacity, READ_BYTES_MAX) + RECORD_BYTES);
	size_t total = 0;
	for (size_t count; total < capacity; total += count) {
		if (SSL_read_ex(session->ssl, out + total, capacity - total, &count) != 1) {
			tls_note_stop(session, 0);
			return total;
		}
	}
	session->is_drained = false;
	return total;
}

static int64_t
try_receive(struct tls_session *session, uint8_t *out, size_t capacity)
{
	if (unlikely(session->stage < TLS_OPEN))
		tls_advance_handshake(session);
	if (tls_can_read(session) && session->stage == TLS_PLAIN) {
		session->is_drained = true;
		return tls_receive_plain(session, out, capacity);
	}
	size_t count = 0;
	if (tls_can_read(session) && session->stage == TLS_OPEN)
		count = decrypt_records(session, out, capacity);
	count_memory(session);
	if (count > 0)
		return (int64_t)count;
	return tls_can_read(session) ? -EAGAIN : -session->read_error;
}

void
tls_session_alert(struct socket *socket, enum socket_direction direction,
		  struct socket_alert *alert)
{
	struct tls_session *session = socket->tls;
	if (direction == SOCKET_READING && !tls_can_read(session))
		alert->run(alert);
	else if (direction == SOCKET_WRITING ||
		 (session->stage == TLS_HANDSHAKE && session->unsent.len > 0))
		this_core()->backend->alert(socket, SOCKET_WRITING, alert);
	else if (session->is_drained)
		this_core()->backend->alert(socket, SOCKET_READING, alert);
	else
		alert->run(alert);
}

static void
wake_reader(struct socket_alert *alert)
{
	struct tls_session *session = container_of(alert, struct tls_session, wakes_reader);
	if (session->reader != NULL)
		fiber_wake(session->reader);
	session->reader = NULL;
}

/* False if @deadline came first. */
static bool
wait_for_more(struct tls_session *session, uint64_t deadline)
{
	session->reader = fiber_self();
	tls_session_alert(session->socket, SOCKET_READING, &session->wakes_reader);
	while (session->reader != NULL && fiber_park_until(deadline))
		continue;
	bool is_woken = session->reader == NULL;
	session->reader = NULL;
	return is_woken;
}

int64_t
tls_session_receive(struct socket *socket, void *out, size_t capacity, uint64_t deadline)
{
	for (;;) {
		if (deadline != 0)
			fiber_maybe_yield();
		int64_t result = try_receive(socket->tls, out, capacity);
		if (result != -EAGAIN || deadline == 0)
			return result;
		if (!wait_for_more(socket->tls, deadline))
			return -ETIMEDOUT;
	}
}

static size_t
encrypt_records(struct tls_session *session, struct slice bytes)
{
	size_t taken = 0;
	while (tls_send_unsent(session) && session->write_error == 0) {
		taken += session->unsent_stands_for;
		session->unsent_stands_for = 0;
		ASSERT(taken <= bytes.len);
		if (taken == bytes.len)
			break;
		if (SSL_write_ex(session->ssl, bytes.ptr + taken,
				 MIN(bytes.len - taken, RECORD_BYTES),
				 &session->unsent_stands_for) != 1)
			tls_fail(session, tls_take_reason());
	}
	return taken;
}

int64_t
tls_session_send(struct socket *socket, struct slice bytes)
{
	struct tls_session *session = socket->tls;
	if (unlikely(session->stage == TLS_PLAIN))
		return this_core()->backend->send(socket, bytes);
	if (unlikely(session->stage != TLS_OPEN))
		return -(session->write_error ?: ENOTCONN);
	size_t taken = encrypt_records(session, bytes);
	count_memory(session);
	return taken > 0 ? (int64_t)taken : -session->write_error;
}

size_t
tls_session_unread_bytes(const struct socket *socket)
{
	return socket->tls->stage == TLS_OPEN ? (size_t)SSL_pending(socket->tls->ssl) : 0;
}

const char *
tls_session_failure(const struct socket *socket)
{
	return socket->tls->failure;
}

void
tls_session_disown(struct socket *socket)
{
	declare_memory(socket->tls, 0);
}

void
tls_session_shutdown(struct socket *socket)
{
	struct tls_session *session = socket->tls;
	if (session->stage == TLS_OPEN && session->write_error == 0 && session->read_error == 0 &&
	    session->unsent.len == 0) {
		SSL_shutdown(session->ssl);
		ERR_clear_error();
	}
	session->write_error = session->write_error ?: EPIPE;
	session->has_ended = true;
}

void
tls_session_close(struct socket *socket)
{
	struct tls_session *session = socket->tls;
	tls_session_shutdown(socket);
	declare_memory(session, 0);
	SSL_free(session->ssl);
	buffer_free(&session->unsent);
	free(session);
}

static struct tls_session *
add_session(struct socket *socket, struct tls *tls)
{
	socket->tls = xmalloc(sizeof(*socket->tls));
	*socket->tls = (struct tls_session){socket, tls, .is_drained = true,
					    .wakes_reader.run = wake_reader};
	return socket->tls;
}

void
socket_accept_tls(struct socket *socket, struct tls *tls, struct slice plain_refusal)
{
	if (tls != NULL)
		add_session(socket, tls)->plain_refusal = plain_refusal;
}

static struct error *
handshake_error(struct arena *arena, const struct socket *socket, const char *otherwise)
{
	struct error *error =
		error_new(arena, ERROR_SERVER, "TLS with %s failed: %s",
			  address_format(socket->peer).text, socket->tls->failure ?: otherwise);
	error->os_error = EPROTO;
	return error;
}

struct error *
socket_connect_tls(struct socket *socket, struct arena *arena, struct tls *tls, uint64_t deadline)
{
	if (tls == NULL)
		return NULL;
	struct tls_session *session = add_session(socket, tls);
	tls_begin_handshake(session, false);
	for (;;) {
		tls_advance_handshake(session);
		count_memory(session);
		if (session->stage == TLS_OPEN)
			return NULL;
		if (!tls_can_read(session))
			return handshake_error(arena, socket, "it hung up, and may not use TLS");
		if (!wait_for_more(session, deadline))
			return handshake_error(arena, socket,
					       "it did not answer, and may not use TLS");
	}
}

bool
socket_is_in_handshake(const struct socket *socket)
{
	return socket->tls != NULL && socket->tls->stage < TLS_OPEN;
}

static const SSL *
open_ssl_of(const struct socket *socket)
{
	return socket->tls != NULL && socket->tls->stage == TLS_OPEN ? socket->tls->ssl : NULL;
}

const char *
socket_tls_protocol(const struct socket *socket)
{
	const SSL *ssl = open_ssl_of(socket);
	return ssl ? SSL_get_version(ssl) : NULL;
}

const char *
socket_tls_cipher(const struct socket *socket)
{
	const SSL *ssl = open_ssl_of(socket);
	return ssl ? SSL_CIPHER_standard_name(SSL_get_current_cipher(ssl)) : NULL;
}
