#include "runtime/tls/handshake.h"

void
tls_begin_handshake(struct tls_session *session, bool is_server)
{
	session->ssl = tls_new_ssl(session->tls, session->socket->peer, is_server);
	tls_attach_socket(session);
	session->read_allowance = SIZE_MAX;
	session->stage = TLS_HANDSHAKE;
}

static void
look_at_first_byte(struct tls_session *session)
{
	int64_t result = tls_receive_plain(session, &session->first_byte, 1);
	session->is_drained = result == -EAGAIN;
	if (result <= 0)
		return;
	session->holds_first_byte = true;
	if (session->first_byte == SSL3_RT_HANDSHAKE) {
		tls_begin_handshake(session, true);
	} else if (tls_options_of(session->tls)->admits_plain) {
		session->stage = TLS_PLAIN;
	} else {
		/* Closing with its request unread would reset the connection. */
		uint8_t request[4 * KIB];
		this_core()->backend->receive(session->socket, request, sizeof(request), 0);
		if (session->plain_refusal.len > 0)
			tls_send_plain(session, session->plain_refusal);
		tls_fail(session, "it does not use TLS");
	}
}

/* It is over once OpenSSL says so and all of our part has been sent. */
static void
shake_hands(struct tls_session *session)
{
	session->is_drained = false;
	if (tls_send_unsent(session)) {
		int result = SSL_do_handshake(session->ssl);
		if (result != 1)
			tls_note_stop(session, result);
		else if (session->unsent.len == 0)
			session->stage = TLS_OPEN;
	}
	/* Otherwise the reader would wait for ever to send the rest. */
	if (session->unsent.len > 0 && session->read_error == 0)
		session->read_error = session->write_error;
}

void
tls_advance_handshake(struct tls_session *session)
{
	if (tls_can_read(session) && session->stage == TLS_FIRST_BYTE)
		look_at_first_byte(session);
	if (tls_can_read(session) && session->stage == TLS_HANDSHAKE)
		shake_hands(session);
}
