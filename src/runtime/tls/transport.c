#include "runtime/tls/transport.h"

#include <openssl/err.h>
#include <pthread.h>

int64_t
tls_receive_plain(struct tls_session *session, uint8_t *out, size_t capacity)
{
	if (session->holds_first_byte) {
		session->holds_first_byte = false;
		*out = session->first_byte;
		return 1;
	}
	int64_t result = this_core()->backend->receive(session->socket, out, capacity, 0);
	session->has_ended |= result == 0;
	if (result < 0 && result != -EAGAIN)
		session->read_error = (int)-result;
	return result;
}

size_t
tls_send_plain(struct tls_session *session, struct slice bytes)
{
	int64_t result =
		session->write_error ? 0 : this_core()->backend->send(session->socket, bytes);
	if (result < 0)
		session->write_error = (int)-result;
	return (size_t)MAX(result, 0);
}

bool
tls_send_unsent(struct tls_session *session)
{
	struct buffer *unsent = &session->unsent;
	if (likely(unsent->len == 0))
		return true;
	size_t sent = tls_send_plain(session, buffer_slice(unsent));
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
	struct tls_session *session = BIO_get_data(bio);
	int64_t result = session->read_allowance > 0
				 ? tls_receive_plain(session, (uint8_t *)out, capacity)
				 : -EAGAIN;
	BIO_clear_retry_flags(bio);
	if (result == -EAGAIN)
		BIO_set_retry_read(bio);
	*count = (size_t)MAX(result, 0);
	session->read_allowance -= MIN(*count, session->read_allowance);
	return result > 0;
}

static int
write_for_openssl(BIO *bio, const char *data, size_t length, size_t *count)
{
	struct tls_session *session = BIO_get_data(bio);
	struct slice bytes = slice_of(data, length);
	if (session->unsent.len == 0)
		bytes = slice_skip(bytes, tls_send_plain(session, bytes));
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

/* OpenSSL would only warn, each time, and those warnings would pile up in unsent. */
static void
on_progress(const SSL *ssl, int place, int alert)
{
	if (place == SSL_CB_WRITE_ALERT && (alert & 0xff) == SSL_AD_NO_RENEGOTIATION)
		tls_fail(BIO_get_data(SSL_get_rbio(ssl)), "it asked to renegotiate");
}

void
tls_attach_socket(struct tls_session *session)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_socket_method);
	BIO *bio = BIO_new(socket_method);
	ASSERT(bio != NULL);
	BIO_set_data(bio, session);
	BIO_set_init(bio, 1);
	SSL_set_bio(session->ssl, bio, bio);
	SSL_set_info_callback(session->ssl, on_progress);
}

void
tls_fail(struct tls_session *session, const char *reason)
{
	session->failure = reason;
	session->read_error = session->write_error = EPROTO;
	if (session->stage != TLS_OPEN && tls_may_log_failure(session->tls))
		log_warn("TLS with %s failed: %s", address_format(session->socket->peer).text,
			 reason);
}

void
tls_note_stop(struct tls_session *session, int result)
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
	tls_fail(session, is_plain ? "it does not use TLS" : reason);
}
