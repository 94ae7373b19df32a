/*
 * session.c: OpenSSL reads and writes the plain socket, and never waits. A record that the socket
 * takes only in part is kept here, so OpenSSL's writes always succeed, and a reader and a writer
 * never depend on each other.
 */
#include "runtime/tls/session.h"

#include <openssl/err.h>
#include <pthread.h>

#include "base/buffer.h"
#include "runtime/scheduler.h"
#include "runtime/tls/credentials.h"

#define RECORD_BYTES (16 * KIB)
#define IDLE_SESSION_BYTES (20 * KIB)

enum stage {
	STAGE_FIRST_BYTE, /* Which shows whether the peer speaks TLS. */
	STAGE_HANDSHAKE,
	STAGE_OPEN,
	STAGE_PLAIN,
};

struct tls_session {
	struct socket *socket;
	struct tls *tls;
	SSL *ssl;
	enum stage stage;
	struct slice plain_refusal;

	uint8_t first_byte;
	bool holds_first_byte;
	bool is_drained; /* Only the socket can bring more. */
	bool has_ended;
	int read_error;
	int write_error;
	const char *failure;

	struct buffer unsent;
	size_t unsent_stands_for; /* Of the caller's bytes, which count as taken once it is sent. */

	struct socket_alert wakes_reader;
	struct fiber *reader;
	size_t declared_bytes;
};

static const struct backend *
backend(void)
{
	return this_core()->backend;
}

static void
declare(struct tls_session *session, size_t bytes)
{
	budget_add(MEMORY_CONNECTIONS, (ptrdiff_t)(bytes - session->declared_bytes));
	session->declared_bytes = bytes;
}

static void
count_memory(struct tls_session *session)
{
	size_t bytes = session->unsent.capacity;
	if (session->stage == STAGE_HANDSHAKE)
		bytes = TLS_CONNECTION_BYTES_MAX;
	else if (session->stage == STAGE_OPEN)
		bytes += IDLE_SESSION_BYTES + (SSL_has_pending(session->ssl) ? RECORD_BYTES : 0);
	declare(session, bytes);
}

/* As the back end's receive, with no deadline. */
static int64_t
receive_plain(struct tls_session *session, uint8_t *out, size_t capacity)
{
	if (session->holds_first_byte) {
		session->holds_first_byte = false;
		*out = session->first_byte;
		return 1;
	}
	int64_t result = backend()->receive(session->socket, out, capacity, 0);
	session->has_ended |= result == 0;
	if (result < 0 && result != -EAGAIN)
		session->read_error = (int)-result;
	return result;
}

static size_t
send_plain(struct tls_session *session, struct slice bytes)
{
	int64_t result = session->write_error ? 0 : backend()->send(session->socket, bytes);
	if (result < 0)
		session->write_error = (int)-result;
	return (size_t)MAX(result, 0);
}

/* Whether all has gone. */
static bool
send_unsent(struct tls_session *session)
{
	struct buffer *unsent = &session->unsent;
	if (likely(unsent->len == 0))
		return true;
	size_t sent = send_plain(session, buffer_slice(unsent));
	unsent->len -= sent;
	memmove(unsent->data, unsent->data + sent, unsent->len);
	if (unsent->len > 0)
		return false;
	buffer_free(unsent);
	*unsent = (struct buffer){0};
	return true;
}

static int
read_for_openssl(BIO *bio, char *out, size_t capacity, size_t *count)
{
	int64_t result = receive_plain(BIO_get_data(bio), (uint8_t *)out, capacity);
	BIO_clear_retry_flags(bio);
	if (result == -EAGAIN)
		BIO_set_retry_read(bio);
	*count = (size_t)MAX(result, 0);
	return result > 0;
}

static int
write_for_openssl(BIO *bio, const char *data, size_t length, size_t *count)
{
	struct tls_session *session = BIO_get_data(bio);
	struct slice bytes = slice_of(data, length);
	if (session->unsent.len == 0)
		bytes = slice_skip(bytes, send_plain(session, bytes));
	if (bytes.len > 0 && session->write_error == 0)
		buffer_put(&session->unsent, bytes);
	*count = length;
	return 1;
}

static long
control_for_openssl(BIO *bio, int command, long number, void *pointer)
{
	(void)bio;
	(void)number;
	(void)pointer;
	return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *socket_method;

static void
make_socket_method(void)
{
	socket_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "manto");
	ASSERT(socket_method != NULL);
	BIO_meth_set_read_ex(socket_method, read_for_openssl);
	BIO_meth_set_write_ex(socket_method, write_for_openssl);
	BIO_meth_set_ctrl(socket_method, control_for_openssl);
}

static void
begin_handshake(struct tls_session *session, bool is_server)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_socket_method);
	BIO *bio = BIO_new(socket_method);
	ASSERT(bio != NULL);
	BIO_set_data(bio, session);
	BIO_set_init(bio, 1);
	session->ssl = tls_new_ssl(session->tls, session->socket->peer, is_server);
	SSL_set_bio(session->ssl, bio, bio);
	session->stage = STAGE_HANDSHAKE;
}

static void
fail(struct tls_session *session, const char *reason)
{
	session->failure = reason;
	session->read_error = session->write_error = EPROTO;
	if (session->stage != STAGE_OPEN && tls_may_log_failure(session->tls))
		log_warn("TLS with %s failed: %s", address_format(session->socket->peer).text,
			 reason);
}

/* Take note of why OpenSSL gave @result. */
static void
note_stop(struct tls_session *session, int result)
{
	int cause = SSL_get_error(session->ssl, result);
	session->is_drained = cause == SSL_ERROR_WANT_READ;
	if (likely(session->is_drained))
		return;
	bool is_plain = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
	long verdict = SSL_get_verify_result(session->ssl);
	const char *reason = tls_take_reason();
	session->has_ended |= cause == SSL_ERROR_ZERO_RETURN;
	if (session->has_ended || session->read_error != 0)
		return;
	if (verdict != X509_V_OK && tls_options_of(session->tls)->checks_peer)
		reason = X509_verify_cert_error_string(verdict);
	fail(session, is_plain ? "it does not use TLS" : reason);
}

static void
look_at_first_byte(struct tls_session *session)
{
	int64_t result = receive_plain(session, &session->first_byte, 1);
	session->is_drained = result == -EAGAIN;
	if (result <= 0)
		return;
	session->holds_first_byte = true;
	if (session->first_byte == SSL3_RT_HANDSHAKE) {
		begin_handshake(session, true);
	} else if (tls_options_of(session->tls)->admits_plain) {
		session->stage = STAGE_PLAIN;
	} else {
		/* Closing with its request unread would reset the connection. */
		uint8_t request[4 * KIB];
		backend()->receive(session->socket, request, sizeof(request), 0);
		if (session->plain_refusal.len > 0)
			send_plain(session, session->plain_refusal);
		fail(session, "it does not use TLS");
	}
}

static void
shake_hands(struct tls_session *session)
{
	int result = send_unsent(session) ? SSL_do_handshake(session->ssl) : 1;
	if (result != 1)
		note_stop(session, result);
	else if (session->unsent.len == 0)
		session->stage = STAGE_OPEN;
	session->is_drained &= result != 1;
	if (session->stage != STAGE_OPEN && session->read_error == 0 && session->unsent.len > 0)
		session->read_error = session->write_error;
}

static size_t
decrypt_records(struct tls_session *session, uint8_t *out, size_t capacity)
{
	size_t total = 0;
	for (size_t count; total < capacity; total += count) {
		if (SSL_read_ex(session->ssl, out + total, capacity - total, &count) != 1) {
			note_stop(session, 0);
			return total;
		}
	}
	session->is_drained = false;
	return total;
}

static bool
can_read(const struct tls_session *session)
{
	return !session->has_ended && session->read_error == 0;
}

static void
advance_handshake(struct tls_session *session)
{
	if (can_read(session) && session->stage == STAGE_FIRST_BYTE)
		look_at_first_byte(session);
	if (can_read(session) && session->stage == STAGE_HANDSHAKE)
		shake_hands(session);
	count_memory(session);
}

static int64_t
try_receive(struct tls_session *session, uint8_t *out, size_t capacity)
{
	if (unlikely(session->stage < STAGE_OPEN))
		advance_handshake(session);
	if (can_read(session) && session->stage == STAGE_PLAIN) {
		session->is_drained = true;
		return receive_plain(session, out, capacity);
	}
	size_t count = 0;
	if (can_read(session) && session->stage == STAGE_OPEN)
		count = decrypt_records(session, out, capacity);
	count_memory(session);
	if (count > 0)
		return (int64_t)count;
	return can_read(session) ? -EAGAIN : -session->read_error;
}

void
tls_session_alert(struct socket *socket, enum socket_direction direction,
		  struct socket_alert *alert)
{
	struct tls_session *session = socket->tls;
	if (direction == SOCKET_READING && !can_read(session))
		alert->run(alert);
	else if (direction == SOCKET_WRITING ||
		 (session->stage == STAGE_HANDSHAKE && session->unsent.len > 0))
		backend()->alert(socket, SOCKET_WRITING, alert);
	else if (session->is_drained)
		backend()->alert(socket, SOCKET_READING, alert);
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
	while (send_unsent(session) && session->write_error == 0) {
		taken += session->unsent_stands_for;
		session->unsent_stands_for = 0;
		ASSERT(taken <= bytes.len);
		if (taken == bytes.len)
			break;
		if (SSL_write_ex(session->ssl, bytes.ptr + taken,
				 MIN(bytes.len - taken, RECORD_BYTES),
				 &session->unsent_stands_for) != 1)
			fail(session, tls_take_reason());
	}
	return taken;
}

int64_t
tls_session_send(struct socket *socket, struct slice bytes)
{
	struct tls_session *session = socket->tls;
	if (unlikely(session->stage == STAGE_PLAIN))
		return backend()->send(socket, bytes);
	if (unlikely(session->stage != STAGE_OPEN))
		return -(session->write_error ?: ENOTCONN);
	size_t taken = encrypt_records(session, bytes);
	count_memory(session);
	return taken > 0 ? (int64_t)taken : -session->write_error;
}

size_t
tls_session_unread_bytes(const struct socket *socket)
{
	return socket->tls->stage == STAGE_OPEN ? (size_t)SSL_pending(socket->tls->ssl) : 0;
}

const char *
tls_session_failure(const struct socket *socket)
{
	return socket->tls->failure;
}

void
tls_session_disown(struct socket *socket)
{
	declare(socket->tls, 0);
}

void
tls_session_shutdown(struct socket *socket)
{
	struct tls_session *session = socket->tls;
	if (session->stage == STAGE_OPEN && session->write_error == 0 && session->read_error == 0 &&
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
	declare(session, 0);
	SSL_free(session->ssl);
	buffer_free(&session->unsent);
	free(session);
}

void
socket_accept_tls(struct socket *socket, struct tls *tls, struct slice plain_refusal)
{
	if (tls == NULL)
		return;
	socket->tls = xmalloc(sizeof(*socket->tls));
	*socket->tls = (struct tls_session){socket, tls, .plain_refusal = plain_refusal,
					    .is_drained = true, .wakes_reader.run = wake_reader};
}

struct error *
socket_connect_tls(struct socket *socket, struct arena *arena, struct tls *tls, uint64_t deadline)
{
	if (tls == NULL)
		return NULL;
	socket_accept_tls(socket, tls, SLICE_EMPTY);
	struct tls_session *session = socket->tls;
	begin_handshake(session, false);
	bool is_in_time = true;
	for (advance_handshake(session); session->stage != STAGE_OPEN; advance_handshake(session)) {
		if (can_read(session) && (is_in_time = wait_for_more(session, deadline)))
			continue;
		const char *silence = is_in_time ? "it hung up, and may not use TLS"
						 : "it did not answer, and may not use TLS";
		struct error *error =
			error_new(arena, ERROR_SERVER, "TLS with %s failed: %s",
				  address_format(socket->peer).text, session->failure ?: silence);
		error->os_error = EPROTO;
		return error;
	}
	return NULL;
}

bool
socket_is_in_handshake(const struct socket *socket)
{
	return socket->tls != NULL && socket->tls->stage < STAGE_OPEN;
}

static const SSL *
open_ssl_of(const struct socket *socket)
{
	return socket->tls != NULL && socket->tls->stage == STAGE_OPEN ? socket->tls->ssl : NULL;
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
