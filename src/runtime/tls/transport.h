/*
 * transport.h: a session's state, and the plain socket as OpenSSL sees it. OpenSSL never waits. A
 * record that the socket takes only in part is kept here, so OpenSSL's writes always succeed, and a
 * reader and a writer never depend on each other. Private to TLS.
 */
#pragma once
#include "base/buffer.h"
#include "runtime/scheduler.h"
#include "runtime/tls/credentials.h"

enum tls_stage {
	TLS_FIRST_BYTE, /* Which shows whether the peer speaks TLS. */
	TLS_HANDSHAKE,
	TLS_OPEN,
	TLS_PLAIN,
};

struct tls_session {
	struct socket *socket;
	struct tls *tls;
	SSL *ssl;
	enum tls_stage stage;
	struct slice plain_refusal;

	uint8_t first_byte;
	bool holds_first_byte;
	size_t read_allowance; /* What OpenSSL may still take from the socket in this call. */
	bool is_drained;       /* Only the socket can bring more. */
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

static inline bool
tls_can_read(const struct tls_session *session)
{
	return !session->has_ended && session->read_error == 0;
}

/** Make the session's SSL read and write its socket. */
void tls_attach_socket(struct tls_session *session);
/** As the back end's receive, with no deadline. */
int64_t tls_receive_plain(struct tls_session *session, uint8_t *out, size_t capacity);
/** How much the socket took. An error is left in write_error. */
size_t tls_send_plain(struct tls_session *session, struct slice bytes);
/** Whether all has gone. */
bool tls_send_unsent(struct tls_session *session);

/** End both directions with EPROTO. @reason is static. */
void tls_fail(struct tls_session *session, const char *reason);
/** Take note of why a call of OpenSSL gave @result. */
void tls_note_stop(struct tls_session *session, int result);
