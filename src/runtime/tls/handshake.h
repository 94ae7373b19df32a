/* handshake.h: from a connection's first byte until it is open, or plain. Private to TLS. */
#pragma once
#include "runtime/tls/transport.h"

/** Only a client needs to call it: a server begins at the first byte. */
void tls_begin_handshake(struct tls_session *session, bool is_server);
/** Go as far as the socket allows. Never yields. */
void tls_advance_handshake(struct tls_session *session);
