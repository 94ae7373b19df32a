/* session.h: the back end's socket calls, for a socket that has TLS. Private to the runtime. */
#pragma once
#include "runtime/backend.h"

int64_t tls_session_receive(struct socket *socket, void *out, size_t capacity, uint64_t deadline);
int64_t tls_session_send(struct socket *socket, struct slice bytes);
/** What it holds decrypted. */
size_t tls_session_unread_bytes(const struct socket *socket);
void tls_session_alert(struct socket *socket, enum socket_direction direction,
		       struct socket_alert *alert);
/** Why a call gave EPROTO; NULL if none has. */
const char *tls_session_failure(const struct socket *socket);

/* Each of these comes before the back end's own. */
void tls_session_disown(struct socket *socket);
void tls_session_shutdown(struct socket *socket);
void tls_session_close(struct socket *socket);
